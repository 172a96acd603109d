"""The stated errors of the vector functions, against float64."""

import dataclasses
import math

import numpy as np
import pytest
from neon_harness import run_node

from lanewise.plugin import Builder, Pointwise, Settings, TensorType, Value, operators
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.formulas import own_function
from lanewise_ref._kernel import NumpyKernel

pytestmark = pytest.mark.emulated

TINY, LARGEST = np.finfo(np.float32).tiny, np.finfo(np.float32).max
EXTREMES = [0, 1e-45, 1e-40, TINY, 1, 87.3, 88.7, 88.8, 103, 105, 8191, 8192, 1e10, LARGEST, np.inf, np.nan]
FLUSHED = 2e-38  # Where a function states that it gives 0 for a subnormal result.
erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


def samples():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 0x7F800000, 1500).astype(np.uint32).view(np.float32)
    sizes = np.concatenate([EXTREMES, any_bits, rng.uniform(0, 3, 2000), rng.uniform(0, 110, 1000)])
    return np.concatenate([sizes, -sizes]).astype(np.float32)


def assert_within(actual, exact, ulps, absolute=0):
    rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    ulp = np.spacing(np.minimum(np.abs(rounded), LARGEST / 2)).astype(np.float64)
    excess = ((np.abs(actual - exact) - absolute) / ulp / ulps)[finite]
    assert excess.max() <= 1, f"{actual[finite][excess.argmax()]} for {exact[finite][excess.argmax()]}"


@pytest.fixture(autouse=True)
def quiet_overflow():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("name", "exact", "ulps", "absolute"),
    [
        ("Exp", np.exp, 2, 0),
        ("Log", np.log, 2, 0),
        ("Sin", np.sin, 4, 0),
        ("Cos", np.cos, 4, 0),
        ("Tanh", np.tanh, 4, 0),
        ("Erf", erf, 8, 0),
        ("Sigmoid", lambda x: 1 / (1 + np.exp(-x)), 5, FLUSHED),
        ("Softplus", lambda x: np.logaddexp(x, 0), 6, FLUSHED),
        ("Elu", lambda x: np.where(x < 0, np.expm1(x), x), 2, 0),
        ("Sqrt", np.sqrt, 0.5, 0),
        ("Atan", np.arctan, 2, 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_function_is_within_its_stated_error(base_isa, name, exact, ulps, absolute):
    x = samples()
    assert_within(run_node(operators.find(name)(), x), exact(x.astype(np.float64)), ulps, absolute)


def operators_with_formulas():
    """Each operator in formulas.c, twice if it has parameters. Products with powers of two are exact."""
    for kind in vars(operators).values():
        if isinstance(kind, type) and issubclass(kind, Pointwise) and own_function("formula", kind):
            defaults = {field.name: field.default for field in dataclasses.fields(kind)}
            flags = [name for name, value in defaults.items() if isinstance(value, bool)]
            numbers = [name for name, value in defaults.items() if isinstance(value, float)]
            for flag, number in [(False, 1.0), (True, 0.25)][: 2 if flags or numbers else 1]:
                parameters = {name: number / 2**at for at, name in enumerate(numbers)}
                yield kind(**dict.fromkeys(flags, flag), **parameters)


def by_reference(op, *arrays):
    graph = Builder()
    graph.add(op, *(Value(TensorType(x.dtype, x.shape)) for x in arrays))
    return NumpyKernel(graph.nodes[0]).compute(arrays)[0]


@pytest.mark.parametrize("op", list(operators_with_formulas()), ids=repr)
def test_every_operator_with_a_formula_is_within_its_stated_error(base_isa, op):
    ulps = Device(Settings()).constant(f"formula_{op.name}_ulps")
    cases = [(samples(),)]
    if not isinstance(op, operators.Unary):
        extremes = np.float32([*EXTREMES, 0.1, 2, 3, 6])
        a, b = np.meshgrid(*[np.concatenate([extremes, -extremes])] * 2)
        cases = [(a, b), (a, b[:, :1]), (samples(), np.random.default_rng(1).permutation(samples()))]
        if isinstance(op, operators.Binary):
            cases.append((a[0], b))  # The second operand is the whole one, so the formula is swapped.
    for arrays in cases:
        actual, exact = run_node(op, *arrays), by_reference(op, *(x.astype(np.float64) for x in arrays))
        if ulps:
            assert_within(actual, exact, ulps, 1e-36)
        else:
            np.testing.assert_array_equal(actual, exact.astype(np.float32))
        zeros = (actual == 0) & (exact == 0)
        if isinstance(op, (operators.Sign, operators.Sin)):  # Of -0 they give the other zero than NumPy does.
            zeros &= arrays[0] != 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(exact[zeros]))


def test_gelu_is_within_its_stated_error(base_isa):
    x = samples()
    wide = x.astype(np.float64)
    exact = np.where(x == -np.inf, 0, wide * erfc(-wide / math.sqrt(2)) / 2)
    assert_within(run_node(operators.Gelu(), x), exact, 1, 4e-7 * np.minimum(np.abs(wide), 1))


def test_power_follows_the_c_library_for_every_kind_of_operand(base_isa):
    special = np.array([0, 0.3, 0.5, 1, 2, 3, 7.5, 40, 1e-40, 1e30, np.inf, np.nan], np.float32)
    x = np.concatenate([special, -special])
    base, exponent = x[:, None].astype(np.float64), x.astype(np.float64)
    ulps = 2 + 3 * np.nan_to_num(np.abs(exponent * np.log(base)), posinf=0).clip(0, 200)
    assert_within(run_node(operators.Pow(), x[:, None], x), base**exponent, ulps)


@pytest.mark.parametrize("exponent", [2, 3, -1, 0.5, 1.5, np.int64(2), np.int64(5)])
def test_constant_powers(base_isa, exponent):
    x = np.linspace(-3, 3, 38, dtype=np.float32)
    constant = Value.of(exponent, None if isinstance(exponent, np.int64) else np.float32)
    np.testing.assert_allclose(run_node(operators.Pow(), x, constant), x ** np.float32(exponent), rtol=3e-6)
