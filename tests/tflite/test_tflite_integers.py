"""Integer recurrent layers and rectifiers give LiteRT's very integers, and 16x8 layers run natively."""

import numpy as np
import pytest
from tflite_models import (
    RELU,
    SAME,
    TANH,
    Net,
    assert_close,
    int32,
    integers,
    invoke,
    options,
    reference,
)

import lanewise as lw
from lanewise_tflite import Interpreter

BATCH, STEPS, FEATURES, CELLS = 2, 9, 7, 37


def assert_streams_equal(net, runs=4):
    content = net.save()
    for backends in ["ref"], ["neon"]:
        ours, theirs = Interpreter(model_content=content, backends=backends), reference(model_content=content)
        for run in range(runs):
            inputs = [integers(*array.shape, seed=run) for array in net.feed.values()]
            (expected,) = invoke(theirs, inputs)
            np.testing.assert_array_equal(invoke(ours, inputs)[0], expected, strict=True)
        assert len(np.unique(expected)) > 4, "saturated results would hide a fault"


def integer_lstm(name, shape, table, cell_bits=11, first_gate=0):
    net, result = Net(), (0.0071, -4)

    def by_gate(make):
        return [make(gate) if gate >= first_gate else None for gate in range(4)]

    def weights(depth, scale):
        return by_gate(
            lambda gate: net.constant(integers(CELLS, depth, low=-127, seed=gate), (scale * (2 + gate), 0))
        )

    inputs = [net.input(integers(*shape), (0.021, 11)), *weights(FEATURES, 0.0019), *weights(CELLS, 0.0013)]
    biases = by_gate(lambda gate: integers(CELLS, dtype=np.int32, low=-9000, high=9000, seed=gate))
    kinds = (np.int8, result), (np.int16, (2.0**-cell_bits, 0))
    states = [net.tensor(dtype, (BATCH, CELLS), q, isVariable=True) for dtype, q in kinds]
    y = net.op(name, [*inputs, *[None] * 3, *biases, None, None, *states, *[None] * 4], table, q=result)
    net.graph.operators[-1].intermediates = [net.tensor(np.int8, (0,), result) for _ in range(5)]
    return net.returns(y)


@pytest.mark.parametrize(
    ("time_major", "cell_bits", "clip", "first_gate"),
    [(False, 11, 10.0, 0), (True, 12, 0.0, 0), (True, 15, 0.0, 0), (False, 9, 0.7, 0), (True, 13, 0.0, 1)],
)
def test_sequence_lstm(time_major, cell_bits, clip, first_gate):
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, timeMajor=time_major)
    table.cellClip = clip
    shape = (STEPS, BATCH, FEATURES) if time_major else (BATCH, STEPS, FEATURES)
    assert_streams_equal(integer_lstm("UNIDIRECTIONAL_SEQUENCE_LSTM", shape, table, cell_bits, first_gate))


def test_lstm_cell():
    assert_streams_equal(
        integer_lstm("LSTM", (BATCH, FEATURES), options("LSTM", fusedActivationFunction=TANH))
    )


@pytest.mark.parametrize("rank", [1, 3])
def test_svdf(rank):
    net, filters, memory = Net(), 18, 5
    inputs = [
        net.input(integers(BATCH, FEATURES), (0.05, -20)),
        net.constant(integers(filters, FEATURES, low=-127), (0.009, 0)),
        net.constant(integers(filters, memory, dtype=np.int16, low=-512, high=512), (0.003, 0)),
        net.constant(integers(filters // rank, dtype=np.int32, low=-99999, high=99999), (1.2e-5, 0)),
        net.tensor(np.int16, (BATCH, filters * memory), (0.004, 0), isVariable=True),
    ]
    table = options("SVDF", rank=rank, fusedActivationFunction=RELU)
    assert_streams_equal(net.returns(net.op("SVDF", inputs, table, q=(0.3, 6))), runs=7)


@pytest.mark.parametrize("name", ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU"])
@pytest.mark.parametrize(("dtype", "zero_point", "scale"), [(np.int8, -20, 0.1999), (np.uint8, 99, 0.031)])
def test_a_rectifier_that_rescales_rounds_as_litert_does(name, dtype, zero_point, scale):
    net, x = Net(), np.arange(256).astype(dtype)
    table = options("LeakyRelu", alpha=0.3) if name == "LEAKY_RELU" else None
    y = net.op(name, [net.input(x, (0.05, zero_point))], table, q=(scale, zero_point - 30))
    content = net.returns(y).save()
    np.testing.assert_array_equal(lw.compile(content)(x), invoke(reference(model_content=content), [x])[0])


@pytest.mark.parametrize(("classes", "scale", "beta"), [(2, 7e-5, 1.0), (1, 1e-3, 1.0), (700, 3e-4, 0.6)])
def test_a_16_bit_softmax_gives_literts_integers(classes, scale, beta):
    net, x = Net(), integers(9000 // classes, classes, dtype=np.int16)
    y = net.op("SOFTMAX", [net.input(x, (scale, 0))], options("Softmax", beta=beta), q=(2**-15, 0))
    content = net.returns(y).save()
    (expected,) = invoke(reference(model_content=content), [x])
    for backend in "ref", "neon":
        np.testing.assert_array_equal(lw.compile(content, backends=[backend])(x), expected, strict=True)


def weights_and_bias(net, shape, axis):
    scales = np.linspace(0.002, 0.004, shape[axis])
    bias = integers(shape[axis], dtype=np.int64, low=-(10**6), high=10**6)
    return net.constant(integers(*shape, low=-127), (scales, 0, axis)), net.constant(bias, (1e-4 * scales, 0))


def layer_16x8(net, x, name):
    window, result = {"strideH": 2, "strideW": 2, "padding": SAME}, (4e-4, 0)
    if name == "CONV_2D":
        table = options("Conv2D", padding=SAME, strideH=1, strideW=1, fusedActivationFunction=RELU)
        return net.op(name, [x, *weights_and_bias(net, (32, 3, 3, 32), 0)], table, q=result)
    if name == "DEPTHWISE_CONV_2D":
        table = options("DepthwiseConv2D", depthMultiplier=1, **window)
        return net.op(name, [x, *weights_and_bias(net, (1, 3, 3, 32), 3)], table, q=result)
    if name == "FULLY_CONNECTED":
        return net.op(
            name, [x, net.constant(integers(5, 768), (0.001, 0)), None], options("FullyConnected"), q=result
        )
    if name == "TRANSPOSE_CONV":
        weights, bias = weights_and_bias(net, (5, 3, 3, 32), 0)
        inputs = [int32([1, 48, 48, 5]), weights, x, bias]
        return net.op(name, inputs, options("TransposeConv", **window), dtype=np.int16, q=result)
    if name.endswith("POOL_2D"):
        return net.op(name, [x], options("Pool2D", filterHeight=2, filterWidth=3, **window))
    return net.op(name, [x, x], options(name.title()), q=result)


@pytest.mark.parametrize(
    "name",
    [
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "FULLY_CONNECTED",
        "TRANSPOSE_CONV",
        "AVERAGE_POOL_2D",
        "MAX_POOL_2D",
        "ADD",
        "MUL",
    ],
)
def test_a_16x8_layer_runs_natively(name):
    net, x = Net(), integers(1, 24, 24, 32, dtype=np.int16)
    content = net.returns(layer_16x8(net, net.input(x, (1e-4, 0)), name)).save()
    (expected,) = invoke(reference(model_content=content), [x])
    assert_close(lw.compile(content, backends=["neon"])(x), expected, quantized="POOL" not in name)


def test_a_16x8_product_keeps_its_weights_small():
    net = Net()
    x = net.input(integers(1, 24, 32, dtype=np.int16), (1e-4, 0))
    model = lw.compile(net.returns(layer_16x8(net, x, "FULLY_CONNECTED")).save(), backends=["neon"])
    assert "MatMulNBits" in [node.op for node in model.explain().nodes]
