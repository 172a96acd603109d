"""How the rules give operands a quantised type, and take it away."""

from __future__ import annotations

from lanewise._errors import ModelError
from lanewise._ir.types import Element, Quantized, TensorType
from lanewise._ir.value import Value
from lanewise._operators.checks import FLOAT32
from lanewise._operators.structural import Reinterpret
from lanewise._passes.rules import Rewriter


def described_type(x: Value, scale: Value, zero_point: Value | None, axis: int | None) -> Quantized | None:
    """The type that ONNX's scale and zero point give to the integers `x`, if a type can hold them."""
    if not scale.is_constant or (zero_point and not zero_point.is_constant):
        return None
    if scale.dtype != FLOAT32 or scale.rank > 1 or x.dtype.kind not in "iu":
        return None
    if scale.array().size > 1:
        if axis is None or not x.is_constant:  # Other passes move the axes of tensors that are computed.
            return None
        axis %= x.rank
    try:
        return Quantized.of(x.dtype, scale.array(), zero_point.array() if zero_point else 0, axis)
    except ModelError:  # Such as a scale of zero, which ONNX allows.
        return None


def reinterpreted(graph: Rewriter, x: Value, element: Element) -> Value:
    """The stored integers of `x` under another type."""
    if earlier := graph.producer(x, "Reinterpret"):
        x = earlier.inputs[0]
    if x.element == element:
        return x
    if x.is_constant:
        typed = Value.derived(TensorType(element, x.shape), lambda array: array, [x])
        typed.name = x.name
        return typed
    return graph.add(Reinterpret(element), x)


def undequantized(graph: Rewriter, x: Value | None) -> Value | None:
    """The quantised tensor that `x` was dequantised from, or else `x` itself."""
    node = graph.producer(x, "Dequantize")
    return node.inputs[0] if node else x


def has_one_scale(x: Value | None) -> bool:
    return x is not None and x.quantization is not None and x.quantization.axis is None
