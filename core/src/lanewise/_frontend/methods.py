"""A symbol's unary operators and methods, with the names, arguments and result types of an ndarray's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from lanewise import _operators as operators
from lanewise._errors import InputError, ModelError
from lanewise._frontend.arguments import as_dtype, as_integers, as_sizes, as_tuple
from lanewise._frontend.operands import FLOAT32, converted, promoted, real_dtype, traced
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import DType
from lanewise._operators import checks

Axes: TypeAlias = int | Sequence[int] | None


def negate(x: Symbol) -> Symbol:
    return 0 - x if real_dtype(x).kind == "u" else traced(operators.Neg(), x)


def absolute(x: Symbol) -> Symbol:
    return x if real_dtype(x).kind in "bu" else traced(operators.Abs(), x)


def invert(x: Symbol) -> Symbol:
    (x,) = promoted(np.invert, x)
    return traced(operators.Not() if x.dtype.kind == "b" else operators.BitwiseNot(), x)


def reshape(x: Symbol, *shape: Any) -> Symbol:
    """A size may also be one of the names in the shape of `x`, or a value."""
    return traced(operators.Reshape(allowzero=True), x, as_sizes(_unpacked(shape), like=x))


def transpose(x: Symbol, *axes: Any) -> Symbol:
    order = _unpacked(axes) if axes else None
    if order is None:
        return traced(operators.Transpose(), x)
    perm = as_tuple(order)
    if x._value.type.shape is not None and len(perm) != x.ndim:
        raise ModelError(f"the axes {perm} do not name each axis of {x!r}")
    return traced(operators.Transpose(perm=checks.normal_axes(perm, len(perm))), x)


def astype(x: Symbol, dtype: DTypeLike, *, copy: bool = True) -> Symbol:
    """`copy` makes no difference, since a value never changes."""
    to = as_dtype(dtype)
    if to is None or not to.isnative:
        raise InputError(f"astype needs a type in this machine's byte order, not {dtype!r}")
    return x if x._value.element == to else traced(operators.Cast(to=to, saturate=False), x)


def sum(x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Symbol:
    dtype = _total_dtype(x, dtype)
    return astype(_reduce(operators.ReduceSum, _accumulable(x, dtype), axis, keepdims), dtype)


def prod(x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Symbol:
    dtype = _total_dtype(x, dtype)
    return astype(_reduce(operators.ReduceProd, _accumulable(x, dtype), axis, keepdims), dtype)


def mean(x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Symbol:
    dtype = _mean_dtype(x, dtype)
    return astype(_reduce(operators.ReduceMean, _accumulable(x, dtype), axis, keepdims), dtype)


def var(
    x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
) -> Symbol:
    dtype = _mean_dtype(x, dtype)
    return astype(_variance(_accumulable(x, dtype), axis, ddof, keepdims), dtype)


def std(
    x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
) -> Symbol:
    dtype = _mean_dtype(x, dtype)
    return astype(traced(operators.Sqrt(), _variance(_accumulable(x, dtype), axis, ddof, keepdims)), dtype)


def max(x: Symbol, axis: Axes = None, *, keepdims: bool = False) -> Symbol:
    return _reduce(operators.ReduceMax, _not_empty(x, axis), axis, keepdims)


def min(x: Symbol, axis: Axes = None, *, keepdims: bool = False) -> Symbol:
    return _reduce(operators.ReduceMin, _not_empty(x, axis), axis, keepdims)


def any(x: Symbol, axis: Axes = None, *, keepdims: bool = False) -> Symbol:
    return _reduce(operators.ReduceMax, astype(x, bool), axis, keepdims)


def all(x: Symbol, axis: Axes = None, *, keepdims: bool = False) -> Symbol:
    return _reduce(operators.ReduceMin, astype(x, bool), axis, keepdims)


def argmax(x: Symbol, axis: int | None = None, *, keepdims: bool = False) -> Symbol:
    return _position(operators.ArgMax, x, axis, keepdims)


def argmin(x: Symbol, axis: int | None = None, *, keepdims: bool = False) -> Symbol:
    return _position(operators.ArgMin, x, axis, keepdims)


def _unpacked(arguments: tuple[Any, ...]) -> Any:
    """`f(2, 3)` means `f((2, 3))`."""
    return arguments[0] if len(arguments) == 1 and not isinstance(arguments[0], str) else arguments


def _total_dtype(x: Symbol, asked: DTypeLike | None) -> DType:
    return np.zeros(1, real_dtype(x)).sum().dtype if asked is None else as_dtype(asked)


def _mean_dtype(x: Symbol, asked: DTypeLike | None) -> DType:
    dtype = real_dtype(x) if asked is None else as_dtype(asked)
    if asked is not None and not checks.is_float(dtype):
        raise InputError(f"a mean's dtype must be a float, not {dtype}: convert the result with .astype()")
    return dtype if checks.is_float(dtype) else np.dtype(np.float64)


def _accumulable(x: Symbol, dtype: DType) -> Symbol:
    """`x` as `dtype`. Narrower floats go on to float32, since their partial results would overflow."""
    x = converted(x, dtype)
    return astype(x, FLOAT32) if checks.is_float(dtype) and dtype.itemsize < FLOAT32.itemsize else x


def _axes(x: Symbol, axis: int | Sequence[int]) -> tuple[int, ...]:
    return as_tuple(axis) if x._value.type.shape is None else checks.normal_axes(as_tuple(axis), x.ndim)


def _reduce(op_type: type[operators.Reduce], x: Symbol, axis: Axes, keepdims: bool) -> Symbol:
    if axis is None:
        return traced(op_type(keepdims=bool(keepdims)), x)
    axes = _axes(x, axis)
    return traced(op_type(keepdims=bool(keepdims)), x, as_integers(axes)) if axes else x


def _not_empty(x: Symbol, axis: Axes) -> Symbol:
    shape = x._value.type.shape
    if shape and 0 in (shape if axis is None else [shape[at] for at in _axes(x, axis)]):
        raise ModelError(f"{x!r} has no largest or smallest element along an empty axis")
    return x


def _variance(x: Symbol, axis: Axes, ddof: float, keepdims: bool) -> Symbol:
    deviations = x - mean(x, axis, keepdims=True)
    squares = deviations * deviations
    if ddof == 0:
        return mean(squares, axis, keepdims=keepdims)
    sizes = traced(operators.Shape(), x)
    if axis is not None:
        sizes = traced(operators.Gather(), sizes, as_integers(axis))
    freedom = traced(operators.Max(), astype(prod(sizes), squares.dtype) - float(ddof), 0)
    return sum(squares, axis, keepdims=keepdims) / freedom


def _position(op_type: type[operators.ArgExtreme], x: Symbol, axis: int | None, keepdims: bool) -> Symbol:
    if real_dtype(x).kind == "b":
        x = astype(x, np.uint8)
    if axis is None:
        position = traced(op_type(keepdims=False), reshape(x, -1))
        return reshape(position, (1,) * x.ndim) if keepdims else position
    if not isinstance(axis, int | np.integer):
        raise InputError(f"argmax and argmin take one axis or None, not {axis!r}")
    return traced(op_type(axis=int(axis), keepdims=bool(keepdims)), x)
