"""Turns Python's types, axes and sizes into an operator's attributes and inputs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise import _operators as operators
from lanewise._errors import InputError
from lanewise._frontend.apply import T, TensorLike, apply, as_tensor
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import Array, DType, Shape

_Whole: TypeAlias = int | np.integer[Any]
Integers: TypeAlias = T | Array | _Whole | Sequence[T | ArrayLike | None]
"""A vector of integers, one integer, or a list of integers and scalar values."""
PerAxis: TypeAlias = int | Sequence[int]
"""A number for each spatial axis, or one for all."""


@overload
def as_dtype(dtype: None) -> None: ...
@overload
def as_dtype(dtype: DTypeLike) -> DType: ...
def as_dtype(dtype: DTypeLike | None) -> DType | None:
    try:
        return None if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{dtype!r} is not a NumPy dtype") from error


def as_tuple(numbers: PerAxis) -> tuple[int, ...]:
    listed: Any = numbers if np.iterable(numbers) else [numbers]
    try:
        return tuple(map(operator.index, listed))
    except TypeError as error:
        raise InputError(f"expected whole numbers, not {numbers!r}") from error


def shape_of(x: TensorLike) -> Shape:
    """Unlike `x.shape`, this leaves a jitted function's sizes open."""
    tensor = as_tensor(x)
    return tensor._traced_shape if isinstance(tensor, Symbol) else tensor.shape


def as_integers(given: Integers[T] | None) -> T | Array | None:
    if given is None or isinstance(given, Symbol | np.ndarray):
        return given
    entries: list[Any] = list(given) if isinstance(given, Sequence) else [given]
    if not any(isinstance(entry, Symbol) for entry in entries):
        return as_tensor(as_tuple(entries), np.int64)
    parts: list[T | Array | None] = [_as_vector(entry) for entry in entries]
    return apply(operators.Concat(0), *parts)


def _as_vector(entry: Integers[T]) -> T | Array | None:
    if not isinstance(entry, Symbol):
        return as_integers(entry)
    return apply(operators.Reshape(), apply(operators.Cast(np.dtype(np.int64)), entry), [-1])


def as_sizes(given: Integers[T] | None, like: T | ArrayLike | None = None) -> T | Array | None:
    """`as_integers`, where a name stands for the size that has that name in the shape of `like`."""

    def resolved(size: Any) -> Any:
        if size is not None and not isinstance(size, str):
            return size
        if size is None or like is None or size not in shape_of(like):
            raise InputError(f"the size {size!r} is not known here: give a number, or a value from ops.shape")
        axis = shape_of(like).index(size)
        return apply(operators.Shape(axis, axis + 1), like)

    return as_integers(list(map(resolved, given)) if isinstance(given, Sequence) else given)
