"""A graph for a batch of 1, called with another number of samples."""

import numpy as np
import pytest
from core_graphs import graph_of, randoms

import lanewise as lw
from lanewise import ops

WEIGHTS = randoms(6, 4)


def one_sample(x, shift):
    """Both the reshape and the mean would mix the samples of a wider batch."""
    flat = x.reshape(1, -1)
    return (flat - flat.mean()) @ WEIGHTS + shift, x.max(2)


@pytest.fixture(scope="module")
def graph():
    return graph_of(one_sample, x=(1, 2, 3), shift=(1, 4))


def assert_each_sample_ran(results, x, shift):
    assert [result.shape for result in results] == [(len(x), 4), (len(x), 2)]
    for at, (sample, its_shift) in enumerate(zip(x, np.broadcast_to(shift, (len(x), 4)), strict=True)):
        for result, expected in zip(results, one_sample(sample[None], its_shift), strict=True):
            np.testing.assert_allclose(result[at], expected[0], atol=1e-5)


@pytest.mark.parametrize("backend", ["ref", "neon"])
def test_the_data_may_decide_the_count(graph, backend):
    x, shift = randoms(5, 2, 3), randoms(1, 4)
    function = lw.jit(lambda x, shift, kept: graph(ops.compress(x, kept, axis=0), shift), backends=[backend])
    model = function.compile(x, shift, np.ones(5, bool))
    for count in (3, 0, 1, 5):
        assert_each_sample_ran(model(x, shift, np.arange(5) < count), x[:count], shift)


@pytest.mark.parametrize("wrap", [lw.jit, lambda function: function], ids=["jit", "eager"])
def test_several_inputs_may_be_batches(graph, wrap):
    call = wrap(lambda x, shift: graph(x, shift))
    for count in (0, 1, 2, 7):
        x, shift = randoms(count, 2, 3), randoms(count, 4)
        assert_each_sample_ran(call(x, shift), x, shift)
    with pytest.raises(lw.InputError, match=r"different lengths: \[3, 2\]"):
        call(randoms(3, 2, 3), randoms(2, 4))


def test_the_results_have_the_batch_that_was_given(graph):
    outer = graph_of(lambda x: graph(x, randoms(1, 4)), x=(3, 2, 3))
    assert [info.shape for info in outer.outputs] == [(3, 4), (3, 2)]


def test_floats_are_quantised_for_each_sample():
    inner = lw.Graph()
    inner.output(
        "y", ops.dequantize(inner.input("x", (1, 2), "int8", quantization=(0.5, 0))).reshape(1, 2, 1)
    )
    found = lw.jit(lambda x: inner(x))(np.float32([[0.6, 1], [-2, 99]]))
    assert found[..., 0].tolist() == [[0.5, 1], [-2, 63.5]]


def test_a_graph_whose_output_has_no_batch_refuses_one():
    inner = graph_of(lambda x: x.reshape(-1), x=(1, 3))
    with pytest.raises(lw.InputError, match=r"must have shape \[1,3\], not \[2,3\]"):
        lw.jit(lambda x: inner(x))(randoms(2, 3))
