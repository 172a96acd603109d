"""Folds batch norm, constant scales and shifts, and zero padding into the convolution beside them."""

from __future__ import annotations

import math

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.record import replace
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._passes.rules import Decline, Replacement, Rewriter, if_shared, rule

_EXACT_ENOUGH = (np.dtype(np.float32), np.dtype(np.float64))  # Folded weights are rounded to this type.
_TOO_NARROW = Decline("folding needs float32 or float64 throughout, and would round these weights")


@rule(ops.BatchNormalization)
def fold_batch_norm(node: Node[ops.BatchNormalization], graph: Rewriter) -> Replacement:
    """With constant statistics it is `x * factor + shift`."""
    x, *statistics = node.inputs
    if x.element not in _EXACT_ENOUGH or any(v.quantization for v in (*statistics, node.output)):
        return _TOO_NARROW
    if not all(value.is_constant for value in statistics):
        return Decline("its scale, bias, mean and variance are not all constants")
    if x.rank > 1 and not isinstance(node.op.split_shape(x.shape)[1], int):
        return Decline("the number of channels is open")  # A Mul would broadcast them, and not check them.
    scale, bias, mean, variance = (value.array().astype(np.float64) for value in statistics)
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + node.op.epsilon)
        shift = bias - mean * factor
    conv = graph.producer(x, ops.Conv, ops.ConvTranspose)
    same_layout = conv and conv.op.channels_last == node.op.channels_last
    if conv and same_layout and not _obstacle(conv, graph) and np.isfinite(factor).all():
        return _with_affine(conv, factor, shift, graph)
    shape = (-1,) if node.op.channels_last else (-1, *[1] * (x.rank - 2))
    scaled = graph.add(ops.Mul(), x, Value.of(factor.reshape(shape), x.dtype))
    return graph.add(ops.Add(), scaled, Value.of(shift.reshape(shape), x.dtype))


@rule(ops.Add, ops.Sub, ops.Mul, ops.Div)
def fold_scale_or_shift(node: Node[Op], graph: Rewriter) -> Replacement:
    x, constant = node.inputs
    if x.is_constant and is_a(node, ops.Add, ops.Mul):
        x, constant = constant, x
    conv = graph.producer(x, ops.Conv, ops.ConvTranspose) if constant.is_constant else None
    if conv is None or not x.element == constant.element == node.output.element:
        return None
    if obstacle := _obstacle(conv, graph):
        return obstacle
    amounts = _per_channel(constant, conv)
    if amounts is None or not np.isfinite(amounts).all():
        return Decline("the constant is not one finite number for each channel")
    if is_a(node, ops.Add, ops.Sub):
        return _with_affine(conv, None, amounts if is_a(node, ops.Add) else -amounts, graph)
    if not amounts.all():  # Zero weights would lose the sign and the NaN of an infinite sum.
        return Decline("the constant has a zero in it")
    return _with_affine(conv, amounts if is_a(node, ops.Mul) else 1 / amounts, 0.0, graph)


@rule(ops.Conv)
def fold_zero_padding(node: Node[ops.Conv], graph: Rewriter) -> Replacement:
    op, pad = node.op, graph.producer(node.inputs[0], ops.Pad)
    if pad is None:
        return None
    x, fill = pad.inputs[0], pad.input(2)
    if op.auto_pad.startswith("SAME") or not all(value.is_constant for value in pad.present_inputs[1:]):
        return Decline("the padding, the Pad's or its own, is not given by constants")
    if pad.op.mode != "constant" or x.element != pad.output.element or (fill and not _is_zero(fill)):
        return Decline("the Pad before it does more than add zeros")
    batch, *spatial = pad.op.widths(*pad.inputs)
    channels = spatial.pop(-1 if op.channels_last else 0)
    added = [before for before, _ in spatial] + [after for _, after in spatial]
    if batch != (0, 0) or channels != (0, 0) or not all(0 <= amount < 2**16 for amount in added):
        return Decline("the Pad before it does not add 0 to 65,535 elements to the spatial axes alone")
    own = op.pads if op.pads and op.auto_pad == "NOTSET" else [0] * len(added)
    padded = replace(op, auto_pad="NOTSET", pads=tuple(a + b for a, b in zip(own, added, strict=True)))
    return graph.add(padded, x, *node.inputs[1:], element=node.output.element)


@rule(ops.Conv)
def spell_out_channel_scale(node: Node[ops.Conv], graph: Rewriter) -> Replacement:
    """Converters write a lone batch norm as a depthwise 1x1 Conv. As a Mul and an Add, it can be fused."""
    op, x, weights, bias = node.op, node.inputs[0], node.inputs[1], node.input(2)
    if not weights.is_constant or math.prod(weights.sizes) != op.group or op.group == 1:
        return None
    if any(op.pads) or math.prod(op.strides) != 1 or x.type.shape is None:
        return None
    if x.element not in _EXACT_ENOUGH or any(it.quantization for it in (*node.present_inputs, node.output)):
        return _TOO_NARROW
    _, channels, spatial = op.split_shape(x.shape)
    if not all(isinstance(size, int) and size for size in spatial):
        return Decline("a spatial axis may be empty, which a Conv refuses and a Mul does not")
    if channels != op.group or (bias and not bias.is_constant):
        return Decline("the number of channels is open, or the bias is not a constant")
    shape = (-1,) if op.channels_last else (-1, *[1] * (x.rank - 2))
    scaled = graph.add(ops.Mul(), x, Value.of(weights.array().reshape(shape)))
    return graph.add(ops.Add(), scaled, Value.of(bias.array().reshape(shape))) if bias else scaled


RULES = (spell_out_channel_scale, fold_batch_norm, fold_scale_or_shift, fold_zero_padding)


def _obstacle(conv: Node[ops.Convolution], graph: Rewriter) -> Decline | None:
    """Why nothing can be folded into `conv`'s weights, if that is so."""
    if conv.output.element not in _EXACT_ENOUGH or any(it.quantization for it in conv.present_inputs):
        return _TOO_NARROW
    if not all(it.is_constant for it in conv.present_inputs[1:]):
        return Decline("the convolution's weights or its bias are not constants")
    return if_shared(graph, conv.output)


def _per_channel(constant: Value, conv: Node[ops.Convolution]) -> Array | None:
    """The constant as one number for each of the convolution's channels, if that is all it is."""
    rank = conv.output.rank
    if constant.rank > rank:
        return None
    batch, channels, spatial = conv.op.split_shape((1,) * (rank - constant.rank) + constant.sizes)
    count = conv.output.sizes[-1 if conv.op.channels_last else 1]
    if batch != 1 or any(size != 1 for size in spatial) or channels not in (1, count):
        return None
    return np.broadcast_to(constant.array().reshape(-1).astype(np.float64), count)


def _with_affine(
    conv: Node[ops.Convolution], factor: Array | None, shift: Array | float, graph: Rewriter
) -> Value:
    """The convolution whose result is `conv`'s times `factor`, plus `shift`."""
    op, x, weights, bias = conv.op, conv.inputs[0], conv.inputs[1], conv.input(2)
    if factor is not None:
        weights = _scaled_weights(weights, factor.astype(weights.dtype), op)
    with np.errstate(all="ignore"):
        total = (bias.array() * (1 if factor is None else factor) if bias else 0.0) + shift
        bias = Value.of(total, x.dtype) if np.ndim(total) else None
    return graph.add(op, x, weights, bias, name=conv.name)


def _scaled_weights(weights: Value, factor: Array, op: ops.Convolution) -> Value:
    sizes, ones = weights.sizes, [1] * (weights.rank - 2)
    if is_a(op, ops.ConvTranspose):
        factors = np.repeat(factor.reshape(op.group, sizes[1], *ones), sizes[0] // op.group, axis=0)
    else:
        factors = factor.reshape(sizes[0], 1, *ones)
    return Value.derived(weights.type, np.errstate(all="ignore")(lambda array: array * factors), [weights])


def _is_zero(value: Value) -> bool:
    return not (value.array() != (value.quantization.zero_point if value.quantization else 0)).any()
