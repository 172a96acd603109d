"""Softmax, reductions and normalisations."""

import itertools

import numpy as np
import pytest
from neon_harness import run_node
from neon_oracle import check, ints, normal, whole

from lanewise.plugin import Quantized, Value, operators

pytestmark = pytest.mark.emulated

LENGTHS = [1, 3, 4, 5, 15, 16, 17, 63, 64, 65, 130, 257]


def test_softmax_at_vector_edges(base_isa):
    for length, axis in itertools.product(LENGTHS, [1, 2]):
        check(operators.Softmax(axis), 8 * normal(2, 5, length), tolerance=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_softmax_of_extreme_scores(base_isa, axis):
    lowest = np.finfo(np.float32).min
    rows = [[1e30, 0, -1e30], [lowest] * 3, [-np.inf, 1, 2], [-np.inf] * 3, [np.nan, 0, 1], [0, np.inf, 1]]
    x = np.float32(rows)
    check(operators.Softmax(axis), x if axis else x.T.copy(), tolerance=1e-6)


def test_reductions_at_vector_edges(base_isa):
    for length, axis in itertools.product(LENGTHS, [0, 1]):
        check(operators.ReduceSum(), whole(67, length), ints(axis))
        check(operators.ReduceMax(), whole(5, length, high=0), ints(axis))
    for name, axis in itertools.product(["ReduceMin", "ReduceMax", "ReduceProd", "ReduceMean"], [0, 1]):
        x = whole(20, 21, low=1, high=3)
        x[3, 0] = x[5, 20] = np.nan
        check(operators.find(name)(), x, ints(axis), tolerance=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_every_choice_of_axes(dtype):
    for count in range(6):
        for axes in itertools.combinations(range(5), count):
            check(operators.ReduceSum(False, True), whole(2, 3, 2, 4, 3, dtype=dtype), ints(*axes))


@pytest.mark.parametrize("name", ["ReduceSum", "ReduceProd", "ReduceMin", "ReduceMax"])
@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_reductions_of_few_elements_and_of_none(name, dtype):
    for shape in [(2, 3, 2), (2, 0, 3), (1, 1, 1)]:
        check(operators.find(name)(), whole(*shape, dtype=dtype), ints(1))


def test_any_and_all():
    for name in ("ReduceMin", "ReduceMax"):
        check(operators.find(name)(), whole(9, 2, dtype=bool, low=0, high=2), ints(1))


def test_a_long_mean_keeps_its_digits(base_isa):
    for shape in [(300_000,), (100_000, 2)]:
        mean = run_node(operators.ReduceMean(), np.full(shape, 0.1, np.float32), ints(0))
        np.testing.assert_allclose(mean, 0.1, rtol=2e-5)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8", "int32", "int64"])
def test_arg_extremes_with_ties(base_isa, dtype):
    x = whole(3, 9, 21, dtype=dtype, low=-3, high=4)
    if dtype == "float32":
        x[0, 2, 3] = x[0, 2, 7] = np.nan
        x[1] = np.where(x[1] > 0, 0.0, -0.0)
    for op, axis, last in itertools.product([operators.ArgMax, operators.ArgMin], [1, 2], [False, True]):
        check(op(axis, select_last_index=last), x)


def test_arg_max_compares_stored_integers():
    assert run_node(operators.ArgMax(), Value.of([-5, 100, 7], Quantized.of("int8", 0.1, 3))) == [1]


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_running_sums(dtype):
    for axis, exclusive, reverse in itertools.product([0, -1], [False, True], [False, True]):
        check(operators.CumSum(exclusive, reverse), whole(4, 5, dtype=dtype), Value.of(axis))


def test_layer_norms_at_vector_edges(base_isa):
    for cols in LENGTHS:
        x, scale, bias = normal(3, cols) + 2, normal(cols), normal(cols)
        check(operators.LayerNormalization(), x, scale, bias, count=1, tolerance=1e-5)
        check(operators.RMSNormalization(epsilon=0.1), x, Value.of(scale), tolerance=1e-5)


def test_layer_norm_over_several_axes_and_with_any_scale():
    for scale in [normal(3, 5), normal(1, 3, 5), normal(5), normal(2, 3, 5)]:
        check(operators.LayerNormalization(1), normal(2, 3, 5), scale, count=1, tolerance=1e-5)


@pytest.mark.parametrize("threads", [1, 2])
def test_norms_take_a_chain(base_isa, threads):
    x, scale, bias = normal(2, 300, 35), normal(35), normal(35)
    then = [(operators.Add(), normal(2, 300, 35)), (operators.Relu(),)]
    for op in (operators.LayerNormalization(), operators.InstanceNormalization(channels_last=True)):
        kernels = []
        check(op, x, scale, bias, count=1, then=then, tolerance=1e-5, kernels=kernels, threads=threads)
        assert len(kernels) == 1


def test_variance_survives_a_large_mean(base_isa):
    x = (1e4 + np.resize([-1, 1], 2 * 4100)).astype(np.float32)
    one, zero = np.ones(1, np.float32), np.zeros(1, np.float32)
    instance = run_node(operators.InstanceNormalization(channels_last=True), x.reshape(1, -1, 1), one, zero)
    np.testing.assert_allclose(instance.ravel(), x - 1e4, atol=1e-3)
    check(operators.LayerNormalization(), x[:130], np.ones(130, np.float32), count=1, tolerance=1e-3)
