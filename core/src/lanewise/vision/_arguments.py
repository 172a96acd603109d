"""Turns what users pass into operators' attributes."""

from __future__ import annotations

import operator
from collections.abc import Sequence, Sized
from typing import Any, Literal, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._errors import InputError
from lanewise._frontend.apply import T, as_type
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import Array, format_shape

Border: TypeAlias = Literal["replicate", "constant", "reflect", "valid"]
Size: TypeAlias = int | tuple[int, int]
Mask: TypeAlias = Array | Sequence[Sequence[bool]]


def outside(border: str, border_value: float) -> dict[str, Any]:
    return {"border": word(border), "border_value": as_level(border_value)}


def as_level(given: float) -> float:
    """A `border_value`. A whole one becomes an int, as integer images need."""
    level = real("border_value", given)
    return int(level) if level.is_integer() and abs(level) < 2**31 else level


def as_border(given: Border) -> str:
    return word(given)


def as_interpolation(given: Literal["nearest", "bilinear", "area"]) -> str:
    return word(given)


def word(given: object) -> str:
    return str(given).lower()


def whole(name: str, given: Any) -> int:
    try:
        return int(given) if isinstance(given, float) and given.is_integer() else operator.index(given)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {given!r}") from None


def real(name: str, given: Any) -> float:
    try:
        return float(given)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a number, not {given!r}") from None


def height_and_width(given: tuple[int, int]) -> tuple[int, int]:
    try:
        height, width = given
    except (TypeError, ValueError):
        raise InputError(f"size must be (height, width), not {given!r}") from None
    return whole("a height", height), whole("a width", width)


def quarter_turns(given: int) -> int:
    return whole("turns", given) % 4


def stencil_size(given: Size) -> tuple[int, int]:
    return height_and_width(given) if isinstance(given, Sized) else (whole("size", given),) * 2


def as_mask(given: Size | Mask) -> tuple[tuple[bool, ...], ...]:
    mask = fixed_matrix("size", given)
    if np.any((mask != 0) & (mask != 1)):
        raise InputError("a 2-D size must hold only bools, or 0 and 1")
    return tuple(map(tuple, mask.astype(bool).tolist()))


def is_size(given: Size | Mask) -> TypeGuard[Size]:
    """Whether it is a number or a pair, and not a mask with rows."""
    if isinstance(given, list | tuple):
        return not any(isinstance(row, list | tuple) or np.ndim(row) for row in given)
    return not isinstance(given, np.ndarray) or given.ndim < 2


def fixed_matrix(name: str, given: Any) -> Array:
    """A matrix that is known before the model runs, as float64."""
    try:
        matrix = np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a fixed array of numbers, not {given!r}") from None
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError(f"{name} must be a 2-D array of finite numbers, not {given!r}")
    return matrix


def as_floats(name: str, given: T | ArrayLike, dtype: DTypeLike = np.float32) -> T | Array:
    """Numbers that may change from call to call. A list must become an array, or it is compiled in."""
    if isinstance(given, Symbol):
        return as_type(given, dtype)
    try:
        with np.errstate(over="ignore"):
            return np.asarray(given, dtype)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be an array of numbers, not {given!r}") from None


def as_boxes(given: T | ArrayLike) -> T | Array:
    boxes = as_floats("boxes", given)
    if not isinstance(boxes, np.ndarray):
        return boxes
    if boxes.shape != (0,) and boxes.shape[1:] != (4,):
        raise InputError(f"boxes must have shape (n, 4), not {format_shape(boxes.shape)}")
    return boxes.reshape(-1, 4)
