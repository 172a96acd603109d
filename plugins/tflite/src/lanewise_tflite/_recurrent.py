"""Recurrent layers, whose state is in variable tensors. Their rarer quantised forms compute in floats."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._integer_recurrent import (
    integer_lstm_over,
    integer_svdf,
    is_integer_lstm,
    is_integer_svdf,
)
from lanewise_tflite._lstm import LstmOptions, lstm_over, real_parameter, update_state
from lanewise_tflite._site import NO_ACTIVATION, RELU, RELU6, RELU_N1_TO_1, TANH, Converter, Site

_Layer: TypeAlias = Callable[[Site, Value, Sequence[Value | None]], Value]
"""From `(steps, batch, features)` to the same. It also takes each gate's weights for auxiliary features."""

# Each fused activation, as ONNX's function and the bound on its input.
_RNN_ACTIVATIONS = {
    NO_ACTIVATION: ("Affine", None),
    RELU: ("Relu", None),
    RELU_N1_TO_1: ("Affine", 1.0),
    RELU6: ("Relu", 6.0),
    TANH: ("Tanh", None),
}


def _rnn_over(activation: int, site: Site, x: Value, auxiliary: Sequence[Value | None]) -> Value:
    if activation not in _RNN_ACTIVATIONS:
        raise UnsupportedError(f"the fused activation {activation} is not supported")
    function, clip = _RNN_ACTIVATIONS[activation]
    x = site.real(x)
    weights, recurrent, bias, state = (real_parameter(site, at) for at in range(1, 5))
    if any(auxiliary):
        weights = site.add(ops.Concat(axis=1), weights, *auxiliary)
    biases = site.add(ops.Pad(), bias, site.vector([0, site.size(1, 0)]))
    w, r, b, h = (
        site.add(ops.Unsqueeze(), it, site.vector([0])) for it in (weights, recurrent, biases, state)
    )
    y, hidden = site.add_all(ops.RNN(activations=(function,), clip=clip), x, w, r, b, None, h)
    update_state(site, 4, hidden)
    return site.add(ops.Squeeze(), y, site.vector([1]))


def _rnn(site: Site) -> Value:
    return _one_step(site, partial(_rnn_over, site.options(_options.Rnn).activation))


def _lstm_over(options: LstmOptions, site: Site, x: Value, auxiliary: Sequence[Value | None]) -> Value:
    if is_integer_lstm(site):
        return integer_lstm_over(options, site, x)
    return lstm_over(options, site, site.real(x), auxiliary)


def _lstm(site: Site) -> Value:
    options = site.options(_options.Lstm)
    if options.kernel_type:
        raise UnsupportedError("the basic kernel is not supported")
    return _one_step(site, partial(_lstm_over, options))


def _one_step(site: Site, layer: _Layer) -> Value:
    first = site.vector([0])
    return site.add(ops.Squeeze(), layer(site, site.add(ops.Unsqueeze(), site[0], first), ()), first)


def _sequence_rnn(site: Site) -> Value:
    options = site.options(_options.SequenceRnn)
    return _forwards(site, partial(_rnn_over, options.activation), options.time_major)


def _sequence_lstm(site: Site) -> Value:
    options = site.options(_options.SequenceLstm)
    if options.diagonal_recurrent_tensors:
        raise UnsupportedError("diagonal recurrent weights are not supported")
    return _forwards(site, partial(_lstm_over, options), options.time_major)


def _forwards(site: Site, layer: _Layer, time_major: bool) -> Value:
    x = _swap_unless(site, time_major, site[0])
    return _swap_unless(site, time_major, layer(site, x, ()))


def _swap_unless(site: Site, time_major: bool, x: Value) -> Value:
    return x if time_major else site.transpose(x, (1, 0, 2))


def _bidirectional_rnn(site: Site) -> Sequence[Value]:
    options = site.options(_options.BidirectionalRnn)
    directions = (range(1, 5), [10]), (range(5, 9), [11])
    return _both_ways(site, partial(_rnn_over, options.activation), options, directions, auxiliary_at=9)


def _bidirectional_lstm(site: Site) -> Sequence[Value]:
    options = site.options(_options.BidirectionalLstm)
    directions = ([*range(1, 18), 35, 36], range(40, 44)), ([*range(18, 35), 37, 38], range(44, 48))
    return _both_ways(site, partial(lstm_over, options), options, directions, auxiliary_at=39)


def _both_ways(
    site: Site,
    layer: _Layer,
    options: _options.BidirectionalRnn | _options.BidirectionalLstm,
    directions: Sequence[tuple[Sequence[int], Sequence[int]]],
    auxiliary_at: int,
) -> Sequence[Value]:
    """Each direction has the positions of the one-way operator's inputs, and of its auxiliary weights.

    With such weights, the auxiliary input is more features. Without, it is what the backward layer reads.
    """
    results, auxiliary = [], site.optional(auxiliary_at)
    for is_backward, (positions, weight_positions) in enumerate(directions):
        weights = [
            real_parameter(site, at) if auxiliary and site.optional(at) else None for at in weight_positions
        ]
        x = site[0]
        if any(weights):
            x = site.add(ops.Concat(axis=2), x, auxiliary)
        elif auxiliary and is_backward:
            x = auxiliary
        inputs = tuple(site.operator.inputs[at] for at in (0, *positions))
        one_way = replace(site, operator=site.operator._replace(inputs=inputs))
        x = _swap_unless(site, options.time_major, x)
        if is_backward:
            y = site.reverse(layer(one_way, site.reverse(x, [0]), weights), [0])
        else:
            y = layer(one_way, x, weights)
        results.append(_swap_unless(site, options.time_major, y))
    return [site.add(ops.Concat(axis=2), *results)] if options.merge_outputs else results


def _svdf(site: Site) -> Value:
    """Each filter projects the input to one number, and weighs the last few of those."""
    options, filters, steps = site.options(_options.Svdf), site.size(2, 0), site.size(2, 1)
    if is_integer_svdf(site):
        return integer_svdf(site, options.rank)
    x, feature_weights, time_weights, state = (real_parameter(site, at) for at in (0, 1, 2, 4))
    newest = site.reshape(site.add(ops.Gemm(trans_b=True), x, feature_weights), [-1, filters, 1])
    older = site.slice(site.reshape(state, [-1, filters, steps]), 2, 1, steps)
    history = site.add(ops.Concat(axis=2), older, newest)
    update_state(site, 4, history)
    weighed = site.add(ops.Mul(), history, time_weights)
    by_unit = site.reshape(weighed, [-1, filters // options.rank, options.rank * steps])
    y = site.add(ops.ReduceSum(keepdims=False), by_unit, site.vector([2]))
    if site.optional(3):
        y = site.add(ops.Add(), y, real_parameter(site, 3))
    return y if np.issubdtype(site[0].dtype, np.integer) else site.activate(y, options.activation)


CONVERTERS: dict[str, Converter] = {
    "BIDIRECTIONAL_SEQUENCE_LSTM": _bidirectional_lstm,
    "BIDIRECTIONAL_SEQUENCE_RNN": _bidirectional_rnn,
    "LSTM": _lstm,
    "RNN": _rnn,
    "SVDF": _svdf,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _sequence_lstm,
    "UNIDIRECTIONAL_SEQUENCE_RNN": _sequence_rnn,
}
