"""Lowers operators that treat each element alone, among them integer arithmetic between stencils."""

from __future__ import annotations

import math

import numpy as np

from lanewise.plugin import Node, Op, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.elementwise.integers import integer_params, needs_integers
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.operands import (
    broadcast,
    constant_row,
    elements,
    is_constant_row,
    needs_images,
    single_pixels,
)
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers


def _needs_integer_images(node: Node[Op], device: object) -> str | None:
    return "needs integers" if needs_integers(node, device) else needs_images(node, device)


def _operand(value: Value, result: Value, builder: PipelineBuilder, saturates: bool = False) -> Plane:
    """`value` in the shape and the type of `result`."""
    if is_constant_row(value, result):
        numbers, limits = value.array().astype(np.int64), np.iinfo(result.dtype)
        numbers = np.asarray(np.clip(numbers, limits.min, limits.max) if saturates else numbers)
        return constant_row(numbers.astype(result.dtype), result, builder)
    plane = broadcast(value, result, builder)
    if value.dtype == result.dtype:
        return plane
    fields = {"source": ITEM_TYPES[value.dtype], "type": ITEM_TYPES[result.dtype], "saturates": saturates}
    return builder.add("convert_integers", "integer_params", [plane], *elements(result), **fields)


def _combine(
    op_type: type[Op], a: Plane, b: Plane, result: Value, builder: PipelineBuilder, saturates: bool = False
) -> Plane:
    fields = integer_params(op_type, result.dtype, saturates)
    return builder.add("combine_integers", "integer_params", [a, b], *elements(result), **fields)


@lowers(ops.AbsDiff)
def abs_diff(node: Node[ops.AbsDiff], builder: PipelineBuilder) -> Plane:
    a, b = map(builder.plane, node.inputs)
    return _combine(ops.AbsDiff, a, b, node.output, builder)


@lowers(
    ops.Add, ops.Sub, ops.Mul, ops.Min, ops.Max, ops.Cast, refuses=_needs_integer_images, whole=single_pixels
)
def arithmetic(node: Node[Op], builder: PipelineBuilder) -> Plane:
    saturates = is_a(node.op, ops.Arithmetic) and node.op.overflow == "saturate"
    result, *others = (_operand(value, node.output, builder, saturates) for value in node.inputs)
    for other in others:
        result = _combine(type(node.op), result, other, node.output, builder, saturates)
    return result


@lowers(ops.Abs, refuses=_needs_integer_images, whole=single_pixels)
def absolute(node: Node[ops.Abs], builder: PipelineBuilder) -> Plane:
    result, plane = node.output, builder.plane(node.inputs[0])
    if result.dtype.kind == "u":
        return plane
    negated = _combine(
        ops.Sub, constant_row(np.zeros((), result.dtype), result, builder), plane, result, builder
    )
    return _combine(ops.Max, plane, negated, result, builder)


@lowers(ops.Clip, refuses=_needs_integer_images, whole=single_pixels)
def clip(node: Node[ops.Clip], builder: PipelineBuilder) -> Plane:
    plane = _operand(node.inputs[0], node.output, builder)
    for op_type, bound in zip((ops.Max, ops.Min), node.inputs[1:], strict=False):
        if bound is not None:
            plane = _combine(op_type, plane, _operand(bound, node.output, builder), node.output, builder)
    return plane


@lowers(ops.Threshold)
def threshold(node: Node[ops.Threshold], builder: PipelineBuilder) -> Plane:
    (image,), result = node.inputs, node.output
    level, below = node.op.comparison(image.dtype)
    fields = {"type": ITEM_TYPES[image.dtype], "level": float(level), "above": node.op.above, "below": below}
    return builder.add("threshold", "threshold_params", [builder.plane(image)], *elements(result), **fields)


@lowers(ops.Magnitude, ops.Phase)
def polar(node: Node[ops.Magnitude | ops.Phase], builder: PipelineBuilder) -> Plane:
    name = "phase" if is_a(node.op, ops.Phase) else "magnitude"
    inputs, type = list(map(builder.plane, node.inputs)), ITEM_TYPES[node.inputs[0].dtype]
    return builder.add(name, "magnitude_params", inputs, *elements(node.output), 1, 0.5, type=type)


@lowers(ops.AddWeighted, whole=lambda node: node.inputs[2:])
def add_weighted(node: Node[ops.AddWeighted], builder: PipelineBuilder) -> Plane:
    a, b, weights = node.inputs
    inputs = builder.plane(a), builder.plane(b), builder.dense(weights)
    types = {"type": ITEM_TYPES[a.dtype], "other_type": ITEM_TYPES[b.dtype]}
    result = builder.add("add_weighted", "add_weighted_params", inputs, *elements(a), 1, 0.3, **types)
    builder.allow_in_place()
    return result


@lowers(ops.TableLookup, whole=lambda node: node.inputs[1:])
def lookup(
    node: Node[Op], builder: PipelineBuilder, *, reshapes: bool = False, is_planar: bool = False
) -> Plane:
    """With one table, or one for each channel. A result that `reshapes` the image is dense, or planar."""
    (image, table), item_bytes = node.inputs, node.output.dtype.itemsize
    channels, output = math.prod(table.sizes) // 256, Plane.like(image, table.dtype)
    columns = elements(image)[1] // channels
    fields = {"channels": channels, "item_bytes": item_bytes}
    if is_planar and image.rank == 4:  # Each row is a whole image of a batch.
        fields["channel_stride_bytes"] = columns * item_bytes
    elif is_planar:
        output.row_bytes = columns * item_bytes
        fields["channel_stride_bytes"] = output.height * output.row_bytes
    if reshapes:
        output.locate, output.allows_gaps = lambda stride_of: (0, output.row_bytes), False
    inputs = builder.plane(image), PlaneAccess.anywhere(builder.plane(table))
    return builder.add("lookup", "lookup_params", inputs, output, columns, 1, channels, **fields)
