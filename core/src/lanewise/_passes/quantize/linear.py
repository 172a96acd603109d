"""ONNX's QuantizeLinear and DequantizeLinear become types, and the operators between them quantised."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise import _operators as operators
from lanewise._ir.graph import Node
from lanewise._ir.types import Quantized
from lanewise._ir.value import Value
from lanewise._operators.checks import FLOAT32
from lanewise._passes.quantize import gemm
from lanewise._passes.quantize.operands import described_type, has_one_scale, reinterpreted, undequantized
from lanewise._passes.rules import Rewriter, rule

# Operators that are worth running on bytes, with how many of their first inputs are data.
_DATA_INPUTS = {
    "Add": 2, "Sub": 2, "Mul": 2, "AveragePool": 1, "GlobalAveragePool": 1, "ReduceMean": 1, "Resize": 1,
    "Softmax": 1, "Concat": None,
}  # fmt: skip


@rule("DequantizeLinear")
def type_dequantize(node: Node[Any], graph: Rewriter) -> Value | None:
    x = node.inputs[0]
    element = described_type(x, node.inputs[1], node.input(2), node.op.axis)
    if element is None or node.op.block_size or node.output.element != FLOAT32:
        return None
    return graph.add(operators.Dequantize(), reinterpreted(graph, x, element))


@rule("QuantizeLinear")
def type_quantize(node: Node[Any], graph: Rewriter) -> Value | None:
    x, op = node.inputs[0], node.op
    element = described_type(node.output, node.inputs[1], node.input(2), None)
    if element is None or x.element != FLOAT32 or (op.precision is not None and op.precision != FLOAT32):
        return None
    stored = _absorbed(graph, x, element) or graph.add(operators.Quantize(), x, element=element)
    return reinterpreted(graph, stored, element.storage)


@rule("Quantize")
def absorb_quantize(node: Node[Any], graph: Rewriter) -> Value | None:
    element = node.output.quantization
    return _absorbed(graph, node.inputs[0], element) if element and element.axis is None else None


def _absorbed(graph: Rewriter, x: Value, element: Quantized) -> Value | None:
    """`x` as `element`, with no float tensor on the way, if its producer allows."""
    clamps = []
    while (node := graph.sole_producer(x)) and _is_clamp(node) and not x.quantization:
        clamps.append(node)
        x = node.inputs[0]
    result = _made_as(graph, x, element)
    # Quantising keeps the order of numbers, so it may as well come before the clamps.
    for clamp in reversed(clamps):
        result = result and graph.add(clamp.op, result, *clamp.inputs[1:], element=element, name=clamp.name)
    return result


def _made_as(graph: Rewriter, x: Value, element: Quantized) -> Value | None:
    source = undequantized(graph, x)
    if source is not None and source.element == element:
        return source
    if source is not x:
        return graph.add(operators.Quantize(), source, element=element)
    node = graph.sole_producer(x)
    if node is None or x.quantization:
        return None
    op = node.op
    if op.full_name in gemm.NAMES:
        return gemm.with_result(graph, node, element) if gemm.has_quantized_factors(node) else None
    if op.full_name in _DATA_INPUTS:
        data = [undequantized(graph, value) for value in node.inputs[: _DATA_INPUTS[op.full_name]]]
        if all(map(has_one_scale, data)):
            return graph.add(op, *data, *node.inputs[len(data) :], element=element, name=node.name)
    return None


def _is_clamp(node: Node[Any]) -> bool:
    return node.op.full_name in ("Relu", "Clip") and all(v.is_constant for v in node.inputs[1:] if v)


@rule("Relu", "Clip")
def drop_idle_clamp(node: Node[Any], graph: Rewriter) -> Value | None:
    """Converters choose a type whose range is the activation's, which leaves the clamp nothing to do."""
    x: Value = node.inputs[0]
    element = x.quantization
    if element is None or not has_one_scale(x) or element != node.output.element or not _is_clamp(node):
        return None
    bounds = [Value.of(0, FLOAT32), None] if node.op.full_name == "Relu" else [node.input(1), node.input(2)]
    if any(bound and bound.quantization for bound in bounds):
        return None
    low, high = (
        np.rint(bound.array() / np.array(element.scale, np.float32)) + element.zero_point
        if bound
        else endless
        for bound, endless in zip(bounds, (-np.inf, np.inf), strict=True)
    )
    return x if low <= np.iinfo(x.dtype).min and high >= np.iinfo(x.dtype).max else None


@rule("Reinterpret")
def cancel_reinterpret(node: Node[Any], graph: Rewriter) -> Value | None:
    x = node.inputs[0]
    is_needless = x.is_constant or x.element == node.output.element or graph.producer(x, "Reinterpret")
    return reinterpreted(graph, x, node.output.element) if is_needless else None


RULES = (type_dequantize, type_quantize, absorb_quantize, drop_idle_clamp, cancel_reinterpret)
