"""Lowers operators that treat each element alone, among them integer arithmetic between stencils."""

from __future__ import annotations

import math

import numpy as np

from lanewise.plugin import Array, Node, Op, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.elementwise.integers import integer_params, needs_integers
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers


def _needs_integer_images(node: Node[Op], device: object) -> str | None:
    """Inputs must be images of the result's shape, as far as that is known, or constant rows."""
    shape = node.output.type.shape
    if shape is None or len(shape) not in (2, 3) or needs_integers(node, device):
        return "needs images of integers"

    def fits(value: Value) -> bool:
        pairs = zip(value.shape, shape, strict=False)
        known = (a == b for a, b in pairs if isinstance(a, int) and isinstance(b, int))
        return _is_constant_row(value, node.output) or (value.rank == len(shape) and all(known))

    return None if all(map(fits, node.present_inputs)) else "broadcasts an operand"


def _is_constant_row(value: Value, result: Value) -> bool:
    return value.is_constant and (value.rank < result.rank or value.sizes[0] == 1)


def _elements(value: Value) -> tuple[Plane, int]:
    """A buffer for `value`, and the elements in each row."""
    plane = Plane.like(value)
    return plane, plane.row_bytes // value.dtype.itemsize


def _constant_row(numbers: Array, result: Value, builder: PipelineBuilder) -> Plane:
    """A table with one row of `numbers`, broadcast to `result`."""
    width, *channels = result.sizes[1:]
    is_same_for_all = numbers.ndim <= len(channels) or numbers.shape[-1 - len(channels)] == 1
    pattern = np.broadcast_to(numbers, (1, 1 if is_same_for_all else int(width), *map(int, channels)))
    row_bytes = Plane.like(result).row_bytes
    fields = {"pattern": pattern, "pattern_bytes": pattern.nbytes, "row_bytes": row_bytes}
    return builder.add_table("repeat", "repeat_params", row_bytes, **fields)


def _operand(value: Value, result: Value, builder: PipelineBuilder, saturates: bool = False) -> Plane:
    """`value` in the shape and the type of `result`."""
    if result.rank > 1 and _is_constant_row(value, result):
        numbers, limits = value.array().astype(np.int64), np.iinfo(result.dtype)
        numbers = np.asarray(np.clip(numbers, limits.min, limits.max) if saturates else numbers)
        return _constant_row(numbers.astype(result.dtype), result, builder)
    plane = builder.plane(value)
    if value.dtype == result.dtype:
        return plane
    fields = {"source": ITEM_TYPES[value.dtype], "type": ITEM_TYPES[result.dtype], "saturates": saturates}
    return builder.add("convert_integers", "integer_params", [plane], *_elements(result), **fields)


def _combine(
    op_type: type[Op], a: Plane, b: Plane, result: Value, builder: PipelineBuilder, saturates: bool = False
) -> Plane:
    fields = integer_params(op_type, result.dtype, saturates)
    return builder.add("combine_integers", "integer_params", [a, b], *_elements(result), **fields)


@lowers(ops.AbsDiff)
@lowers(ops.Add, ops.Sub, ops.Mul, ops.Min, ops.Max, ops.Cast, refuses=_needs_integer_images)
def arithmetic(node: Node[Op], builder: PipelineBuilder) -> Plane:
    saturates = is_a(node.op, ops.Arithmetic) and node.op.overflow == "saturate"
    result, *others = (_operand(value, node.output, builder, saturates) for value in node.inputs)
    for other in others:
        result = _combine(type(node.op), result, other, node.output, builder, saturates)
    return result


@lowers(ops.Abs, refuses=_needs_integer_images)
def absolute(node: Node[ops.Abs], builder: PipelineBuilder) -> Plane:
    result, plane = node.output, builder.plane(node.inputs[0])
    if result.dtype.kind == "u":
        return plane
    negated = _combine(
        ops.Sub, _constant_row(np.zeros((), result.dtype), result, builder), plane, result, builder
    )
    return _combine(ops.Max, plane, negated, result, builder)


@lowers(ops.Clip, refuses=_needs_integer_images)
def clip(node: Node[ops.Clip], builder: PipelineBuilder) -> Plane:
    plane = builder.plane(node.inputs[0])
    for op_type, bound in zip((ops.Max, ops.Min), node.inputs[1:], strict=False):
        if bound is not None:
            plane = _combine(op_type, plane, _operand(bound, node.output, builder), node.output, builder)
    return plane


@lowers(ops.Threshold)
def threshold(node: Node[ops.Threshold], builder: PipelineBuilder) -> Plane:
    (image,), result = node.inputs, node.output
    level, below = node.op.comparison(image.dtype)
    fields = {"type": ITEM_TYPES[image.dtype], "level": float(level), "above": node.op.above, "below": below}
    return builder.add("threshold", "threshold_params", [builder.plane(image)], *_elements(result), **fields)


@lowers(ops.Magnitude)
def magnitude(node: Node[ops.Magnitude], builder: PipelineBuilder) -> Plane:
    inputs, type = list(map(builder.plane, node.inputs)), ITEM_TYPES[node.output.dtype]
    return builder.add("magnitude", "magnitude_params", inputs, *_elements(node.output), type=type)


@lowers(ops.TableLookup, whole=lambda node: node.inputs[1:])
def lookup(
    node: Node[Op], builder: PipelineBuilder, *, reshapes: bool = False, is_planar: bool = False
) -> Plane:
    """With one table, or one for each channel. A result that `reshapes` the image is dense, or planar."""
    (image, table), item_bytes = node.inputs, node.output.dtype.itemsize
    channels, output = math.prod(table.sizes) // 256, Plane.like(image, table.dtype)
    columns = _elements(image)[1] // channels
    fields = {"channels": channels, "item_bytes": item_bytes}
    if is_planar:
        output.row_bytes = columns * item_bytes
        fields["channel_stride_bytes"] = output.height * output.row_bytes
    if reshapes:
        output.locate, output.allows_gaps = lambda stride_of: (0, output.row_bytes), False
    inputs = builder.plane(image), PlaneAccess.anywhere(builder.plane(table))
    return builder.add("lookup", "lookup_params", inputs, output, columns, 1, channels, **fields)
