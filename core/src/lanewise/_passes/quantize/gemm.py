"""GEMMs, convolutions among them, of quantised factors, and the int32 bias that their sums start from."""

from __future__ import annotations

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op, Spatial
from lanewise._ir.types import Array, Quantized
from lanewise._ir.value import Value
from lanewise._operators.integer import recast
from lanewise._passes.quantize import operands
from lanewise._passes.quantize.operands import described_type, has_one_scale, reinterpreted, undequantized
from lanewise._passes.rules import Decline, Replacement, Rewriter, rule

OPERATORS = (ops.Conv, ops.ConvTranspose, ops.Gemm, ops.MatMul)

_MAX_SUM = 2**31 - 1
# Rounding a real bias to a whole sum moves a result by up to half of this many steps.
_MAX_MULTIPLIER = 1 / 4
_NO_INTEGER_SUMS = Decline(
    "integer sums need data with one scale, weights with one or one for each output, and no alpha or beta"
)


def has_quantized_factors(node: Node[Op]) -> bool:
    """Whether the node's sums are of integers, with one scale for each output channel."""
    return _are_quantized(node.op, node.inputs[0], node.inputs[1])


def _are_quantized(op: Op, x: Value | None, w: Value | None) -> bool:
    if not has_one_scale(x) or w is None or w.quantization is None:
        return False
    if is_a(op, ops.Gemm) and (op.alpha, op.beta) != (1, 1):
        return False
    return w.quantization.axis is None or w.quantization.axis == _channel_axis(op, w)


def _channel_axis(op: Op, w: Value) -> int | None:
    """The axis of the weights along which the output channels lie, if there is one."""
    if is_a(op, ops.Conv) or (is_a(op, ops.Gemm) and op.trans_b):
        return 0
    if is_a(op, ops.ConvTranspose):
        return 1 if op.group == 1 else None
    return w.rank - 1 if w.rank > 1 else None


def output_channel_axis(op: Op) -> int:
    return 1 if is_a(op, Spatial) and not op.channels_last else -1


@rule(ops.QLinearConv, ops.QLinearMatMul)
def type_qlinear(node: Node[Op], graph: Rewriter) -> Replacement:
    op = recast(node.op, ops.Conv) if is_a(node, ops.QLinearConv) else ops.MatMul()
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero = node.inputs[:8]
    x_type = described_type(x, x_scale, x_zero, None)
    w_type = described_type(w, w_scale, w_zero, _channel_axis(op, w))
    y_type = described_type(node.output, y_scale, y_zero, None)
    if isinstance(x_type, Decline) or isinstance(w_type, Decline) or isinstance(y_type, Decline):
        return next(it for it in (x_type, w_type, y_type) if isinstance(it, Decline))
    scales, bias = _sum_scales(x_type, w_type), node.input(8)
    if not scales.all():
        return Decline("the scale of its sums is too small for float32")
    bias = bias and reinterpreted(graph, bias, Quantized.of(np.int32, scales, 0, 0))
    y = graph.add(op, reinterpreted(graph, x, x_type), reinterpreted(graph, w, w_type), bias, element=y_type)
    return reinterpreted(graph, y, y_type.storage)


@rule(*OPERATORS)
def absorb_dequantize(node: Node[Op], graph: Rewriter) -> Replacement:
    inputs = [undequantized(graph, value) for value in node.inputs]
    if inputs[:2] == list(node.inputs[:2]):
        return None
    if not _are_quantized(node.op, inputs[0], inputs[1]):
        return _NO_INTEGER_SUMS
    if any(value and value.dtype.itemsize > 1 for value in inputs[:2]):
        return Decline("integers of more than 8 bits multiply faster as floats")
    return graph.add(node.op, *inputs, element=node.output.element)


@rule(*OPERATORS)
def dequantize_lone_weights(node: Node[Op], graph: Rewriter) -> Value | None:
    """Quantised weights under float data get a Dequantize, which `weights.py` takes in or folding removes."""
    if node.inputs[0].quantization or not any(v.quantization and v.is_constant for v in node.present_inputs):
        return None
    return graph.add(node.op, *operands.float_inputs(graph, node), element=node.output.element)


@rule(*OPERATORS)
def settle_bias(node: Node[Op], graph: Rewriter) -> Value | None:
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
    return graph.add(ops.Quantize(), real, element=element) if element else real


def with_result(graph: Rewriter, node: Node[Op], element: Quantized) -> Value | Decline:
    """The GEMM `node` with a quantised result, if its bias allows."""
    bias = node.input(2)
    if bias is not None:
        bias = _integer_bias(node, element) if bias.is_constant else None
        if bias is None:
            return Decline(f"the bias of {node.op.name} is not a constant that fits its int32 sums")
    return graph.add(node.op, *node.inputs[:2], bias, element=element, name=node.name)


def _sum_scales(x: Quantized, w: Quantized) -> Array:
    return np.asarray(np.array(x.scale, np.float32) * np.array(w.scale, np.float32))


def _real(bias: Value) -> Array:
    element = bias.quantization
    if element is None:
        return bias.array().astype(np.float64)
    along = () if element.axis is None else (-1,) + (1,) * (bias.rank - element.axis - 1)
    steps = bias.array() - np.reshape(element.zero_point, along)
    return np.asarray(steps * np.reshape(element.scale, along))


def _integer_bias(node: Node[Op], result: Quantized | None) -> Value | None:
    """The bias as a vector of whole sums that cannot overflow: itself if it is one, None if it cannot be."""
    x, w = node.inputs[:2]
    bias: Value = node.inputs[2]
    scales, own = _sum_scales(x.quantization, w.quantization), bias.quantization
    channels = node.output.shape[output_channel_axis(node.op)]
    if bias.shape not in ((channels,), (1, channels)) or not scales.all():
        return None
    is_centred = own is not None and bias.dtype.kind == "i" and not np.count_nonzero(own.zero_point)
    if own and is_centred and (np.abs(own.scale - scales) <= 1e-5 * scales).all():
        sums = bias.array().ravel().astype(np.int64)
        if x.dtype.itemsize > 1:  # The sums of 16-bit data are not held in 32 bits.
            return bias
    elif result is not None and scales.max() <= _MAX_MULTIPLIER * np.min(result.scale):
        sums = np.rint(_real(bias).ravel() / scales)
    else:
        return None
    largest = np.abs(sums).max(initial=0)
    if not largest <= _MAX_SUM + 1:
        return None
    if largest > _MAX_SUM // 2 and w.is_constant and not is_a(node, ops.ConvTranspose):
        # Quantisers give a dead channel the largest bias that fits. Leave room for its products.
        axis = _channel_axis(node.op, w) or 0
        weights = np.moveaxis(w.array(), axis, 0).reshape(len(sums), -1)
        huge = np.flatnonzero(np.abs(sums) > _MAX_SUM // 2)
        zero_points = np.broadcast_to(w.quantization.zero_point, len(sums))[huge, None]
        room = _MAX_SUM - 255 * np.abs(weights[huge] - zero_points).sum(axis=1)
        sums[huge] = np.clip(sums[huge], -room, room)
    if bias.dtype == np.int32 and np.array_equal(sums, bias.array()):
        return bias
    return Value.of(sums, Quantized.of(np.int32, scales, 0, 0))


RULES = (type_qlinear, absorb_dequantize, dequantize_lone_weights, settle_bias)
