"""Folds what follows an image on its way into a network into one table for each channel.

A byte has 256 values, so casts, arithmetic with constants and quantisation are worked out for each of them
in float32, exactly as the reference would. Added axes and transposes only decide where the results go.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Array, Element, Node, Op, Program, Quantized, Shape, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.vision.per_pixel import lookup
from lanewise_neon._kernels.vision.stage import PipelineBuilder, Plane, lowers

_CHANNEL = 2
_FORMULAS: Mapping[type[Op], Callable[..., Array]] = {
    ops.Add: np.add, ops.Sub: np.subtract, ops.Mul: np.multiply, ops.Div: np.divide, ops.Neg: np.negative,
    ops.Round: np.rint, ops.Min: lambda *operands: reduce(np.minimum, operands),
    ops.Max: lambda *operands: reduce(np.maximum, operands),
    ops.Clip: lambda x, low=None, high=None: x if low is None and high is None else np.clip(x, low, high),
}  # fmt: skip


class ChannelLookup(ops.ImageOp, domain="neon", register=False):
    """`table[channel, image]`, or `table[0, image]` if it has one row. `steps` are what it stands for."""

    axes: tuple[int | None, ...]  # The image's axis for each of the result's, or None for one of size 1.
    keeps_shape: bool
    steps: tuple[Op, ...]

    @property
    def is_planar(self) -> bool:
        order = [axis for axis in self.axes if axis is not None]
        return order != sorted(order)

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [value.element for value in inputs[1:] if value]

    def infer_shapes(self, image: Value, table: Value) -> Sequence[Shape]:
        return [tuple(1 if axis is None else image.shape[axis] for axis in self.axes)]

    def parts(self) -> Sequence[Op]:
        return self.steps


@lowers(ChannelLookup)
def channel_lookup(node: Node[ChannelLookup], builder: PipelineBuilder) -> Plane:
    return lookup(node, builder, reshapes=not node.op.keeps_shape, is_planar=node.op.is_planar)


class _Folded(NamedTuple):
    """What `nodes` make of each byte of the image, to give `value`."""

    value: Value
    table: Array  # Channels by 256.
    axes: tuple[int | None, ...]
    nodes: tuple[Node[Op], ...] = ()


def fold_into_lookup(image: Value, program: Program) -> tuple[Node[ChannelLookup], Sequence[Node[Op]]] | None:
    """One node for the longest chain after a uint8 `image` that suits a table, and the nodes it replaces."""
    shape = image.type.shape
    channels = shape[_CHANNEL] if shape and len(shape) == 3 else 1
    if image.element != np.uint8 or shape is None or len(shape) not in (2, 3) or channels not in (1, 3, 4):
        return None
    axes = tuple(None if dim == 1 else axis for axis, dim in enumerate(shape))
    levels = np.tile(np.arange(256, dtype=np.uint8), (int(channels), 1))
    state: _Folded | None = _Folded(image, levels, axes)
    best = None
    while state is not None:
        order = [axis for axis in state.axes if axis is not None]
        is_storable = order == sorted(order) or order == [_CHANNEL, *sorted(order[1:])]
        if is_storable and state.table.itemsize <= 4 and _is_worthwhile(state, order):
            best = state
        readers = program.readers.get(state.value, ())
        if len(readers) != 1 or state.value in program.outputs:
            break
        with np.errstate(all="ignore"):
            state = _advance(state, readers[0])
    if best is None:
        return None
    op = ChannelLookup(best.axes, best.axes == axes, tuple(node.op for node in best.nodes))
    table = best.table if op.is_planar or (best.table != best.table[:1]).any() else best.table[:1]
    inputs = [image, Value.of(np.ascontiguousarray(table), best.value.element)]
    return Node(op, inputs, [best.value], best.nodes[-1].name), best.nodes


def _is_worthwhile(state: _Folded, order: Sequence[int]) -> bool:
    """Views cost nothing as they are, and integer casts have vector stages."""
    return order != sorted(order) or any(
        node.output.real_dtype.kind == "f" and not node.op.is_view(*node.inputs) for node in state.nodes
    )


def _advance(state: _Folded, node: Node[Op]) -> _Folded | None:
    if len(node.outputs) != 1 or node.output.type.shape is None:
        return None
    table: Array | None = state.table
    axes: tuple[int | None, ...] | None = state.axes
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
    return _Folded(node.output, table, axes, (*state.nodes, node))


def _viewed_axes(state: _Folded, node: Node[Op]) -> tuple[int | None, ...] | None:
    """The axes after a view that only adds or drops some of size 1."""
    before, after = ([dim for dim in value.shape if dim != 1] for value in (state.value, node.output))
    if is_a(node, ops.Reshape) and not all(value.is_constant for value in node.inputs[1:]):
        return None
    if before != after or (None in after and not is_a(node, ops.Unsqueeze, ops.Reinterpret)):
        return None
    kept = iter(axis for axis in state.axes if axis is not None)
    return tuple(None if dim == 1 else next(kept) for dim in node.output.shape)


def _evaluated(state: _Folded, node: Node[Op], axes: tuple[int | None, ...]) -> Array | None:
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
    operands = {value: _by_channel(value, axes) for value in node.present_inputs} | {state.value: table}
    floats = {value: each.astype(np.float32) for value, each in operands.items() if each is not None}
    return _FORMULAS[type(node.op)](*map(floats.get, node.inputs)) if len(floats) == len(operands) else None


def _by_channel(value: Value, axes: tuple[int | None, ...]) -> Array | None:
    """A constant that varies at most from channel to channel, as a column."""
    if not value.is_constant or value.quantization:
        return None
    varying = [axis for size, axis in zip(reversed(value.sizes), reversed(axes), strict=False) if size != 1]
    return value.array().reshape(-1, 1) if varying in ([], [_CHANNEL]) else None
