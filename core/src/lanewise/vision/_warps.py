"""The functions that sample an image at positions which matrices, maps or boxes give."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lanewise import _operators as operators
from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import Array, format_shape

from ._arguments import Border, as_boxes, as_floats, height_and_width, outside, word

Interpolation: TypeAlias = Literal["nearest", "bilinear"]


def warp_affine(
    image: T | ArrayLike,
    matrix: T | ArrayLike,
    size: tuple[int, int],
    *,
    interpolation: Interpolation = "bilinear",
    border: Border = "constant",
    border_value: float = 0,
) -> T:
    """The image moved by the 2x3 `matrix`, which maps a source `(x, y, 1)` to its place in the result.

    The result always has `size`, which is `(height, width)`, so the "valid" border acts as "constant".
    `(n, 2, 3)` matrices give `n` results. A matrix with no inverse is an error if it is an array, and gives
    `border_value` if it is a run-time value.
    """
    warp = operators.WarpAffine(height_and_width(size), **_sampling(interpolation, border, border_value))
    return apply(warp, image, _inverse(operators.InvertAffine(warp.size), matrix, rows=2))


def warp_perspective(
    image: T | ArrayLike,
    matrix: T | ArrayLike,
    size: tuple[int, int],
    *,
    interpolation: Interpolation = "bilinear",
    border: Border = "constant",
    border_value: float = 0,
) -> T:
    """As `warp_affine`, for `(3, 3)` or `(n, 3, 3)` matrices from the source to the result."""
    warp = operators.WarpPerspective(height_and_width(size), **_sampling(interpolation, border, border_value))
    return apply(warp, image, _inverse(operators.InvertPerspective(), matrix, rows=3))


def remap(
    image: T | ArrayLike,
    x: T | ArrayLike,
    y: T | ArrayLike,
    *,
    interpolation: Interpolation = "bilinear",
    border: Border = "constant",
    border_value: float = 0,
) -> T:
    """The image sampled at the positions in the maps `x` and `y`, whose shape the result has.

    A position that is not finite gives `border_value`.
    """
    op = operators.Remap(**_sampling(interpolation, border, border_value))
    return apply(op, image, as_floats("x", x), as_floats("y", y))


def crop_and_resize(
    image: T | ArrayLike,
    boxes: T | ArrayLike,
    size: tuple[int, int],
    *,
    interpolation: Interpolation = "bilinear",
    border: Border = "replicate",
    border_value: float = 0,
) -> T:
    """`(n, *size)` crops, with the image's channels, for `(n, 4)` boxes of (x0, y0, x1, y1).

    Boxes lie along pixel edges, so whole ones mean `image[y0:y1, x0:x1]`. A box that is not finite gives
    `border_value`.
    """
    warp = operators.WarpAffine(height_and_width(size), **_sampling(interpolation, border, border_value))
    invert, corners = operators.InvertBoxes(warp.size), as_boxes(boxes)
    inverse = apply(invert, corners) if isinstance(corners, Symbol) else _inverted_now(invert, corners)[0]
    return apply(warp, image, inverse)


def _sampling(interpolation: str, border: str, border_value: float) -> dict[str, Any]:
    return {"interpolation": word(interpolation), **outside(border, border_value)}


def _inverse(invert: operators.InverseMatrices, matrix: T | ArrayLike, rows: int) -> T | Array:
    is_float32 = isinstance(matrix, Symbol) and matrix.dtype != np.float64
    given = as_floats("matrix", matrix, np.float32 if is_float32 else np.float64)
    if isinstance(given, Symbol):
        return apply(invert, given)
    if given.shape == (3, 3) and np.allclose(given[rows:], (0, 0, 1)):
        given = given[:rows]
    if given.ndim not in (2, 3) or given.shape[-2:] != (rows, 3):
        choices = "2x3, or 3x3 with a last row of 0, 0, 1," if rows == 2 else "3x3,"
        shown = given.tolist() if given.size <= 9 else f"of shape {format_shape(given.shape)}"
        raise InputError(f"matrix must be {choices} or of shape (n, {rows}, 3), not {shown}")
    inverse, is_usable = _inverted_now(invert, given)
    if not is_usable.all():
        reach = f", and bring pixels from within {operators.Warp.FARTHEST:,} of the origin" * (rows == 2)
        raise InputError(f"matrix must be finite and invertible{reach}, not {given[~is_usable][0].tolist()}")
    return inverse


def _inverted_now(invert: operators.InverseMatrices, given: Array) -> tuple[Array, Array]:
    with np.errstate(all="ignore"):
        return invert.stored(invert.inverses(given.astype(np.float64)))
