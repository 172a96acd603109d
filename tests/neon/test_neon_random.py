"""Random numbers. Each bound is about seven standard errors, so chance alone never breaks one."""

import math

import numpy as np
import pytest
from neon_harness import run_node

import lanewise as lw
from lanewise.plugin import operators

COUNT = 40001
ERROR = 7 / math.sqrt(COUNT)


def assert_distributed(x, points, shares):
    assert x.dtype == np.float32
    np.testing.assert_allclose([np.mean(x < point) for point in points], shares, atol=ERROR / 2)
    for lag in 1, 4, 16:
        assert abs(np.corrcoef(x[lag:], x[:-lag])[0, 1]) < ERROR


@pytest.mark.emulated
def test_each_distribution(base_isa):
    x = run_node(operators.RandomUniform(shape=(COUNT,), low=-1.0, high=3.0))
    assert x.min() >= -1 and x.max() <= 3
    assert_distributed(x, [-0.6, 0, 1, 2.6], [0.1, 0.25, 0.5, 0.9])

    x = run_node(operators.RandomNormalLike(mean=5.0, scale=2.0), np.zeros(COUNT, np.float32), threads=2)
    deviations = np.array([-2, -1, 0, 0.5, 1.5])
    assert_distributed(x, 5 + 2 * deviations, [(1 + math.erf(it / 2**0.5)) / 2 for it in deviations])

    x = run_node(operators.Bernoulli(), np.float32([[0], [0.3], [1]]).repeat(COUNT, axis=1))
    assert not x[0].any() and x[2].all()
    assert_distributed(x[1], [0.5], [0.7])


def test_without_a_seed_each_run_is_new():
    draw, x = lw.jit(lw.ops.random_normal_like, backends=["neon"]), np.zeros(COUNT, np.float32)
    assert abs(np.corrcoef(draw(x), draw(x))[0, 1]) < ERROR


@pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")
def test_a_seed_gives_the_same_numbers_with_any_backends():
    def draw(x):
        return lw.ops.random_uniform_like(x, seed=3.0)

    x = np.zeros(9, np.float32)
    np.testing.assert_array_equal(lw.jit(draw)(x), lw.jit(draw, backends=["ref"])(x))
