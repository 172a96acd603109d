"""Pointwise operators: types, broadcasting, overflow and the ends of the range."""

import numpy as np
import pytest
from cl_checks import agree, anywhere, normal, whole

import lanewise as lw
from lanewise import ops

pytestmark = pytest.mark.oclgrind

EXTREMES = np.float32([0, -0.0, 1e-30, 0.5, -1.5, 20, -20, 100, -100, 3e38, -3e38, np.inf, -np.inf, np.nan])


def sample(dtype, *shape):
    return anywhere(dtype, *shape) if np.dtype(dtype).kind in "iu" else (normal(*shape) * 200).astype(dtype)


@pytest.mark.parametrize(
    ("a", "b", "dtype", "overflow"),
    [
        ("uint8", "uint8", None, "wrap"),
        ("uint8", "uint8", None, "saturate"),
        ("int16", "int16", None, "saturate"),
        ("int32", "int32", None, "wrap"),
        ("int32", "int32", None, "saturate"),
        ("float16", "float16", None, "saturate"),
        ("uint8", "uint8", "int16", "wrap"),
        ("int32", "uint8", "int16", "saturate"),
        ("int16", "float32", "uint8", "saturate"),
        ("int16", "float32", "float16", "wrap"),
    ],
)
def test_addition_and_subtraction_are_the_same_everywhere(a, b, dtype, overflow):
    def both(x, y):
        difference = ops.sub(x, y, overflow=overflow, dtype=dtype)
        # The reference does not round float16 between two nodes, so they are not chained for that type.
        first = y if a == "float16" else difference
        return difference, ops.add(first, x, overflow=overflow, dtype=dtype)

    agree(both, sample(a, 3, 32), sample(b, 32))


@pytest.mark.parametrize(
    ("a", "b", "options", "expected"),
    [
        (np.uint8(10), np.uint8(20), {}, 246),
        (np.uint8(10), np.uint8(20), {"overflow": "saturate"}, 0),
        (np.uint8(10), np.uint8(20), {"dtype": "int16"}, -10),
        (np.int16(-32768), np.int16(1), {}, 32767),
        (np.int16(-32768), np.int16(1), {"overflow": "saturate"}, -32768),
    ],
)
def test_subtraction_examples(a, b, options, expected):
    subtract = lw.jit(lambda x, y: ops.sub(x, y, **options), backends=["cl"])
    assert subtract(np.full(1, a), np.full(1, b)).tolist() == [expected]


@pytest.mark.parametrize(("a", "b"), [((), ()), ((7,), (1,)), ((2, 1, 3, 4), (5, 1, 4)), ((3, 1), (1, 8))])
def test_broadcasting(a, b):
    agree(lambda x, y: x - y, whole(*a), whole(*b))


def test_integer_division_never_traps():
    lowest = np.iinfo(np.int32).min
    agree(ops.div, np.int32([7, -7, 1, lowest, 0]), np.int32([2, 2, 0, -1, 0]))


@pytest.mark.parametrize("name", ["relu", "sigmoid", "tanh", "softplus", "hard_sigmoid", "erf"])
def test_activations_at_the_extremes(name):
    actual, expected = (lw.jit(getattr(ops, name), backends=[each])(EXTREMES) for each in ("cl", "ref"))
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-37)


def test_a_chain_with_a_comparison_and_casts_is_one_launch():
    def chain(x, y):
        return ops.cast(ops.where(ops.greater(ops.cast(x, to="float32"), y), y, 2.5), to="int16")

    assert agree(chain, whole(2, 8, dtype=np.int64), normal(2, 8) * 3) == ["elementwise"]


def test_a_cast_to_fp16_rounds_in_the_middle_of_a_chain():
    agree(lambda x: ops.cast(ops.cast(x * 3.0, to="float16"), to="float32") + 1.0, normal(8) * 1e4)


@pytest.mark.parametrize("view", [ops.max, ops.min, ops.sum, ops.mean])
def test_a_view_that_has_no_formula_stays_out_of_a_chain(view):
    agree(lambda x: -view(ops.relu(x)), normal(8))


def test_names_never_reach_the_source():
    graph = lw.Graph()
    x = graph.input('*/ "\n#error', (4,))
    graph.output("} kernel", x + graph.constant(np.float32([1, 2, 3, 4]), name="\\\n#error"))
    assert lw.compile(graph, backends=["cl"])(np.ones(4, np.float32)).tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize("backend", ["ref", "neon", "cl"])
def test_gelu_vanishes_far_below_zero(backend):
    far = np.float32([-30, -1e10, -np.inf])
    exact, approximate = (
        lw.jit(lambda x, form=form: ops.gelu(x, approximate=form), backends=[backend])(far)
        for form in ("none", "tanh")
    )
    np.testing.assert_allclose([*exact, *approximate[:2]], 0, atol=1e-20)
