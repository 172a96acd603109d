"""Lowers pointwise nodes: those of images, and the integer operators that may come between stencils."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import Array, Node, Value
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.vision.stages import PIXEL_TYPES, Chain, Plane, Stage, Touch, lowers
from lanewise_neon._native import lib
from lanewise_neon._rewrites.image_tables import Normalize

INTEGER_OPERATIONS = {
    "Add": lib.INTEGER_ADD,
    "Sub": lib.INTEGER_SUB,
    "Mul": lib.INTEGER_MUL,
    "Min": lib.INTEGER_MIN,
    "Max": lib.INTEGER_MAX,
    "AbsDiff": lib.INTEGER_ABS_DIFF,
}
INTEGER_OPERATORS = {*INTEGER_OPERATIONS, "Abs", "Cast", "Clip"} - {"AbsDiff"}


def has_only_integers(node: Node[Any]) -> bool:
    return all(
        value.element in PIXEL_TYPES and value.dtype.kind != "f"
        for value in (*node.present_inputs, node.output)
    )


def fits_strips(node: Node[Any]) -> bool:
    """Whether an integer operator's inputs are images of its shape or constant rows, as far as is known."""
    shape = node.output.type.shape
    if shape is None or len(shape) not in (2, 3) or not has_only_integers(node):
        return False

    def fits(value: Value) -> bool:
        if value.is_constant and (value.rank < len(shape) or value.sizes[0] == 1):
            return True
        pairs = zip(value.shape, shape, strict=False)
        return value.rank == len(shape) and all(
            a == b or not (isinstance(a, int) and isinstance(b, int)) for a, b in pairs
        )

    return all(map(fits, node.present_inputs))


def _columns(value: Value) -> int:
    return Plane.like(value).row_bytes // value.dtype.itemsize


def _constant(numbers: Array, result: Value) -> Plane:
    plane = Plane.like(result, numbers.dtype)
    plane.constant_row = np.ascontiguousarray(np.broadcast_to(numbers, (1, *result.sizes[1:])))
    return plane


def _operand(value: Value, result: Value, chain: Chain, saturates: bool = False) -> Plane:
    """`value` in the shape and the type of `result`."""
    plane = chain.plane(value) if value.sizes == result.sizes else _constant(value.array(), result)
    if value.dtype == result.dtype:
        return plane
    types = {"source": PIXEL_TYPES[value.dtype], "type": PIXEL_TYPES[result.dtype]}
    return chain.pointwise(
        "convert_integers",
        [plane],
        Plane.like(result),
        _columns(result),
        "integer_params",
        saturates=saturates,
        **types,
    )


def _combine(name: str, a: Plane, b: Plane, result: Value, chain: Chain, saturates: bool = False) -> Plane:
    fields = {
        "operation": INTEGER_OPERATIONS[name],
        "type": PIXEL_TYPES[result.dtype],
        "saturates": saturates,
    }
    return chain.pointwise(
        "combine_integers", [a, b], Plane.like(result), _columns(result), "integer_params", **fields
    )


@lowers(*INTEGER_OPERATIONS, "Cast")
def arithmetic(node: Node[Any], chain: Chain) -> Plane:
    saturates = getattr(node.op, "overflow", "wrap") == "saturate"
    result, *others = (_operand(value, node.output, chain, saturates) for value in node.inputs)
    for other in others:
        result = _combine(node.op.full_name, result, other, node.output, chain, saturates)
    return result


@lowers("Abs")
def absolute(node: Node[Any], chain: Chain) -> Plane:
    result, plane = node.output, chain.plane(node.inputs[0])
    if result.dtype.kind == "u":
        return plane
    negated = _combine("Sub", _constant(np.zeros((), result.dtype), result), plane, result, chain)
    return _combine("Max", plane, negated, result, chain)


@lowers("Clip")
def clip(node: Node[Any], chain: Chain) -> Plane:
    plane = chain.plane(node.inputs[0])
    for name, bound in zip(("Max", "Min"), node.inputs[1:], strict=False):
        if bound is not None:
            plane = _combine(name, plane, _operand(bound, node.output, chain), node.output, chain)
    return plane


@lowers("Threshold")
def threshold(node: Node[ops.Threshold], chain: Chain) -> Plane:
    (image,), result = node.inputs, node.output
    level, below = node.op.comparison(image.dtype)
    fields = {"type": PIXEL_TYPES[image.dtype], "level": float(level), "above": node.op.above, "below": below}
    return chain.pointwise(
        "threshold", [chain.plane(image)], Plane.like(result), _columns(result), "threshold_params", **fields
    )


@lowers("Magnitude")
def magnitude(node: Node[ops.Magnitude], chain: Chain) -> Plane:
    inputs, result = [chain.plane(value) for value in node.inputs], node.output
    return chain.pointwise(
        "magnitude",
        inputs,
        Plane.like(result),
        _columns(result),
        "integer_params",
        type=PIXEL_TYPES[result.dtype],
    )


@lowers("TableLookup", "neon.Normalize")
def lookup(node: Node[Any], chain: Chain) -> Plane:
    (image, table), item_bytes = node.inputs, node.output.dtype.itemsize
    channels, output = math.prod(table.sizes) // 256, Plane.like(image, table.dtype)
    columns = _columns(image) // channels
    fields = {"channels": channels, "item_bytes": item_bytes}
    if isinstance(node.op, Normalize) and not node.op.keeps_shape:
        if node.op.is_planar:
            output.row_bytes = columns * item_bytes
            fields["channel_stride_bytes"] = output.height * output.row_bytes
        output.part, output.part_allows_gaps = lambda strides: (0, output.row_bytes), False
    inputs = [Touch.along(chain.plane(image), 1, channels), Touch.anywhere(chain.plane(table))]
    write = Touch.along(output, 1, output.row_bytes // columns)
    return chain.add(
        Stage("lookup", inputs, write, columns, 1, "lookup_params", fields, cycles_per_column=channels)
    )
