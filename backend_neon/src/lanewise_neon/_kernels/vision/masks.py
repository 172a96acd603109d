"""Lowers the array operators that make masks, combine them and apply them."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import DType, Node, Op, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.channels import repeat_pixels
from lanewise_neon._kernels.vision.operands import (
    broadcast,
    constant_row,
    elements,
    needs_images,
    single_pixels,
)
from lanewise_neon._kernels.vision.planes import Plane
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._native import lib

_UINT8 = np.dtype(np.uint8)
_RELATIONS: dict[type[Op], int] = {
    ops.Less: lib.RELATION_LESS,
    ops.Greater: lib.RELATION_LESS,
    ops.LessOrEqual: lib.RELATION_LESS_OR_EQUAL,
    ops.GreaterOrEqual: lib.RELATION_LESS_OR_EQUAL,
    ops.Equal: lib.RELATION_EQUAL,
}
_LOGIC: dict[type[Op], int] = {
    ops.And: lib.LOGIC_AND,
    ops.BitwiseAnd: lib.LOGIC_AND,
    ops.Or: lib.LOGIC_OR,
    ops.BitwiseOr: lib.LOGIC_OR,
    ops.Xor: lib.LOGIC_XOR,
    ops.BitwiseXor: lib.LOGIC_XOR,
    ops.Not: lib.LOGIC_XOR,
    ops.BitwiseNot: lib.LOGIC_XOR,
}


def _compared(
    relation: int, planes: list[Plane], dtype: DType, like: Value, builder: PipelineBuilder
) -> Plane:
    fields = {"relation": relation, "type": ITEM_TYPES[dtype]}
    return builder.add(
        "compare", "compare_params", planes, Plane.like(like, _UINT8), elements(like)[1], **fields
    )


def _needs_numbers(node: Node[Op], device: object) -> str | None:
    return "compares bools" if node.inputs[0].dtype.kind == "b" else needs_images(node, device)


@lowers(*_RELATIONS, refuses=_needs_numbers, whole=single_pixels)
def compare(node: Node[Op], builder: PipelineBuilder) -> Plane:
    planes = [broadcast(value, node.output, builder) for value in node.inputs]
    if is_a(node, ops.Greater, ops.GreaterOrEqual):
        planes.reverse()
    return _compared(_RELATIONS[type(node.op)], planes, node.inputs[0].dtype, node.output, builder)


def _needs_bool_and_byte(node: Node[ops.Cast], device: object) -> str | None:
    source, target = node.inputs[0].dtype, node.output.dtype
    is_test = target.kind == "b" or (source.kind == "b" and target.itemsize == 1)
    return needs_images(node, device) if is_test else "is no test for zero"


@lowers(ops.Cast, refuses=_needs_bool_and_byte)
def is_nonzero(node: Node[ops.Cast], builder: PipelineBuilder) -> Plane:
    (image,) = node.inputs
    dtype = _UINT8 if image.dtype.kind == "b" else image.dtype
    planes = [builder.plane(image), constant_row(np.zeros((), dtype), image, builder)]
    return _compared(lib.RELATION_NOT_EQUAL, planes, dtype, image, builder)


@lowers(*_LOGIC, refuses=needs_images, whole=single_pixels)
def logic(node: Node[Op], builder: PipelineBuilder) -> Plane:
    result, output = node.output, Plane.like(node.output)
    planes = [broadcast(value, result, builder) for value in node.inputs]
    if len(planes) == 1:
        planes.append(constant_row(np.asarray(~np.zeros((), result.dtype)), result, builder))
    fields = {"logic": _LOGIC[type(node.op)], "on_bools": result.dtype.kind == "b"}
    return builder.add("logic", "logic_params", planes, output, output.row_bytes, 1, 0.05, **fields)


@lowers(ops.Where, refuses=needs_images, whole=single_pixels)
def select(node: Node[ops.Where], builder: PipelineBuilder) -> Plane:
    result, output = node.output, Plane.like(node.output)
    mask, yes, no = (broadcast(value, result, builder) for value in node.inputs)
    mask = repeat_pixels(mask, 1, result.dtype.itemsize, output.height, builder)
    return builder.add("select", "", [mask, yes, no], output, output.row_bytes, 1, 0.05)
