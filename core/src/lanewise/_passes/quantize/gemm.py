"""Convolutions and matrix products of quantised factors, and the int32 bias that their sums start from."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise import _operators as operators
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.types import Array, Quantized
from lanewise._ir.value import Value
from lanewise._passes.quantize.operands import described_type, has_one_scale, reinterpreted, undequantized
from lanewise._passes.rules import Rewriter, rule

NAMES = ("Conv", "ConvTranspose", "Gemm", "MatMul")

_MOST_SUM = 2**31 - 1
# Rounding a real bias to a whole sum moves a result by up to half of this many steps.
_COARSEST_MULTIPLIER = 1 / 4


def has_quantized_factors(node: Node[Any]) -> bool:
    """Whether the node's sums are of integers, with one scale for each output channel."""
    return _are_quantized(node.op, node.inputs[0], node.inputs[1])


def _are_quantized(op: Any, x: Value | None, w: Value | None) -> bool:
    if not has_one_scale(x) or w is None or w.quantization is None:
        return False
    if op.full_name == "Gemm" and (op.alpha, op.beta) != (1, 1):
        return False
    return w.quantization.axis is None or w.quantization.axis == _channel_axis(op, w)


def _channel_axis(op: Any, w: Value) -> int | None:
    if op.full_name == "Conv" or (op.full_name == "Gemm" and op.trans_b):
        return 0
    if op.full_name == "ConvTranspose":
        return 1 if op.group == 1 else None
    return w.rank - 1 if w.rank > 1 else None


@rule("QLinearConv", "QLinearMatMul")
def type_qlinear(node: Node[Any], graph: Rewriter) -> Value | None:
    from lanewise._operators.integer import recast

    is_conv = node.op.full_name == "QLinearConv"
    op: Op = recast(node.op, operators.Conv) if is_conv else operators.MatMul()
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero = node.inputs[:8]
    x_type = described_type(x, x_scale, x_zero, None)
    w_type = described_type(w, w_scale, w_zero, _channel_axis(op, w))
    y_type = described_type(node.output, y_scale, y_zero, None)
    if x_type is None or w_type is None or y_type is None:
        return None
    scales, bias = _sum_scales(x_type, w_type), node.input(8)
    if not scales.all():
        return None
    bias = bias and reinterpreted(graph, bias, Quantized.of(np.int32, scales, 0, 0))
    y = graph.add(op, reinterpreted(graph, x, x_type), reinterpreted(graph, w, w_type), bias, element=y_type)
    return reinterpreted(graph, y, y_type.storage)


@rule(*NAMES)
def absorb_dequantize(node: Node[Any], graph: Rewriter) -> Value | None:
    inputs = [undequantized(graph, value) for value in node.inputs]
    if inputs[:2] == list(node.inputs[:2]) or not _are_quantized(node.op, inputs[0], inputs[1]):
        return None
    if any(value and value.dtype.itemsize > 1 for value in inputs[:2]):  # Floats are the faster way.
        return None
    return graph.add(node.op, *inputs, element=node.output.element)


@rule(*NAMES)
def dequantize_lone_weights(node: Node[Any], graph: Rewriter) -> Value | None:
    """Quantised weights under float data become float constants."""
    if node.inputs[0].quantization or not any(v.quantization and v.is_constant for v in node.present_inputs):
        return None
    inputs = [graph.add(operators.Dequantize(), v) if v and v.quantization else v for v in node.inputs]
    return graph.add(node.op, *inputs, element=node.output.element)


@rule(*NAMES)
def settle_bias(node: Node[Any], graph: Rewriter) -> Value | None:
    """Leave a constant bias as int32 in the sums' own scale, or else as floats under a float result."""
    bias, element = node.input(2), node.output.quantization
    if bias is None or not bias.is_constant or not has_quantized_factors(node):
        return None
    if element is None and bias.quantization is None:
        return None
    integers = _integer_bias(node, element)
    if integers is bias:
        return None
    if integers is not None:
        return graph.add(node.op, *node.inputs[:2], integers, element=node.output.element)
    real = graph.add(node.op, *node.inputs[:2], Value.of(_real(bias), np.float32))
    return graph.add(operators.Quantize(), real, element=element) if element else real


def with_result(graph: Rewriter, node: Node[Any], element: Quantized) -> Value | None:
    """The product `node` with a quantised result, if its bias allows."""
    bias = node.input(2)
    if bias is not None:
        bias = _integer_bias(node, element) if bias.is_constant else None
        if bias is None:
            return None
    return graph.add(node.op, *node.inputs[:2], bias, element=element, name=node.name)


def _sum_scales(x: Quantized, w: Quantized) -> Array:
    return np.asarray(np.array(x.scale, np.float32) * np.array(w.scale, np.float32))


def _real(bias: Value) -> Array:
    element = bias.quantization
    if element is None:
        return bias.array().astype(np.float64)
    along = () if element.axis is None else (-1,) + (1,) * (bias.rank - element.axis - 1)
    return np.asarray(
        (bias.array() - np.reshape(element.zero_point, along)) * np.reshape(element.scale, along)
    )


def _integer_bias(node: Node[Any], result: Quantized | None) -> Value | None:
    """The bias as a vector of whole sums that cannot overflow: itself if it is one, None if it cannot be."""
    x, w, bias = node.inputs
    scales, own = _sum_scales(x.quantization, w.quantization), bias.quantization
    channels = node.output.shape[1 if getattr(node.op, "channels_last", True) is False else -1]
    if bias.shape not in ((channels,), (1, channels)) or not scales.all():
        return None
    is_scaled = own is not None and bias.dtype.kind == "i" and not np.any(own.zero_point)
    if is_scaled and np.allclose(own.scale, scales, rtol=1e-5, atol=0):
        sums = bias.array().ravel().astype(np.int64)
        if x.dtype.itemsize > 1:  # The sums of 16-bit data are not held in 32 bits.
            return bias  # type: ignore[no-any-return]
    elif result is not None and scales.max() <= _COARSEST_MULTIPLIER * np.min(result.scale):
        sums = np.rint(_real(bias).ravel() / scales)
    else:
        return None
    largest = np.abs(sums).max(initial=0)
    if not largest <= _MOST_SUM + 1:
        return None
    if largest > _MOST_SUM // 2 and w.is_constant and node.op.full_name != "ConvTranspose":
        # Quantisers give a dead channel the largest bias that fits. Leave room for its products.
        axis = _channel_axis(node.op, w) or 0
        weights = np.moveaxis(w.array(), axis, 0).reshape(len(sums), -1)
        huge = np.flatnonzero(np.abs(sums) > _MOST_SUM // 2)
        zero_points = np.broadcast_to(w.quantization.zero_point, len(sums))[huge, None]
        room = _MOST_SUM - 255 * np.abs(weights[huge] - zero_points).sum(axis=1)
        sums[huge] = np.clip(sums[huge], -room, room)
    if bias.dtype == np.int32 and np.array_equal(sums, bias.array()):
        return bias  # type: ignore[no-any-return]
    return Value.of(sums, Quantized.of(np.int32, scales, 0, 0))


RULES = (type_qlinear, absorb_dequantize, dequantize_lone_weights, settle_bias)
