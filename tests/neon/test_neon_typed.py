"""Casts, comparisons, logic, selection and integer arithmetic."""

import itertools
import sys

import numpy as np
import pytest
from neon_oracle import check, rng, whole

from lanewise.plugin import Value, operators

pytestmark = pytest.mark.emulated

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]


def extremes(dtype):
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, -7, -1, 0, 1, 2, 5, limits.max]).astype(dtype)


def test_casts_between_integers_wrap(base_isa):
    for source, target in itertools.permutations([*INTEGERS, "bool"], 2):
        x = whole(70, dtype=bool, low=0, high=2) if source == "bool" else np.resize(extremes(source), 70)
        check(operators.Cast(np.dtype(target)), x)


def test_casts_to_and_from_floats(base_isa):
    for integer, real in itertools.product(INTEGERS, ["float16", "float32", "float64"]):
        check(operators.Cast(np.dtype(real)), np.resize(extremes(integer), 260))
        if real != "float16":
            check(
                operators.Cast(np.dtype(integer)),
                rng.uniform(-127 * (integer[0] == "i"), 127, 260).astype(real),
            )
    x = np.float32([0, -0.0, 0.1, 1e-45, np.nan, -np.inf])
    for target in ("bool", "float64"):
        check(operators.Cast(np.dtype(target)), x)
    check(operators.Cast(x.dtype), np.array([0.1, 1e300, 1e-50, np.nan]))


def test_float16_is_exact_both_ways(base_isa):
    fp16 = np.arange(2**16).astype(np.uint16).view(np.float16)
    check(operators.Cast(np.dtype("float32")), fp16)
    finite = fp16[:0x7C00].astype(np.float32)
    ties = np.append((finite[:-1] + finite[1:]) / 2, np.float32([65520, 1e30, np.inf, np.nan]))
    near = [ties, -np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))]
    check(operators.Cast(np.dtype("float16")), np.concatenate(near))


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8"])
def test_integer_arithmetic_at_the_extremes(base_isa, dtype):
    x = extremes(dtype)
    for name in ("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Less", "Equal", "GreaterOrEqual"):
        check(operators.find(name)(), x[:, None], x)
    check(operators.Mod(fmod=True), x[:, None], x)
    for name in ("Neg", "Abs", "Sign", "Relu"):
        check(operators.find(name)(), x)
    low, high = (Value.of(bound, dtype) for bound in (1, 4))
    for bounds in [(low, high), (high, low), (low,), (None, high)]:
        check(operators.Clip(), x, *bounds)


def test_comparisons_of_floats(base_isa):
    least = 1e-45 if sys.maxsize > 2**32 else 2e-38  # On 32-bit Arm, NumPy takes a subnormal for zero.
    x = np.float32([np.nan, -np.inf, -1, -0.0, 0, least, 2, np.inf])
    for name in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"):
        check(operators.find(name)(), x[:, None], x)
    check(operators.IsNaN(), x)


@pytest.mark.parametrize("cols", [1, 17, 256, 257])
def test_logic_and_selection(base_isa, cols):
    mask, other = (whole(*shape, dtype=bool, low=0, high=2) for shape in [(2, 1, cols), (3, 1)])
    for name in ("And", "Or", "Xor", "Equal"):
        check(operators.find(name)(), mask, other)
    check(operators.Not(), mask)
    for dtype in ("float32", "float16", "int64"):
        check(operators.Where(), mask, whole(dtype=dtype), whole(3, cols, dtype=dtype))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_range(dtype):
    for bounds in [(0, 1, 1), (-5, 600, 2), (300, 0, -1)]:
        check(operators.Range(), *(Value.of(bound, dtype) for bound in bounds))
