"""Recurrent layers and their state, against LiteRT."""

import numpy as np
import pytest
from tflite_models import (
    RELU,
    RELU6,
    RELU_N1_TO_1,
    TANH,
    Net,
    assert_streams_agree,
    floats,
    invoke,
    options,
)

from lanewise_tflite import Interpreter

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")

BATCH, STEPS, FEATURES, CELLS = 2, 5, 3, 4


def lstm_inputs(net, x, variant=""):
    return [net.input(x), *lstm_parameters(net, variant)]


def lstm_parameters(net, variant):
    width = 3 if variant == "projection" else CELLS

    def by_gate(*shape, seed):
        return [
            None if (variant, gate) == ("coupled", 0) else floats(*shape, seed=seed + gate)
            for gate in range(4)
        ]

    return [
        *by_gate(CELLS, FEATURES, seed=20),
        *by_gate(CELLS, width, seed=30),
        *(by_gate(CELLS, seed=10)[:3] if variant == "peepholes" else [None] * 3),
        *by_gate(CELLS, seed=40),
        *((floats(width, CELLS), floats(width)) if variant == "projection" else (None, None)),
        *(net.tensor(np.float32, (BATCH, size), isVariable=True) for size in (width, CELLS)),
        *(by_gate(CELLS, seed=50) if variant == "normalized" else [None] * 4),
    ]


@pytest.mark.parametrize("variant", ["plain", "coupled", "peepholes", "projection", "normalized"])
@pytest.mark.parametrize("time_major", [False, True])
def test_sequence_lstm(variant, time_major):
    net = Net()
    x = floats(STEPS, BATCH, FEATURES) if time_major else floats(BATCH, STEPS, FEATURES)
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, timeMajor=time_major)
    table.cellClip, table.projClip = 0.8, 0.9
    assert_streams_agree(
        net.returns(net.op("UNIDIRECTIONAL_SEQUENCE_LSTM", lstm_inputs(net, x, variant), table))
    )


@pytest.mark.parametrize("activation", [TANH, RELU])
def test_lstm_cell(activation):
    net = Net()
    table = options("LSTM", fusedActivationFunction=activation)
    assert_streams_agree(net.returns(net.op("LSTM", lstm_inputs(net, floats(BATCH, FEATURES)), table)))


def test_the_interpreters_variables_can_be_read_written_and_reset():
    net = Net()
    content = net.returns(net.op("LSTM", lstm_inputs(net, floats(BATCH, FEATURES)), options("LSTM"))).save()
    interpreter, x = Interpreter(model_content=content), [floats(BATCH, FEATURES)]
    shapes = {it["index"]: tuple(it["shape"]) for it in interpreter.get_tensor_details()}
    variables = [index for index, shape in shapes.items() if shape == (BATCH, CELLS)][:2]
    first = [invoke(interpreter, x)[0] for _ in range(4)]
    saved = [interpreter.get_tensor(index) for index in variables]
    fifth = invoke(interpreter, x)[0]
    for index, array in zip(variables, saved, strict=True):
        interpreter.set_tensor(index, array)
    assert not np.array_equal(fifth, first[3])
    np.testing.assert_array_equal(invoke(interpreter, x)[0], fifth)
    interpreter.reset_all_variables()
    np.testing.assert_array_equal([invoke(interpreter, x)[0] for _ in range(4)], first)


def test_svdf():
    net = Net()
    state = net.tensor(np.float32, (BATCH, 6 * STEPS), isVariable=True)
    inputs = [net.input(floats(BATCH, FEATURES)), floats(6, FEATURES), floats(6, STEPS), floats(3), state]
    table = options("SVDF", rank=2, fusedActivationFunction=RELU)
    assert_streams_agree(net.returns(net.op("SVDF", inputs, table)), runs=7)


def sequence(time_major):
    return floats(STEPS, BATCH, FEATURES) if time_major else floats(BATCH, STEPS, FEATURES)


def rnn_parameters(net, seed=0):
    weights = [
        2 * floats(CELLS, FEATURES, seed=seed),
        floats(CELLS, CELLS, seed=seed),
        floats(CELLS, seed=seed),
    ]
    return [*weights, net.tensor(np.float32, (BATCH, CELLS), isVariable=True)]


@pytest.mark.parametrize("activation", [0, RELU, RELU_N1_TO_1, RELU6, TANH])
def test_rnn_cell(activation):
    net, table = Net(), options("RNN", fusedActivationFunction=activation)
    assert_streams_agree(
        net.returns(net.op("RNN", [net.input(floats(BATCH, FEATURES)), *rnn_parameters(net)], table))
    )


@pytest.mark.parametrize("time_major", [False, True])
def test_sequence_rnn(time_major):
    net, table = Net(), options("SequenceRNN", fusedActivationFunction=TANH, timeMajor=time_major)
    inputs = [net.input(sequence(time_major)), *rnn_parameters(net)]
    assert_streams_agree(net.returns(net.op("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, table)))


def auxiliary_inputs(net, kind, time_major, gates):
    if kind == "weighted":
        return [
            net.input(sequence(time_major)[::-1].copy()),
            *(floats(CELLS, FEATURES, seed=seed) for seed in range(2 * gates)),
        ]
    return [net.input(sequence(time_major)) if kind == "backward" else None, *[None] * (2 * gates)]


# LiteRT gives no steady answer for merged outputs with the batch first, so that is left out.
BOTH_WAYS = pytest.mark.parametrize(
    ("auxiliary", "time_major", "merged"),
    [(None, False, False), (None, True, True), ("weighted", True, True), ("backward", False, False)],
)


@BOTH_WAYS
def test_bidirectional_rnn(auxiliary, time_major, merged):
    net = Net()
    table = options(
        "BidirectionalSequenceRNN", fusedActivationFunction=TANH, timeMajor=time_major, mergeOutputs=merged
    )
    inputs = [net.input(sequence(time_major)), *rnn_parameters(net), *rnn_parameters(net, seed=1)]
    inputs += auxiliary_inputs(net, auxiliary, time_major, gates=1)
    assert_streams_agree(net.returns(net.op("BIDIRECTIONAL_SEQUENCE_RNN", inputs, table, count=2 - merged)))


@BOTH_WAYS
@pytest.mark.parametrize("variant", ["plain", "projection"])
def test_bidirectional_lstm(auxiliary, time_major, merged, variant):
    net = Net()
    table = options(
        "BidirectionalSequenceLSTM", fusedActivationFunction=TANH, timeMajor=time_major, mergeOutputs=merged
    )
    table.cellClip, table.projClip = 0.8, 0.9
    x, *forward = lstm_inputs(net, sequence(time_major), variant)
    backward = [-it if isinstance(it, np.ndarray) else it for it in lstm_parameters(net, variant)]
    inputs = [x, *forward[:17], *backward[:17], *forward[17:19], *backward[17:19]]
    inputs += auxiliary_inputs(net, auxiliary, time_major, gates=4)
    assert_streams_agree(net.returns(net.op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, table, count=2 - merged)))
