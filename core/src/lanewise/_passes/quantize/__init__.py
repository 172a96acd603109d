"""Brings every spelling of a quantised graph to one: ordinary operators on quantised types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanewise import _operators as ops
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._passes.quantize import gemm
from lanewise._passes.quantize.operands import converted, float_inputs, has_quantized_operand

DEQUANTIZERS = (ops.DequantizeLinear, ops.Dequantize, ops.DequantizeNBits)
# These make a graph quantised even where none of its types is.
_ON_PLAIN_INTEGERS = {
    ops.QuantizeLinear, ops.DequantizeLinear, ops.DynamicQuantizeLinear, ops.Quantize,
    ops.QLinearConv, ops.QLinearMatMul, ops.ConvInteger, ops.MatMulInteger, ops.DequantizeNBits,
}  # fmt: skip
_WITHOUT_FLOAT_FORM = {
    ops.Quantize, ops.Dequantize, ops.Reinterpret, ops.QuantizedLookup, ops.IntegerAveragePool,
    ops.DynamicConv, ops.DynamicMatMul, ops.DynamicQuantizeLinear,
}  # fmt: skip


def is_quantized(program: Program) -> bool:
    return any(type(node.op) in _ON_PLAIN_INTEGERS or has_quantized_operand(node) for node in program.nodes)


def in_float(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """A quantised `node` as Dequantize, the float operator and Quantize, for backends that lack it.

    None if the node has no quantised operand, or if floats would not give its exact sums.
    """
    op, element = node.op, node.output.quantization
    if not has_quantized_operand(node) or type(op) in _WITHOUT_FLOAT_FORM or op.bodies():
        return None
    if is_a(op, *gemm.OPERATORS) and gemm.has_quantized_factors(node):
        return None
    interpolates = is_a(op, ops.Resize) and op.extrapolation_value == 0
    averages = interpolates or is_a(op, ops.AveragePool, ops.GlobalAveragePool, ops.ReduceMean)
    if averages and element and element.axis is None and element == node.inputs[0].element:
        # In whole steps a mean that lies halfway does so exactly, and is rounded as `ref` rounds it.
        steps = replace(element, scale=1.0)
        x = builder.add(ops.Reinterpret(steps), node.inputs[0])
        y = builder.add(op, builder.add(ops.Dequantize(), x), *node.inputs[1:])
        return [builder.add(ops.Reinterpret(element), builder.add(ops.Quantize(), y, element=steps))]
    results = builder.add_all(op, float_inputs(builder, node), count=len(node.outputs))
    pairs = zip(results, node.outputs, strict=True)
    return [converted(builder, new, old.element) if old.quantization else new for new, old in pairs]
