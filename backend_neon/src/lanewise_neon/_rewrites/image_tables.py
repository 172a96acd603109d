"""Folds what follows an image on its way into a network into one table for each channel.

A byte has 256 values, so casts, arithmetic with constants and quantisation are worked out for each of them
in float32, exactly as the reference would. Added axes and transposes only decide where the results go.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Array, Node, Op, Program, Quantized, Subgraph, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.vision.per_pixel import lookup
from lanewise_neon._kernels.vision.planes import Plane
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers

_Axes = tuple[int | None, ...]  # The image's axis for each of a value's, or None for one of size 1.
_FORMULAS: Mapping[type[Op], Callable[..., Array]] = {
    ops.Add: np.add, ops.Sub: np.subtract, ops.Mul: np.multiply, ops.Div: np.divide, ops.Neg: np.negative,
    ops.Round: np.rint, ops.Min: lambda *operands: reduce(np.minimum, operands),
    ops.Max: lambda *operands: reduce(np.maximum, operands),
    ops.Clip: lambda x, low=None, high=None: x if low is None and high is None else np.clip(x, low, high),
}  # fmt: skip


class ChannelLookup(Subgraph, ops.ImageOp, domain="neon", register=False):
    """Its body gives `table[channel, image]`, or `table[0, image]` if the table has one row."""

    keeps_shape: bool
    is_planar: bool  # The channels come before each image's rows.


@lowers(ChannelLookup, ends_group=lambda node: not node.op.keeps_shape)
def channel_lookup(node: Node[ChannelLookup], builder: PipelineBuilder) -> Plane:
    return lookup(node, builder, reshapes=not node.op.keeps_shape, is_planar=node.op.is_planar)


class _Folded(NamedTuple):
    """What `nodes` make of each byte of the image, to give `value`."""

    value: Value
    table: Array  # Channels by 256.
    axes: _Axes
    channel_axis: int | None  # Of the image, or of a batch of images.
    nodes: tuple[Node[Op], ...] = ()

    @property
    def order(self) -> list[int]:
        return [axis for axis in self.axes if axis is not None]

    @property
    def suits_table(self) -> bool:
        """A lookup pays if it puts each image's channels first, or saves arithmetic in floats."""
        if self.order != sorted(self.order):
            planar = {2: (2, 0, 1), 3: (0, 3, 1, 2)}.get(self.channel_axis or 0, ())
            return self.order == [axis for axis in planar if axis in self.order]
        return any(it.output.real_dtype.kind == "f" and not it.op.is_view(*it.inputs) for it in self.nodes)


def fold_into_lookup(image: Value, program: Program) -> Node[ChannelLookup] | None:
    """One node for the longest chain after a uint8 `image`, or a batch of them, that suits a table."""
    shape = image.type.shape
    if image.element != np.uint8 or shape is None or len(shape) not in (2, 3, 4):
        return None
    if len(shape) > 2 and not isinstance(shape[-1], int):
        return None
    channel_axis = len(shape) - 1 if len(shape) > 2 and shape[-1] in (3, 4) else None
    axes = tuple(None if dim == 1 else axis for axis, dim in enumerate(shape))
    levels = np.tile(np.arange(256, dtype=np.uint8), (int(shape[-1] or 1) if channel_axis else 1, 1))
    state: _Folded | None = _Folded(image, levels, axes, channel_axis)
    best = None
    while state is not None:
        best = state if state.suits_table and state.table.itemsize <= 4 else best
        readers = program.readers.get(state.value, ())
        if len(readers) != 1 or state.value in program.outputs:
            break
        with np.errstate(all="ignore"):
            state = _advance(state, readers[0])
    if best is None:
        return None
    is_planar = best.order != sorted(best.order)
    table = best.table if is_planar or (best.table != best.table[:1]).any() else best.table[:1]
    inputs = image, Value.of(np.ascontiguousarray(table), best.value.element)
    op = ChannelLookup(Program(inputs, best.nodes, (best.value,)), best.axes == axes, is_planar)
    return Node(op, inputs, [best.value], best.nodes[-1].name)


def _advance(state: _Folded, node: Node[Op]) -> _Folded | None:
    if len(node.outputs) != 1 or node.output.type.shape is None:
        return None
    table: Array | None = state.table
    axes: _Axes | None = state.axes
    if is_a(node, ops.Transpose):
        if node.output.element != state.value.element:
            return None
        axes = tuple(state.axes[axis] for axis in node.op.permutation(len(state.axes)))
    elif node.inputs[0] is state.value and node.op.is_view(*node.inputs):
        axes = _viewed_axes(state, node)
    else:
        axes = (None,) * (node.output.rank - len(state.axes)) + state.axes
        table = _evaluated(state, node, axes)
    if table is None or axes is None:
        return None
    return _Folded(node.output, table, axes, state.channel_axis, (*state.nodes, node))


def _viewed_axes(state: _Folded, node: Node[Op]) -> _Axes | None:
    """The axes after a view that only adds or drops some of size 1."""
    before, after = ([dim for dim in value.shape if dim != 1] for value in (state.value, node.output))
    if not all(value.is_constant for value in node.inputs[1:]):
        return None
    if before != after or (None in after and not is_a(node, ops.Unsqueeze, ops.Reinterpret)):
        return None
    kept = iter(state.order)
    return tuple(None if dim == 1 else next(kept) for dim in node.output.shape)


def _evaluated(state: _Folded, node: Node[Op], axes: _Axes) -> Array | None:
    table, source, target = state.table, state.value.element, node.output.element
    if any(isinstance(element, Quantized) and element.axis is not None for element in (source, target)):
        return None
    if is_a(node, ops.QuantizedLookup) and node.inputs[1].is_constant:
        return np.asarray(node.inputs[1].array()[table.view(np.uint8)])
    if is_a(node, ops.Quantize, ops.Dequantize):
        if isinstance(source, Quantized):
            table = (table - np.asarray(source.zero_point, np.int64)).astype(np.float32)
            table *= np.asarray(source.scale, np.float32)
        if not isinstance(target, Quantized):
            return table
        limits = np.iinfo(target.storage)
        steps = np.nan_to_num(np.rint(table / np.asarray(target.scale, np.float32)))
        stored = np.clip(steps.astype(np.float64) + target.zero_point, limits.min, limits.max)
        return np.asarray(stored, target.storage)
    if isinstance(source, Quantized) or isinstance(target, Quantized):
        return None
    if is_a(node, ops.Cast) and target.kind in "iuf":
        cast = table.astype(target)
        return cast if target.kind == "f" or np.array_equal(cast, np.trunc(table)) else None
    if type(node.op) not in _FORMULAS or target != np.float32:
        return None
    operands = {value: _by_channel(value, axes, state.channel_axis) for value in node.present_inputs} | {
        state.value: table
    }
    floats = {value: each.astype(np.float32) for value, each in operands.items() if each is not None}
    return _FORMULAS[type(node.op)](*map(floats.get, node.inputs)) if len(floats) == len(operands) else None


def _by_channel(value: Value, axes: _Axes, channel_axis: int | None) -> Array | None:
    """A constant that varies at most from channel to channel, as a column."""
    if not value.is_constant or value.quantization:
        return None
    varying = [axis for size, axis in zip(reversed(value.sizes), reversed(axes), strict=False) if size != 1]
    is_by_channel = channel_axis is not None and varying == [channel_axis]
    return value.array().reshape(-1, 1) if is_by_channel or not varying else None
