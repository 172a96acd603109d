"""How the rules give operands a quantised type, and take it away."""

from __future__ import annotations

from lanewise import _operators as ops
from lanewise._errors import ModelError
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.types import Element, Quantized, TensorType
from lanewise._ir.value import Value
from lanewise._operators.checks import FLOAT32
from lanewise._passes.rules import Decline, Rewriter


def described_type(x: Value, scale: Value, zero_point: Value | None, axis: int | None) -> Quantized | Decline:
    """The type that ONNX's scale and zero point give to the integers `x`, if a type can hold them."""
    if not scale.is_constant or (zero_point and not zero_point.is_constant):
        return Decline("a scale or a zero point is not a constant")
    if scale.dtype != FLOAT32 or scale.rank > 1 or x.dtype.kind not in "iu":
        return Decline("a quantised type has float32 scales, not in blocks, and integers of 8 bits or more")
    if scale.array().size > 1:
        if axis is None or not x.is_constant:  # Other passes move the axes of tensors that are computed.
            return Decline("only constant weights may have a scale for each channel")
        axis %= x.rank
    try:
        return Quantized.of(x.dtype, scale.array(), zero_point.array() if zero_point else 0, axis)
    except ModelError as error:  # Such as a scale of zero, which ONNX allows.
        return Decline(str(error))


def reinterpreted(graph: Rewriter, x: Value, element: Element) -> Value:
    """The stored integers of `x` under another type."""
    if earlier := graph.producer(x, ops.Reinterpret):
        x = earlier.inputs[0]
    if x.element == element:
        return x
    if x.is_constant:
        typed = Value.derived(TensorType(element, x.shape), lambda array: array, [x])
        typed.name = x.name
        return typed
    return graph.add(ops.Reinterpret(element), x)


def converted(builder: Builder, x: Value, element: Element) -> Value:
    """The numbers that `x` stands for, quantised to `element` or dequantised, unless they have that type."""
    op = ops.Quantize() if isinstance(element, Quantized) else ops.Dequantize()
    return x if x.element == element else builder.add(op, x, element=element)


def float_inputs(builder: Builder, node: Node[Op]) -> list[Value | None]:
    return [value and converted(builder, value, value.real_dtype) for value in node.inputs]


def undequantized(graph: Rewriter, x: Value | None) -> Value | None:
    """The quantised tensor that `x` was dequantised from, or else `x` itself."""
    node = graph.producer(x, ops.Dequantize)
    return node.inputs[0] if node else x


def has_quantized_operand(node: Node[Op]) -> bool:
    return any(value and value.quantization for value in (*node.inputs, *node.outputs))


def has_one_scale(x: Value | None) -> bool:
    return x is not None and x.quantization is not None and x.quantization.axis is None
