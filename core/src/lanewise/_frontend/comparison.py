"""NumPy's meaning for `== != < <= > >=`: numbers compare truly, whatever their types."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

from lanewise import _operators as operators
from lanewise._errors import ModelError
from lanewise._frontend.operands import (
    as_numpy_takes,
    converted,
    is_python_number,
    promoted,
    real_dtype,
    traced,
)
from lanewise._frontend.refusals import TO_BRANCH
from lanewise._frontend.symbol import Symbol
from lanewise._ir.op import Op
from lanewise._ir.value import Value

_OPERATORS: dict[np.ufunc, Op] = {
    np.equal: operators.Equal(),
    np.less: operators.Less(),
    np.less_equal: operators.LessOrEqual(),
    np.greater: operators.Greater(),
    np.greater_equal: operators.GreaterOrEqual(),
}
_MIRRORED: dict[np.ufunc, np.ufunc] = {
    np.less: np.greater,
    np.less_equal: np.greater_equal,
    np.greater: np.less,
    np.greater_equal: np.less_equal,
}
_UINT8, _UINT64 = np.dtype(np.uint8), np.dtype(np.uint64)


def equality(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    """`==` or `!=`. What holds no numbers, such as None or text, is left to Python, and is unequal."""
    if isinstance(a, Symbol) and isinstance(b, Symbol):
        return _Equality(ufunc, a, b)
    return compare(ufunc, a, b) if _holds_numbers(a) and _holds_numbers(b) else NotImplemented


def compare(ufunc: np.ufunc, a: Any, b: Any) -> Symbol:
    if ufunc is np.not_equal:
        return ~compare(np.equal, a, b)
    if not isinstance(a, Symbol):
        return compare(_MIRRORED.get(ufunc, ufunc), b, a)
    b, dtype = as_numpy_takes(b), real_dtype(a)
    # NumPy rounds a 64-bit integer to float64 before it compares it with a float.
    if dtype.kind in "biu" and is_python_number(b) and (type(b) is int or dtype.itemsize < 8):
        return _integers_with_number(ufunc, _ordered(a), b)
    a, b = promoted(ufunc, a, b)
    if real_dtype(a) != real_dtype(b):
        return _int64_with_uint64(ufunc, a, b)
    return traced(_OPERATORS[ufunc], _ordered(a), _ordered(b))


def _holds_numbers(x: object) -> bool:
    is_array = hasattr(type(x), "__array__") or hasattr(x, "__array_interface__")
    return (is_array or isinstance(x, Number | Sequence)) and not isinstance(x, str | bytes | type)


def _ordered(x: Any) -> Any:
    """Bools become uint8, as Less and Greater take only numbers."""
    return converted(x, _UINT8) if real_dtype(x).kind == "b" else x


def _integers_with_number(ufunc: np.ufunc, x: Symbol, number: float) -> Symbol:
    """Compares in the type of `x`, so that a frame is not widened to be compared with 127.5 or 300."""
    bounds = np.iinfo(x.dtype)
    if not bounds.min <= number <= bounds.max or (ufunc is np.equal and number != int(number)):
        # Every element gives the answer that 0 does.
        always = ufunc(np.int8(0), number)
        return traced(operators.GreaterOrEqual() if always else operators.Less(), x, bounds.min)
    whole = math.ceil(number) if ufunc in (np.less, np.greater_equal) else math.floor(number)
    return traced(_OPERATORS[ufunc], x, converted(whole, x.dtype))


def _int64_with_uint64(ufunc: np.ufunc, a: Any, b: Any) -> Symbol:
    """No type holds both, so negative elements are answered apart."""
    signed, if_negative = (a, ufunc(-1, 0)) if a.dtype.kind == "i" else (b, ufunc(0, -1))
    result = traced(_OPERATORS[ufunc], converted(a, _UINT64), converted(b, _UINT64))
    is_negative: Symbol = signed < 0  # Or an array, which combines with a symbol alike.
    return result | is_negative if if_negative else result & ~is_negative


class _Equality(Symbol):
    """`a == b` or `a != b` of two symbols: a mask, unless Python asks for its truth.

    `x in values` and `values.index(x)` do ask, and mean identity. They meet symbols of any shape and graph,
    so the node is added only when the mask is used.
    """

    def __init__(self, ufunc: np.ufunc, a: Symbol, b: Symbol) -> None:
        self._builder = a._builder
        self._ufunc, self._operands = ufunc, (a, b)

    @cached_property
    def _value(self) -> Value:  # type: ignore[override]
        return compare(self._ufunc, *self._operands)._value

    def __bool__(self) -> bool:
        a, b = self._operands
        if a is not b:
            remedy = f"write `is` to tell values apart; to go by their elements, {TO_BRANCH}"
            if _is_single(a) and _is_single(b):  # NumPy would go by the elements, and otherwise refuses.
                raise ModelError(f"whether {a!r} equals {b!r} is not known until the model runs: {remedy}")
            message = f"two values were compared as objects, and their elements were ignored: {remedy}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return (a is b) == (self._ufunc is np.equal)


def _is_single(x: Symbol) -> bool:
    shape = x._value.type.shape
    return shape is not None and all(dim == 1 for dim in shape)
