"""Operators that pick elements by their indices."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Quantized, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _blockwise, _options, _tensors
from lanewise_tflite._site import FIRST, INT64, LAST, Converter, Entry, Site


def _slice(site: Site) -> Value:
    """A length of -1 takes the rest."""
    starts, lengths = site.entries(site[1]), site.entries(site[2])
    ends = [_end(site, start, length, flag=length) for start, length in zip(starts, lengths, strict=True)]
    return site.add(ops.Slice(), site[0], site.vector(starts), site.vector(ends))


def _end(site: Site, start: Entry, length: Entry, flag: Entry) -> Entry:
    """`start + length`, or the end of the axis where `flag` is -1."""
    if flag == -1:
        return LAST
    end = site.combine(ops.Add(), start, length)
    if isinstance(flag, int):
        return end
    is_rest = site.add(ops.Equal(), flag, site.vector([-1]))
    return site.add(ops.Where(), is_rest, site.vector([LAST]), site.vector([end]))


def _strided_slice(site: Site) -> Value:
    """NumPy's basic indexing: bit `i` of each mask says what kind of index the entries at `i` spell."""
    options, x = site.options(_options.StridedSlice), site[0]
    items = list(zip(site.entries(site[1]), site.entries(site[2]), site.ints(3), strict=True))
    is_slice = [not (options.new_axis_mask | options.ellipsis_mask) >> at & 1 for at in range(len(items))]
    bounds: list[tuple[Entry, Entry, int, int]] = []
    removed: list[int] = []
    added: list[int] = []
    axis = 0
    for at, (start, end, step) in enumerate(items):
        if options.ellipsis_mask >> at & 1:
            axis = x.rank - sum(is_slice[at:])
            continue
        if options.new_axis_mask >> at & 1:
            added.append(axis - len(removed) + len(added))
            continue
        if options.offset:
            end = site.combine(ops.Add(), start, end)
        if options.begin_mask >> at & 1:
            start = 0 if step > 0 else LAST
        if options.end_mask >> at & 1:
            end = LAST if step > 0 else FIRST
        if options.shrink_axis_mask >> at & 1:
            end, step = _end(site, start, 1, flag=start), 1  # After -1 comes the end, not 0.
            removed.append(axis)
        if (start, end, step) != (0, LAST, 1):
            bounds.append((start, end, axis, step))
        axis += 1
    if bounds:
        x = site.add(ops.Slice(), x, *map(site.vector, zip(*bounds, strict=True)))
    if removed:
        x = site.add(ops.Squeeze(), x, site.vector(removed))
    return site.add(ops.Unsqueeze(), x, site.vector(added)) if added else x


def _reverse(site: Site) -> Value:
    return site.reverse(site[0], site.ints(1))


def _reverse_sequence(site: Site) -> Value:
    options, x = site.options(_options.ReverseSequence), site[0]
    leading = [options.batch_axis, options.time_axis]
    perm = leading + [axis for axis in range(x.rank) if axis not in leading]
    lengths = site.add(ops.Cast(INT64), site[1])
    y = site.add(ops.ReverseSequence(batch_axis=0, time_axis=1), site.transpose(x, perm), lengths)
    return site.transpose(y, [perm.index(axis) for axis in range(x.rank)])


def _indices(site: Site, position: int) -> Value:
    indices = site[position]
    return site.add(ops.Cast(INT64), indices) if indices.element == np.int16 else indices


def _gather(site: Site) -> Value:
    options, x, indices = site.options(_options.Gather), site[0], _indices(site, 1)
    batch = options.batch_dims + indices.rank * (options.batch_dims < 0)
    axis = options.axis + x.rank * (options.axis < 0)
    if not batch:
        return site.add(ops.Gather(axis=axis), x, indices)
    if not 0 < batch <= axis < x.rank:
        raise ModelError(f"{site} cannot gather along axis {axis} of {x.type} with {batch} batch axes")
    # GatherND indexes the axis right after the batch's, so `axis` moves there, and its results move back.
    x = site.transpose(x, (*range(batch), axis, *range(batch, axis), *range(axis + 1, x.rank)))
    y = site.add(ops.GatherND(batch_dims=batch), x, site.add(ops.Unsqueeze(), indices, site.vector([-1])))
    end = indices.rank + axis - batch
    perm = (*range(batch), *range(indices.rank, end), *range(batch, indices.rank), *range(end, y.rank))
    return site.transpose(y, perm)


def _gather_nd(site: Site) -> Value:
    return site.add(ops.GatherND(), site[0], _indices(site, 1))


def _embedding_lookup(site: Site) -> Value:
    """Only the rows that are picked are dequantised."""
    if _blockwise.is_blockwise(site, 1):
        fields, codes, scales = _blockwise.matrix_at(site, 1)
        return site.add(ops.GatherNBits(**fields), site[0], codes, scales)
    indices, table = site[0], site[1]
    old = table.quantization
    if old is None or isinstance(site.element, Quantized):
        return site.add(ops.Gather(), table, indices)
    if not table.is_constant or old.axis not in (None, 0):
        raise UnsupportedError("a quantised table must be a constant, with one scale or one for each row")
    # TFLite reads the table as signed, whatever its type, and ignores its zero points.
    rows = site.add(ops.Gather(), _tensors.relabelled(table, np.dtype(np.int8)), indices)
    scales = Value.of(np.array(old.scale, np.float32).reshape(-1, *[1] * (table.rank - 1)))
    if old.axis is not None:
        scales = site.add(ops.Gather(), scales, indices)
    return site.add(ops.Mul(), site.add(ops.Cast(scales.dtype), rows), scales)


def _one_hot(site: Site) -> Value:
    """A comparison rather than OneHot, for which negative indices count from the end."""
    indices, axis = site[0], site.options(_options.OneHot).axis
    axis = indices.rank if axis == -1 else axis
    depth = site.add(ops.Cast(indices.dtype), site[1])
    classes = site.add(ops.Range(), Value.of(0, indices.dtype), depth, Value.of(1, indices.dtype))
    indices = site.add(ops.Unsqueeze(), indices, site.vector([axis]))
    classes = site.reshape(classes, [-1] + [1] * (indices.rank - axis - 1))
    return site.result(ops.Where(), site.add(ops.Equal(), indices, classes), site[2], site[3])


def _where(site: Site) -> Value:
    return site.transpose(site.add(ops.NonZero(), site[0]), (1, 0))


def _unique(site: Site) -> Sequence[Value]:
    values, _, places, _ = site.add_all(ops.Unique(sorted=False), site.stored(site[0]))
    return values, places


CONVERTERS: dict[str, Converter] = {
    "EMBEDDING_LOOKUP": _embedding_lookup,
    "GATHER": _gather,
    "GATHER_ND": _gather_nd,
    "ONE_HOT": _one_hot,
    "REVERSE_SEQUENCE": _reverse_sequence,
    "REVERSE_V2": _reverse,
    "SLICE": _slice,
    "STRIDED_SLICE": _strided_slice,
    "UNIQUE": _unique,
    "WHERE": _where,
}
