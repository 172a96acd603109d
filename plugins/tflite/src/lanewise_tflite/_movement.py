"""Operators that reshape, join, cut, pad and fill."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Op, TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._site import Converter, Entry, Site


def _same_meaning(site: Site, op_type: type[Op]) -> Value:
    return site.add(op_type(), *site.inputs)


def _densify(site: Site) -> Value:
    return site[0]  # Sparse constants are dense when they are read.


def _reshape(site: Site) -> Value:
    shape = site.optional(1)
    if shape and shape.rank == 1 and shape.dtype.kind == "i":
        return site.add(ops.Reshape(allowzero=True), site[0], shape)
    sizes = site.options(_options.Reshape).new_shape
    return site.reshape(site[0], () if sizes == (0,) else sizes)  # How old converters spell a scalar.


def _squeeze(site: Site) -> Value:
    x, axes = site[0], site.options(_options.Squeeze).axes
    listed = sorted({axis + x.rank if axis < 0 else axis for axis in axes})
    return site.add(ops.Squeeze(), x, site.vector(listed) if listed else None)


def _transpose(site: Site) -> Value:
    perm = site.ints(1)
    return site.add(ops.Transpose(perm=tuple(axis + len(perm) * (axis < 0) for axis in perm)), site[0])


def _rank(site: Site) -> Value:
    return Value.of(site[0].rank, np.int32)


def _fill(site: Site) -> Value:
    return site.add(ops.Expand(), site[1], site[0])


def _zeros_like(site: Site) -> Value:
    zeros = ops.ConstantOfShape(dtype=TensorType(site.element, None).dtype)
    return site.add(zeros, site.add(ops.Shape(), site[0]))


def _broadcast_args(site: Site) -> Value:
    first, second = site.entries(site[0]), site.entries(site[1])
    rank = max(len(first), len(second))
    a, b = (site.vector([1] * (rank - len(sizes)) + sizes) for sizes in (first, second))
    return site.add(ops.Where(), site.add(ops.Equal(), a, site.vector([1])), b, a)


def _concatenation(site: Site) -> Value:
    options = site.options(_options.Concatenation)
    return site.result(ops.Concat(axis=options.axis), *site.inputs, activation=options.activation)


def _pack(site: Site) -> Value:
    axis = site.options(_options.Pack).axis
    parts = [site.add(ops.Unsqueeze(), x, site.vector([axis])) for x in site.inputs]
    return site.result(ops.Concat(axis=axis), *parts)


def _unpack(site: Site) -> Sequence[Value]:
    axis = site.options(_options.Pack).axis
    parts = site.add_all(ops.Split(axis=axis), site[0], site.vector([1] * len(site.operator.outputs)))
    return [site.add(ops.Squeeze(), part, site.vector([axis])) for part in parts]


def _split(site: Site) -> Sequence[Value]:
    (axis,), x, count = site.ints(0), site[1], len(site.operator.outputs)
    length = site.combine(ops.Div(), site.shape(x)[axis], count)
    return site.add_all(ops.Split(axis=axis), x, site.vector([length] * count))


def _split_v(site: Site) -> Sequence[Value]:
    x, lengths, (axis,) = site[0], site.entries(site[1]), site.ints(2)
    if -1 in lengths:
        rest = site.shape(x)[axis]
        for length in lengths:
            rest = rest if length == -1 else site.combine(ops.Sub(), rest, length)
        lengths[lengths.index(-1)] = rest
    return site.add_all(ops.Split(axis=axis), x, site.vector(lengths))


def _pad(site: Site, mode: str = "constant") -> Value:
    x, filler = site[0], site.optional(2)
    if filler:
        filler = site.reshape(site.as_element(filler, x.element), [])
    return site.add(ops.Pad(mode=mode), x, site.vector(_before_then_after(site, site[1])), filler)


def _mirror_pad(site: Site) -> Value:
    return _pad(site, "symmetric" if site.options(_options.MirrorPad).symmetric else "reflect")


def _before_then_after(site: Site, pairs: Value) -> list[Entry]:
    if pairs.rank != 2 or pairs.shape[1] not in (2, None):
        raise ModelError(f"{site} needs a pair of amounts for each axis, not {pairs.type}")
    if pairs.is_constant and min(pairs.ints(), default=0) < 0:
        raise ModelError(f"{site} cannot have the negative amounts {pairs.ints()}")
    amounts = list(pairs.ints()) if pairs.is_constant else site.entries(site.reshape(pairs, [-1]))
    return [*amounts[0::2], *amounts[1::2]]


def _depth_to_space(site: Site) -> Value:
    block, (batch, height, width, channels) = site.options(_options.Blocks).block_size, site.shape(site[0])
    depth = site.combine(ops.Div(), channels, block * block)
    blocks = site.reshape(site[0], [batch, height, width, block, block, depth])
    sizes = [site.combine(ops.Mul(), size, block) for size in (height, width)]
    return site.reshape(site.transpose(blocks, (0, 1, 3, 2, 4, 5)), [batch, *sizes, depth])


def _space_to_depth(site: Site) -> Value:
    block, (batch, height, width, channels) = site.options(_options.Blocks).block_size, site.shape(site[0])
    rows, cols = (site.combine(ops.Div(), size, block) for size in (height, width))
    blocks = site.reshape(site[0], [batch, rows, block, cols, block, channels])
    depth = site.combine(ops.Mul(), channels, block * block)
    return site.reshape(site.transpose(blocks, (0, 1, 3, 2, 4, 5)), [batch, rows, cols, depth])


def _space_to_batch(site: Site) -> Value:
    blocks = site.ints(1)
    count, pads = len(blocks), site.vector(_before_then_after(site, site[2]))
    x = site.add(ops.Pad(), site[0], pads, None, site.vector(range(1, count + 1)))
    batch, *sizes = site.shape(x)
    grid = [site.combine(ops.Div(), size, block) for size, block in zip(sizes, blocks, strict=False)]
    interleaved = (size for pair in zip(grid, blocks, strict=True) for size in pair)
    x = site.reshape(x, [batch, *interleaved, *sizes[count:]])
    end = 2 * count + 1
    x = site.transpose(x, (*range(2, end, 2), 0, *range(1, end, 2), *range(end, x.rank)))
    return site.reshape(x, [-1, *grid, *sizes[count:]])


def _batch_to_space(site: Site) -> Value:
    blocks, (_, *sizes) = site.ints(1), site.shape(site[0])
    count, crops = len(blocks), site.vector(_before_then_after(site, site[2]))
    x = site.reshape(site[0], [*blocks, -1, *sizes])
    interleaved = (axis for index in range(count) for axis in (count + 1 + index, index))
    x = site.transpose(x, (count, *interleaved, *range(2 * count + 1, x.rank)))
    grid = [site.combine(ops.Mul(), size, block) for size, block in zip(sizes, blocks, strict=False)]
    x = site.reshape(x, [-1, *grid, *sizes[count:]])
    before, after = site.entries(crops)[:count], site.entries(crops)[count:]
    ends = [site.combine(ops.Sub(), size, crop) for size, crop in zip(grid, after, strict=True)]
    return site.add(ops.Slice(), x, *map(site.vector, (before, ends, range(1, count + 1))))


CONVERTERS: dict[str, Converter] = {
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "BROADCAST_ARGS": _broadcast_args,
    "BROADCAST_TO": partial(_same_meaning, op_type=ops.Expand),
    "CONCATENATION": _concatenation,
    "DENSIFY": _densify,
    "DEPTH_TO_SPACE": _depth_to_space,
    "EXPAND_DIMS": partial(_same_meaning, op_type=ops.Unsqueeze),
    "FILL": _fill,
    "MIRROR_PAD": _mirror_pad,
    "PACK": _pack,
    "PAD": _pad,
    "PADV2": _pad,
    "RANGE": partial(_same_meaning, op_type=ops.Range),
    "RANK": _rank,
    "RESHAPE": _reshape,
    "SHAPE": partial(_same_meaning, op_type=ops.Shape),
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "SPACE_TO_DEPTH": _space_to_depth,
    "SPLIT": _split,
    "SPLIT_V": _split_v,
    "SQUEEZE": _squeeze,
    "TILE": partial(_same_meaning, op_type=ops.Tile),
    "TRANSPOSE": _transpose,
    "UNPACK": _unpack,
    "ZEROS_LIKE": _zeros_like,
}
