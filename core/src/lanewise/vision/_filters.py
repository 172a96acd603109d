"""Operators that look at a pixel's neighbours."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._errors import InputError
from lanewise._frontend.apply import Tensor, TensorLike, apply, apply_all
from lanewise._operators.image import BoxBlur, Convolve, Dilate, Erode, GaussianBlur, Median, Sobel
from lanewise._operators.image_corners import HarrisCorners
from lanewise.vision._arguments import Border, Size, fixed_matrix, outside, real, stencil_size, whole


def convolve(
    image: TensorLike,
    kernel: ArrayLike,
    scale: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    border: Border = "replicate",
    border_value: int = 0,
) -> Tensor:
    """The sum of `kernel` times the pixels under it, divided by `scale` toward zero, and saturated.

    `kernel` has odd sides and int16 coefficients, and is not flipped. `scale` defaults to the absolute value
    of their sum, or to 1 if that is 0. `dtype` is uint8 (the default), int16 or int32.
    """
    weights = fixed_matrix("kernel", kernel)
    if np.any(weights % 1):
        raise InputError("a kernel's coefficients must be whole numbers; multiply them, and pass scale=")
    rows = tuple(tuple(map(int, row)) for row in weights.tolist())
    if scale is None or (whole("scale", scale) == 0 and len(rows) == len(rows[0])):
        scale = max(1, abs(sum(map(sum, rows))))
    try:
        result_type = np.dtype(np.uint8 if dtype is None else dtype)
    except TypeError:
        raise InputError(f"dtype must be uint8, int16 or int32, not {dtype!r}") from None
    return apply(Convolve(rows, whole("scale", scale), result_type, **outside(border, border_value)), image)


def gaussian(
    image: TensorLike,
    size: Size,
    sigma: float | None = None,
    *,
    border: Border = "replicate",
    border_value: int = 0,
) -> Tensor:
    """A Gaussian blur with OpenCV's coefficients and rounding. By default `sigma` follows from `size`."""
    spread = 0.0 if sigma is None else real("sigma", sigma)
    return apply(GaussianBlur(stencil_size(size), spread, **outside(border, border_value)), image)


def box(image: TensorLike, size: Size, *, border: Border = "replicate", border_value: int = 0) -> Tensor:
    """The mean of the `size` pixels around each, rounded to the nearest."""
    return apply(BoxBlur(stencil_size(size), **outside(border, border_value)), image)


def median(image: TensorLike, size: Size, *, border: Border = "replicate", border_value: int = 0) -> Tensor:
    """The median of the `size` pixels around each."""
    return apply(Median(stencil_size(size), **outside(border, border_value)), image)


def erode(image: TensorLike, size: Size, *, border: Border = "replicate", border_value: int = 0) -> Tensor:
    """The least of the `size` pixels around each."""
    return apply(Erode(stencil_size(size), **outside(border, border_value)), image)


def dilate(image: TensorLike, size: Size, *, border: Border = "replicate", border_value: int = 0) -> Tensor:
    """The greatest of the `size` pixels around each."""
    return apply(Dilate(stencil_size(size), **outside(border, border_value)), image)


def sobel(
    image: TensorLike, size: int = 3, *, border: Border = "replicate", border_value: int = 0
) -> tuple[Tensor, Tensor]:
    """The derivatives `(gx, gy)`: int16 for `size` 3 or 5, and int32 for 7."""
    gx, gy = apply_all(Sobel(whole("size", size), **outside(border, border_value)), [image])
    return gx, gy


def harris_corners(
    image: TensorLike,
    threshold: float,
    min_distance: float = 5,
    sensitivity: float = 0.04,
    gradient_size: int = 3,
    block_size: int = 3,
    *,
    border: Border = "replicate",
    border_value: int = 0,
) -> Tensor:
    """The corners of a grey image: `(n, 3)` float32 rows of x, y and strength, strongest first.

    A corner is a local maximum of the Harris response that is above `threshold`, and is at least
    `min_distance` from each stronger corner. A white square's corners on black have strength 0.097.
    `gradient_size` and `block_size` are 3, 5 or 7.
    """
    detector = HarrisCorners(
        real("threshold", threshold),
        real("min_distance", min_distance),
        real("sensitivity", sensitivity),
        whole("gradient_size", gradient_size),
        whole("block_size", block_size),
        **outside(border, border_value),
    )
    return apply(detector, image)
