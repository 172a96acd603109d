"""Weights of 4 bits, with a scale for each block. Only LiteRT's default kernels take all of them."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from tflite_models import RELU, Net, assert_close, floats, int32, integers, invoke, options

import lanewise as lw

UNITS, DEPTH = 72, 128


def blockwise(net, scales, block_size=32):
    weights = net.constant(integers(UNITS, DEPTH // 2, dtype=np.uint8), dtype="INT4", shape=(UNITS, DEPTH))
    details = schema.BlockwiseQuantizationT(net.constant(scales.astype(np.float16)), -1, block_size)
    net.graph.tensors[weights].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details
    )
    return weights


def litert(net):
    interpreter = Interpreter(model_content=net.save())
    interpreter.allocate_tensors()
    return invoke(interpreter, list(net.feed.values()))[0]


@pytest.mark.parametrize(("rows", "block_size"), [(1, 32), (7, 64)])
def test_fully_connected(rows, block_size):
    """Each row lies on its own grid of 256 steps, so that no runtime's rounding of it matters."""
    net, steps = Net(), integers(rows, DEPTH, dtype=np.uint8)
    steps[:, :2] = 0, 255
    x = net.input((steps - np.float32(100)) * np.arange(1, rows + 1, dtype=np.float32)[:, None] / 64)
    weights = blockwise(net, np.abs(floats(UNITS, DEPTH // block_size)) + 0.01, block_size)
    table = options("FullyConnected", fusedActivationFunction=RELU)
    net.returns(net.op("FULLY_CONNECTED", [x, weights, floats(UNITS)], table, shape=(rows, UNITS)))
    for backend in "neon", "ref":
        assert_close(lw.compile(net.save(), backends=[backend])(*net.feed.values()), litert(net))


def test_embedding_lookup():
    net = Net()
    indices, table = net.input(int32([3, 71, 0])), blockwise(net, np.abs(floats(UNITS, 4)) + 0.01)
    net.returns(net.op("EMBEDDING_LOOKUP", [indices, table], dtype=np.float32, shape=(3, DEPTH)))
    assert_close(lw.compile(net.save(), backends=["neon"])(*net.feed.values()), litert(net))


def test_scales_of_the_wrong_shape_are_named():
    net = Net()
    x, weights = net.input(floats(1, DEPTH)), blockwise(net, floats(UNITS, 3))
    net.returns(net.op("FULLY_CONNECTED", [x, weights, None], options("FullyConnected")))
    with pytest.raises(lw.ModelError, match=r"the scales must have shape \[72,4\], not \[72,3\]"):
        lw.compile(net.save())
