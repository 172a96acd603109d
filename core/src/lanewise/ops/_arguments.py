"""Turns convenient Python arguments into an operator's attributes and inputs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike

from lanewise import _operators as operators
from lanewise._errors import InputError
from lanewise._frontend.apply import Tensor, TensorLike, apply, as_tensor, is_literal, type_of
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import DType, Shape

Integers: TypeAlias = TensorLike | Sequence[int | str | Tensor | None]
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
    return as_tensor(x).shape


def per_axis(numbers: PerAxis, x: TensorLike, *, times: int = 1) -> tuple[int, ...]:
    """One number is repeated `times` for each spatial axis of `x`."""
    return as_tuple(numbers) * (1 if np.iterable(numbers) else times * (len(shape_of(x)) - 2))


def window(x: TensorLike, strides: PerAxis, dilations: PerAxis, pads: PerAxis) -> dict[str, Any]:
    """The attributes that say how a window slides over `x`."""
    return {
        "strides": per_axis(strides, x),
        "dilations": per_axis(dilations, x),
        "pads": per_axis(pads, x, times=2),
    }


def as_integers(given: Integers | None) -> TensorLike | None:
    if given is None or isinstance(given, Symbol | np.ndarray):
        return given
    entries: list[Any] = list(given) if isinstance(given, Sequence) else [given]
    if not any(isinstance(entry, Symbol) for entry in entries):
        return as_tensor(as_tuple(entries), np.int64)
    int64 = operators.Cast(np.dtype(np.int64))
    parts = [
        apply(operators.Reshape(), apply(int64, entry), [-1])
        if isinstance(entry, Symbol)
        else as_integers(entry)
        for entry in entries
    ]
    return apply(operators.Concat(0), *parts)


def as_sizes(given: Integers | None, like: TensorLike | None = None) -> TensorLike | None:
    """`as_integers`, where a name stands for the size that has that name in the shape of `like`."""

    def resolved(size: Any) -> Any:
        if size is not None and not isinstance(size, str):
            return size
        if size is None or like is None or size not in shape_of(like):
            raise InputError(f"the size {size!r} is not known here: give a number, or a value from ops.shape")
        axis = shape_of(like).index(size)
        return apply(operators.Shape(axis, axis + 1), like)

    return as_integers(list(map(resolved, given)) if isinstance(given, Sequence) else given)


def as_pads(given: Integers) -> TensorLike | None:
    """Pairs of (before, after) become all the befores, then all the afters."""
    pairs: Any = given
    if isinstance(given, Sequence) and all(isinstance(pair, Sequence) and len(pair) == 2 for pair in given):
        return as_integers([pair[side] for side in (0, 1) for pair in pairs])
    return as_integers(given)


def as_operands(inputs: Sequence[Any]) -> Sequence[TensorLike]:
    """Operands that are given one by one, or as one list of arrays and values."""
    is_list = len(inputs) == 1 and isinstance(inputs[0], list | tuple)
    return inputs[0] if is_list and not all(map(is_literal, inputs[0])) else inputs


def typed_like(number: TensorLike | None, x: TensorLike) -> Tensor | None:
    """A Python number in the type that `x` is computed in."""
    type = type_of(x)
    return None if number is None else as_tensor(number, np.float32 if type.quantization else type.dtype)


def of_one_type(*operands: TensorLike) -> list[Tensor | None]:
    """Python numbers take the type of the first tensor among `operands`, or else the widest of their own."""
    model = next((x for x in operands if not is_literal(x)), list(operands))
    return [typed_like(x, model) for x in operands]  # type: ignore[arg-type]
