"""Brings every spelling of a quantised graph to one: ordinary operators on quantised types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lanewise import _operators as operators
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program
from lanewise._ir.types import Quantized
from lanewise._ir.value import Value
from lanewise._passes.quantize import dynamic, gemm, linear, lookup, movement

RULES = (*linear.RULES, *gemm.RULES, *dynamic.RULES, *lookup.RULES, *movement.RULES)

DEQUANTIZERS = ("DequantizeLinear", "Dequantize")
# These make a graph quantised even where none of its types is.
_QUANTIZING = {
    "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "Quantize", "Dequantize",
    "QLinearConv", "QLinearMatMul", "ConvInteger", "MatMulInteger",
}  # fmt: skip
_ONLY_QUANTIZED = {
    "Quantize", "Dequantize", "Reinterpret", "QuantizedLookup", "IntegerAveragePool",
    "DynamicConv", "DynamicMatMul", "DynamicQuantizeLinear",
}  # fmt: skip
_AVERAGES = ("AveragePool", "GlobalAveragePool", "ReduceMean", "Resize")


def is_quantized(program: Program) -> bool:
    return any(
        node.op.full_name in _QUANTIZING
        or any(value.quantization for value in (*node.present_inputs, *node.outputs))
        for node in program.nodes
    )


def _kept_element(node: Node[Any]) -> Quantized | None:
    """The type of an average's input and output, if they have the same one, with one scale."""
    op, element = node.op, node.outputs[0].quantization
    if op.full_name not in _AVERAGES or getattr(op, "extrapolation_value", 0) != 0:
        return None
    return element if element and element.axis is None and element == node.inputs[0].element else None


def in_float(builder: Builder, node: Node[Any]) -> Sequence[Value] | None:
    """A quantised `node` as Dequantize, the float operator and Quantize, for backends that lack it.

    None if the node has no quantised operand, or if floats would not give its exact sums.
    """
    op = node.op
    if not any(value.quantization for value in (*node.present_inputs, *node.outputs)):
        return None
    if op.full_name in _ONLY_QUANTIZED or op.bodies():
        return None
    if op.full_name in gemm.NAMES and gemm.has_quantized_factors(node):
        return None
    if element := _kept_element(node):
        # In whole steps a mean that lies halfway does so exactly, and is rounded as `ref` rounds it.
        steps = replace(element, scale=1.0)
        x = builder.add(operators.Reinterpret(steps), node.inputs[0])
        y = builder.add(op, builder.add(operators.Dequantize(), x), *node.inputs[1:])
        return [
            builder.add(operators.Reinterpret(element), builder.add(operators.Quantize(), y, element=steps))
        ]
    inputs = [builder.add(operators.Dequantize(), v) if v and v.quantization else v for v in node.inputs]
    results = builder.add_all(op, inputs, count=len(node.outputs))
    return [
        builder.add(operators.Quantize(), new, element=old.element) if old.quantization else new
        for new, old in zip(results, node.outputs, strict=True)
    ]
