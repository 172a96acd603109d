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
from lanewise._passes.rules import rewrite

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


def in_integers(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """A quantised `node` as commoner operators that give the same integers, for backends that lack it."""
    if is_a(node, ops.ConvTranspose) and gemm.has_quantized_factors(node) and not _has_wide_data(node):
        from lanewise._passes.quantize.transposed import by_phases

        return by_phases(builder, node)
    return None


def in_float(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """A quantised `node` as Dequantize, the float operator and Quantize, for backends that lack it.

    None if the node has no quantised operand, or if floats would not give the exact sums of its bytes. The
    sums of 16-bit data do not fit 32 bits, and multiply faster as floats than in 64.
    """
    op, element = node.op, node.output.quantization
    if not has_quantized_operand(node) or type(op) in _WITHOUT_FLOAT_FORM or op.bodies():
        return None
    if is_a(op, *gemm.OPERATORS) and gemm.has_quantized_factors(node) and not _has_wide_data(node):
        return None
    interpolates = is_a(op, ops.Resize) and op.extrapolation_value == 0
    averages = interpolates or is_a(op, ops.AveragePool, ops.GlobalAveragePool, ops.ReduceMean)
    if averages and element and element.axis is None and element == node.inputs[0].element:
        # In whole steps a mean that lies halfway does so exactly, and is rounded as `ref` rounds it.
        steps = replace(element, scale=1.0)
        x = builder.add(ops.Reinterpret(steps), node.inputs[0])
        y = builder.add(op, builder.add(ops.Dequantize(), x), *node.inputs[1:])
        return [builder.add(ops.Reinterpret(element), builder.add(ops.Quantize(), y, element=steps))]
    if is_a(op, ops.Gemm, ops.MatMul) and gemm.has_quantized_factors(node):
        results: Sequence[Value] = _product_with_small_weights(builder, node)
    else:
        results = builder.add_all(op, float_inputs(builder, node), count=len(node.outputs))
    pairs = zip(results, node.outputs, strict=True)
    return [converted(builder, new, old.element) if old.quantization else new for new, old in pairs]


def _has_wide_data(node: Node[Op]) -> bool:
    return bool(node.inputs[0].dtype.itemsize > 1)


def _product_with_small_weights(builder: Builder, node: Node[Op]) -> Sequence[Value]:
    """The float product, with constant weights kept in 8 bits, since reading them takes most of its time."""
    from lanewise._passes.quantize.weights import multiply_packed_weights

    plain, inputs = (
        Builder(node.name),
        [it for it in dict.fromkeys(node.present_inputs) if not it.is_constant],
    )
    program = plain.program(inputs, [plain.add(node.op, *float_inputs(plain, node))])
    return builder.inline(rewrite(program, [multiply_packed_weights]), inputs)
