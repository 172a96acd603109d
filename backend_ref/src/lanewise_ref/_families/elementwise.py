"""Pointwise arithmetic, mathematical functions, comparisons, logic and casts."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from lanewise.plugin import Array, DType, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements, widened


def erf(x: Array) -> Array:
    """NumPy has none, so this is the C library's, an element at a time."""
    return np.fromiter(map(math.erf, x.flat), np.float64, x.size).reshape(x.shape)


_PLAIN: dict[type[Op], Callable[..., Array]] = {
    ops.Abs: np.abs, ops.Neg: np.negative, ops.Sign: np.sign, ops.Ceil: np.ceil, ops.Floor: np.floor,
    ops.Round: np.rint, ops.Reciprocal: np.reciprocal, ops.Sqrt: np.sqrt, ops.Erf: erf,
    ops.Exp: np.exp, ops.Expm1: np.expm1, ops.Log: np.log, ops.Log1p: np.log1p,
    ops.Sin: np.sin, ops.Cos: np.cos, ops.Tan: np.tan, ops.Asin: np.arcsin, ops.Acos: np.arccos,
    ops.Atan: np.arctan, ops.Sinh: np.sinh, ops.Cosh: np.cosh, ops.Tanh: np.tanh, ops.Asinh: np.arcsinh,
    ops.Acosh: np.arccosh, ops.Atanh: np.arctanh, ops.Equal: np.equal, ops.Less: np.less,
    ops.LessOrEqual: np.less_equal, ops.Greater: np.greater, ops.GreaterOrEqual: np.greater_equal,
    ops.And: np.logical_and, ops.Or: np.logical_or, ops.Xor: np.logical_xor, ops.Not: np.logical_not,
    ops.IsNaN: np.isnan, ops.Where: np.where,
}  # fmt: skip
_ARITHMETIC = {ops.Add: np.add, ops.Sub: np.subtract, ops.Mul: np.multiply}
_VARIADIC = {ops.Max: np.maximum, ops.Min: np.minimum, ops.Sum: np.add, ops.Mean: np.add}


@implements(*_PLAIN)
def plain(op: Op, *inputs: Array) -> Array:
    return _PLAIN[type(op)](*inputs)


@implements(*_VARIADIC)
def variadic(op: ops.Variadic, *inputs: Array) -> Array:
    result = reduce(_VARIADIC[type(op)], inputs)
    return result / len(inputs) if is_a(op, ops.Mean) else result


@implements(*_ARITHMETIC, widens=False)
def arithmetic(op: ops.Arithmetic, a: Array, b: Array) -> Array:
    dtype, function = a.dtype if op.dtype is None else op.dtype, _ARITHMETIC[type(op)]
    if op.overflow == "wrap" or dtype.kind not in "iu":
        return np.asarray(function(*(widened(widened(x).astype(dtype, copy=False)) for x in (a, b))))
    # Python's integers hold what int64 cannot.
    exact = np.int64 if dtype.itemsize < 4 or dtype == np.int32 else object
    a, b = (saturate(widened(x), dtype).astype(exact) for x in (a, b))
    bounds = np.iinfo(dtype)
    return np.asarray(np.clip(np.asarray(function(a, b), exact), bounds.min, bounds.max), dtype)


def saturate(x: Array, dtype: DType) -> Array:
    """`x` in an integer type: floats rounded towards zero, NaN as 0, and the rest limited to its range."""
    bounds = np.iinfo(dtype)
    inside = np.where(np.isnan(x), 0, x).astype(dtype)
    low, high = dtype.type(bounds.min), dtype.type(bounds.max)
    return np.where(x <= bounds.min, low, np.where(x >= bounds.max, high, inside))


@implements(ops.Div)
def div(op: Op, a: Array, b: Array) -> Array:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


@implements(ops.Mod)
def mod(op: ops.Mod, a: Array, b: Array) -> Array:
    return np.asarray(np.fmod(a, b) if op.fmod else np.mod(a, b))


@implements(ops.Pow)
def power(op: Op, a: Array, b: Array) -> Array:
    if a.dtype.kind == "f" or b.dtype.kind == "f":
        # NumPy takes a square root for one half, which differs from the power at -inf and -0.
        return np.where((b == 0.5) & ((a == 0) | (a == -np.inf)), np.abs(a), np.power(a, b))
    # Modulo 2**64, so exact in any integer type. Of the negative powers, only those of 1 and -1 are whole.
    powers = np.power(a.astype(np.uint64), np.abs(b).astype(np.uint64)).astype(a.dtype)
    return np.where((b < 0) & (np.abs(a) != 1), 0, powers)


@implements(ops.Cast)
def cast(op: ops.Cast, x: Array) -> Array:
    if op.to.kind != "V" and op.to.itemsize > 1:
        return x.astype(op.to, copy=False)
    name = op.to.name
    if name == "float8_e8m0fnu":
        return _power_of_two(op, x.astype(np.float64)).astype(op.to)
    if name.startswith("float8") and op.saturate:
        import ml_dtypes

        largest = float(ml_dtypes.finfo(op.to).max)  # type: ignore[no-untyped-call]
        return np.asarray(np.clip(x, -largest, largest)).astype(op.to)
    return x.astype(op.to)


def _power_of_two(op: ops.Cast, x: Array) -> Array:
    """`x` rounded to a power of two from 2**-127 to 2**127; what lies beyond saturates or is NaN."""
    magnitude = np.clip(np.abs(x), 2.0**-127, 2.0**127) if op.saturate else np.abs(x)
    fraction, exponent = np.frexp(magnitude)  # The fraction is from 0.5 up to 1.
    rounds_up = {"up": fraction > 0.5, "down": False, "nearest": fraction >= 0.75}[op.round_mode]
    fits = (magnitude >= 2.0**-127) & (magnitude <= 2.0**127)
    return np.where(fits, np.ldexp(0.5, exponent + rounds_up), np.nan)


@implements(ops.IsInf)
def is_inf(op: ops.IsInf, x: Array) -> Array:
    return (np.isneginf(x) & op.detect_negative) | (np.isposinf(x) & op.detect_positive)
