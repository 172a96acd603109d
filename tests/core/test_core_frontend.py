"""Building graphs: symbols, inlining and tracing."""

import numpy as np
import pytest
from core_fakes import FakeBackend
from core_graphs import graph_of, randoms

import lanewise as lw
from lanewise import ops

X = randoms(3, 4, 5)
FRAME = np.array([[0, 100], [200, 255]], np.uint8)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: -(2 - x) * 3 / x + X, X),
        (lambda x: randoms(2, 4) @ x @ randoms(5), X),
        (lambda x: x + np.float64(1), X),
        (lambda x: x + 100, FRAME),
        (lambda x: -x, FRAME),
        (lambda x: x - np.array([1, 300], np.int16), FRAME),
        (lambda x: x * np.float32(0.5), FRAME),
        (lambda x: x[1], X),
        (lambda x: x[-1, None, ::-2, 1:-1], X),
        (lambda x: x[..., -1, None], X),
        (lambda x: x[None, :, 7:], X),
        (lambda x: x[:, -9::-1], X),
        (lambda x: x[2, 3, 4], X),
    ],
)
def test_symbols_mean_what_arrays_mean(function, x):
    actual, expected = lw.jit(function)(x), function(x)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual, expected, 1e-5, 1e-5)


def test_a_frame_divided_is_float32():
    result = lw.jit(lambda frame: (frame / 255 - [0.5, 0.25]) * 2, backends=["ref"])(FRAME)
    np.testing.assert_array_equal(
        result, (FRAME / np.float32(255) - np.float32([0.5, 0.25])) * 2, strict=True
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda graph, x: x[3], "index 3 is out of range"),
        (lambda graph, x: x[0, 0], "too many indices"),
        (lambda graph, x: x + randoms(2), r"Add of float32\[3\], float32\[2\]"),
        (lambda graph, x: x + lw.Graph().input("x", (3,)), "different graphs"),
        (lambda graph, x: bool(x), "no elements until the model runs"),
        (lambda graph, x: graph.input("x", (3,)), "already has an input called 'x'"),
        (lambda graph, x: graph.input("y", 3), "must be a tuple of sizes"),
        (lambda graph, x: graph.input("y", (3,), "float33"), "not a NumPy dtype"),
        (lambda graph, x: graph.input("y", (3,), "int8", quantization=([1, 2], 0, 0)), "2 scales do not fit"),
        (lambda graph, x: graph.constant(print), "needs its shape"),
        (lambda graph, x: lw.compile(graph), "no outputs"),
    ],
)
def test_a_mistake_is_named_where_it_is_made(build, message):
    graph = lw.Graph()
    with pytest.raises(lw.Error, match=message):
        build(graph, graph.input("x", (3,)))


def test_a_graph_keeps_the_array_that_it_was_given():
    weights = np.ones(3, np.float32)
    graph = graph_of(lambda x: x + weights, x=(3,))
    weights[...] = 5
    assert graph([0, 0, 0]).tolist() == [1, 1, 1]


@pytest.fixture
def quantized():
    graph = lw.Graph()
    graph.output("y", ops.dequantize(graph.input("x", ("n",), "uint8", quantization=(0.5, 10))))
    return graph


def test_an_inlined_graph_takes_stored_integers_and_quantises_floats(quantized):
    assert quantized.inputs[0].quantization.scale == 0.5
    inlined = lw.jit(quantized.__call__)
    assert inlined(np.array([10, 13], np.uint8)).tolist() == [0, 1.5]
    assert inlined(np.array([1.4, -99], np.float32)).tolist() == [1.5, -5]
    with pytest.raises(lw.InputError, match="takes uint8 as stored, or floats to quantise, not int8"):
        inlined(np.array([1], np.int8))
    with pytest.raises(lw.InputError, match=r"must have shape \[n\], not \[2,2\]"):
        inlined(FRAME)


def test_jit_traces_once_for_each_shape_and_traces_share_packed_weights(install):
    npu, traced, weights = install(FakeBackend("npu")), [], randoms(5, 2)

    @lw.jit(backends=["npu"])
    def dense(x):
        traced.append(x.shape)
        return x @ weights

    for x in X, X[0], X:
        np.testing.assert_allclose(dense(x), x @ weights, 1e-5, 1e-5)
    assert traced == [(3, 4, 5), (4, 5)]
    assert npu.packs == 1
    assert [info.name for info in dense.compile(X).inputs] == ["x"]


def test_jit_keeps_structure_and_traces_again_for_other_plain_arguments():
    @lw.jit
    def mix(pair, *, gain=1):
        return {"sum": (pair[0] + pair[1]) * gain, "both": (pair[1], pair[0])}

    a, b = np.float32([1]), np.float32([2])
    assert mix((a, b)) == {"sum": 3, "both": (2, 1)}
    assert mix((a, b), gain=2)["sum"] == 6
    assert lw.jit(lambda x: mix((x, x), gain=3)["sum"])(a) == 6


def test_operators_on_arrays_run_at_once():
    assert ops.sub(FRAME, np.uint8(150), overflow="saturate").tolist() == [[0, 0], [50, 105]]
    for shape in (12, 5), (5, 12):
        np.testing.assert_array_equal(ops.reshape(X, shape), X.reshape(shape))
