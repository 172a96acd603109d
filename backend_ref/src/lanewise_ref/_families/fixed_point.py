"""TFLite's fixed-point layers. They compute in int64, but a sum with a bias wraps at 32 bits."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements


def _saturated(x: Array, bits: int) -> Array:
    return np.asarray(np.clip(x, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1))


def _times(x: Array, ratio: float) -> Array:
    return ops.FixedPoint.of(ratio).times(x.astype(np.int32))


def _gate_totals(op: ops.IntegerLSTM, from_x: Array, from_h: Array) -> Iterator[Array]:
    by_gate = np.split(from_x, op.gates, axis=1), np.split(from_h, op.gates, axis=1)
    for x, h, input_ratio, state_ratio in zip(*by_gate, op.input_ratios, op.state_ratios, strict=True):
        yield _saturated(_saturated(_times(x, input_ratio), 16) + _times(h, state_ratio), 16)


@implements(ops.IntegerLSTM)
def lstm(op: ops.IntegerLSTM, *operands: Array) -> Iterator[Array]:
    sums, r, bias, h, c, sigmoid, tanh, cell_tanh = (it.astype(np.int64) for it in operands)
    shifted_right = ops.FixedPoint.shifted_right
    y = np.empty((len(sums), *h.shape), np.int8)
    for step, from_x in enumerate(sums):
        *own_input, forget, cell, output = _gate_totals(op, from_x + bias, (h - op.state_zero_point) @ r.T)
        keep = sigmoid[forget]
        admit = sigmoid[own_input[0]] if own_input else 2**15 - 1 - keep
        update = shifted_right(admit * tanh[cell], 30 - op.cell_fraction_bits)
        c = _saturated(shifted_right(keep * c, 15) + update, 16)
        if op.cell_clip:
            c = np.clip(c, -op.cell_clip, op.cell_clip)
        h = _saturated(_times(sigmoid[output] * cell_tanh[c], op.output_ratio) + op.output_zero_point, 8)
        y[step] = h
    yield from (y, h, c)


@implements(ops.IntegerSVDF)
def svdf(
    op: ops.IntegerSVDF, sums: Array, time_weights: Array, state: Array, bias: Array | None = None
) -> Iterator[Array]:
    batch, (filters, memory) = len(sums), time_weights.shape
    newest = _saturated(_times(sums, op.state_ratio), 16)
    history = np.concatenate([state.reshape(batch, filters, memory)[..., 1:], newest[..., None]], axis=2)
    totals = (history * time_weights).reshape(batch, filters // op.rank, op.rank * memory).sum(axis=2)
    if bias is not None:
        totals += bias
    yield _saturated(_times(totals, op.output_ratio) + op.output_zero_point, 8)
    yield history.reshape(state.shape)


def _interpolated(table: Array, x: Array) -> Array:
    entry, offset = np.divmod(_saturated(x, 16) + 2**15, 128)
    return np.asarray(table[entry] + (((table[entry + 1] - table[entry]) * offset + 64) >> 7))


@implements(ops.IntegerSoftmax)
def softmax(op: ops.IntegerSoftmax, *operands: Array) -> Array:
    x, exp, reciprocal = (it.astype(np.int64) for it in operands)
    below_largest = x - x.max(axis=-1, keepdims=True, initial=-(2**15))
    exps = _interpolated(exp, _times(below_largest, op.input_ratio) + 2**15 - 1)
    sums = np.maximum(exps.sum(axis=-1, keepdims=True), 1)
    power = 2.0 ** (np.frexp(sums)[1] - 1)  # The largest power of two within each sum.
    fractions = np.floor((sums / power - 1) * 2**16 + 0.5).astype(np.int64)
    shares = np.floor(exps * _interpolated(reciprocal, fractions - 2**15) / power + 0.5)
    return np.asarray(np.clip(shares, 0, 2**15 - 1))
