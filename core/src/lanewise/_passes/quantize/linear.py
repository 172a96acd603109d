"""ONNX's QuantizeLinear and DequantizeLinear become types, and the operators between them quantised."""

from __future__ import annotations

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import Quantized
from lanewise._ir.value import Value
from lanewise._operators.checks import FLOAT32
from lanewise._passes.quantize import gemm, operands
from lanewise._passes.quantize.operands import described_type, has_one_scale, reinterpreted, undequantized
from lanewise._passes.rules import Decline, Replacement, Rewriter, if_shared, rule

# Operators that are worth running on bytes: those whose inputs are all data, and those whose first one is.
_ALL_DATA = (ops.Add, ops.Sub, ops.Mul, ops.Concat)
_FIRST_DATA = (ops.AveragePool, ops.GlobalAveragePool, ops.ReduceMean, ops.Resize, ops.Softmax)


@rule(ops.DequantizeLinear)
def type_dequantize(node: Node[ops.DequantizeLinear], graph: Rewriter) -> Replacement:
    x = node.inputs[0]
    element = described_type(x, node.inputs[1], node.input(2), node.op.axis)
    if isinstance(element, Decline):
        return element
    if node.op.block_size or node.output.element != FLOAT32:
        return Decline("a quantised type stands for float32 numbers, with no blocks")
    return graph.add(ops.Dequantize(), reinterpreted(graph, x, element))


@rule(ops.QuantizeLinear)
def type_quantize(node: Node[ops.QuantizeLinear], graph: Rewriter) -> Replacement:
    x, op = node.inputs[0], node.op
    element = described_type(node.output, node.inputs[1], node.input(2), None)
    if isinstance(element, Decline):
        return element
    if x.element != FLOAT32 or (op.precision is not None and op.precision != FLOAT32):
        return Decline("it does not compute in float32")
    if not isinstance(stored := _absorbed(graph, x, element), Value):
        stored = graph.add(ops.Quantize(), x, element=element)
    return reinterpreted(graph, stored, element.storage)


@rule(ops.Quantize)
def absorb_quantize(node: Node[Op], graph: Rewriter) -> Replacement:
    element = node.output.quantization
    return _absorbed(graph, node.inputs[0], element) if element and element.axis is None else None


def _absorbed(graph: Rewriter, x: Value, element: Quantized) -> Value | Decline | None:
    """`x` as `element`, with no float tensor on the way, if its producer allows."""
    clamps = []
    while (node := graph.sole_producer(x)) and _is_clamp(node) and not x.quantization:
        clamps.append(node)
        x = node.inputs[0]
    result = _made_as(graph, x, element)
    # Quantising keeps the order of numbers, so it may as well come before the clamps.
    for clamp in reversed(clamps):
        if isinstance(result, Value):
            result = graph.add(clamp.op, result, *clamp.inputs[1:], element=element, name=clamp.name)
    return result


def _made_as(graph: Rewriter, x: Value, element: Quantized) -> Value | Decline | None:
    source = undequantized(graph, x)
    if source and (source is not x or x.element == element):
        return operands.converted(graph, source, element)
    node = graph.producer(x, *gemm.OPERATORS, *_ALL_DATA, *_FIRST_DATA)
    if node is None or x.quantization:
        return None
    if is_a(node, *gemm.OPERATORS):
        is_integer = gemm.has_quantized_factors(node)
        return (if_shared(graph, x) or gemm.with_result(graph, node, element)) if is_integer else None
    data = [undequantized(graph, v) for v in (node.inputs if is_a(node, *_ALL_DATA) else node.inputs[:1])]
    if not all(map(has_one_scale, data)):
        is_mixed = any(map(has_one_scale, data))
        return Decline(f"not every input of {node.op.name} is quantised with one scale") if is_mixed else None
    inputs = (*data, *node.inputs[len(data) :])
    return if_shared(graph, x) or graph.add(node.op, *inputs, element=element, name=node.name)


def _is_clamp(node: Node[Op]) -> bool:
    return is_a(node, ops.Relu, ops.Clip) and all(v.is_constant for v in node.inputs[1:] if v)


@rule(ops.Relu, ops.Clip)
def drop_idle_clamp(node: Node[Op], graph: Rewriter) -> Value | None:
    """Converters choose a type whose range is the activation's, which leaves the clamp nothing to do."""
    x: Value = node.inputs[0]
    element = x.quantization
    if element is None or not has_one_scale(x) or element != node.output.element or not _is_clamp(node):
        return None
    bounds = [Value.of(0, FLOAT32), None] if is_a(node, ops.Relu) else [node.input(1), node.input(2)]
    if any(bound and bound.quantization for bound in bounds):
        return None
    scale, stored = np.array(element.scale, np.float32), np.iinfo(x.dtype)
    low, high = (np.rint(it.array() / scale) + element.zero_point if it else None for it in bounds)
    return x if (low is None or low <= stored.min) and (high is None or high >= stored.max) else None


@rule(ops.Reinterpret)
def cancel_reinterpret(node: Node[Op], graph: Rewriter) -> Value | None:
    x = node.inputs[0]
    is_needless = x.is_constant or x.element == node.output.element or graph.producer(x, ops.Reinterpret)
    return reinterpreted(graph, x, node.output.element) if is_needless else None


RULES = (type_dequantize, type_quantize, absorb_quantize, drop_idle_clamp, cancel_reinterpret)
