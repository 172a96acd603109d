"""Float pointwise nodes and chains, against NumPy."""

import itertools
import math

import numpy as np
import pytest
from neon_harness import run_node, run_program

from lanewise.plugin import Builder, TensorType, Value, operators

pytestmark = pytest.mark.emulated

rng = np.random.default_rng(0)


def numbers(*shape):
    return np.asarray(rng.choice([-4, -2, -1, 1, 2, 8], shape), np.float32)


def constant(x):
    return Value.of(x, np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("cols", [1, 3, 4, 5, 15, 16, 17, 33, 63, 64, 65, 2049])
def test_rows_of_every_length(base_isa, cols):
    x, row, column = numbers(3, cols), numbers(cols), numbers(3, 1)
    np.testing.assert_array_equal(run_node(operators.Sub(), row, x), row - x)
    np.testing.assert_array_equal(run_node(operators.Div(), x, column), x / column)


def test_every_way_to_broadcast(base_isa):
    shapes = list(itertools.product((1, 2), (1, 3), (1, 5)))
    for first, second in itertools.product(shapes, [*shapes, (), (5,), (4, 1, 3, 1)]):
        a, b = numbers(*first), numbers(*second)
        np.testing.assert_array_equal(run_node(operators.Sub(), a, b), a - b)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (operators.Relu(), lambda x: np.maximum(x, 0)),
        (operators.Neg(), np.negative),
        (operators.Abs(), np.abs),
        (operators.Sign(), np.sign),
        (operators.Floor(), np.floor),
        (operators.Ceil(), np.ceil),
        (operators.Round(), np.rint),
        (operators.Reciprocal(), np.reciprocal),
        (operators.LeakyRelu(0.25), lambda x: np.where(x < 0, x / 4, x)),
        (operators.HardSigmoid(0.25, 0.375), lambda x: np.clip(x / 4 + 0.375, 0, 1)),
        (operators.HardSwish(), lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
        (operators.Swish(1.702), lambda x: x * sigmoid(1.702 * x)),
        (
            operators.Gelu("tanh"),
            lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
        ),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_activations(base_isa, op, expected):
    x = np.append(np.arange(-20, 21) / 4, [np.nan, np.inf, -np.inf, 1e30, -1e30]).astype(np.float32)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(run_node(op, x), expected(x.astype(np.float64)), rtol=1e-6, atol=1e-7)


def test_bounds_pass_nan_on_from_either_side(base_isa):
    a, b = np.float32([np.nan, 1, 2, -3]), np.float32([0, np.nan, 1, 4])
    np.testing.assert_array_equal(run_node(operators.Max(), a, b), np.maximum(a, b))
    np.testing.assert_array_equal(run_node(operators.Min(), a, b), np.minimum(a, b))
    for low, high in [(-1, 1.5), (2, 1), (None, 1), (0, None), (np.nan, 1)]:
        bounds = [None if bound is None else np.array(bound, np.float32) for bound in (low, high)]
        fixed = [None if bound is None else constant(bound) for bound in bounds]
        for given in (bounds, fixed):
            np.testing.assert_array_equal(run_node(operators.Clip(), a, *given), np.clip(a, low, high))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_chain_is_one_kernel(base_isa, threads):
    arrays = x, gate, mask, shift = numbers(2, 9, 31, 20), numbers(2, 1, 1, 20), numbers(9, 1, 1), numbers(20)
    inputs = [Value(TensorType(each.dtype, each.shape)) for each in arrays]
    graph = Builder()
    y = graph.add(operators.Mul(), inputs[1], inputs[0])
    y = graph.add(operators.Add(), y, constant(3))
    y = graph.add(operators.Sub(), inputs[2], y)
    y = graph.add(operators.HardSwish(), y)
    y = graph.add(operators.Mul(), constant([0.5]), y)
    y = graph.add(operators.Add(), y, constant(-1))
    y = graph.add(operators.Mul(), y, y)
    y = graph.add(operators.Add(), y, inputs[3])
    kernels = []
    (actual,) = run_program(graph.program(inputs, [y]), *arrays, threads=threads, kernels=kernels)
    inner = mask - (gate * x + 3)
    expected = (inner * np.clip(inner / 6 + 0.5, 0, 1) / 2 - 1) ** 2 + shift
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)
    assert kernels == ["mul_shift+sub_swapped+hard_swish+square+add_f32"]


@pytest.mark.parametrize("exponent", [0.5, -0.5, -1, 2, 3])
def test_a_constant_power_is_that_of_the_c_library_at_the_extremes(base_isa, exponent):
    x = np.float32([-np.inf, -4, -0.0, 0, 4, np.inf, np.nan])
    with np.errstate(all="ignore"):
        expected = np.power(x, np.full_like(x, exponent))  # For a scalar of 0.5, NumPy takes the square root.
    actual = run_node(operators.Pow(), x, constant(exponent))
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
    np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("steps", list(itertools.product(["Add", "Mul"], repeat=3)), ids="-".join)
def test_scales_and_shifts_after_hard_swish_each_count(base_isa, steps):
    x = numbers(5, 7)
    graph, source = Builder(), Value(TensorType(x.dtype, x.shape))
    y, expected = graph.add(operators.HardSwish(), source), x * np.clip(x / 6 + 0.5, 0, 1)
    for name, number in zip(steps, (2, 3, 5), strict=True):
        y = graph.add(getattr(operators, name)(), y, constant(number))
        expected = expected + number if name == "Add" else expected * number
    np.testing.assert_allclose(run_program(graph.program([source], [y]), x)[0], expected, 1e-6, 1e-6)
