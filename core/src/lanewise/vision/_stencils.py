"""The linear filters and rank filters that do more than pass their arguments to an operator."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply, apply_all, type_of
from lanewise._frontend.arguments import as_dtype
from lanewise._operators import Convolve, Dilate, Erode, GaussianBlur, Median, Op, Scharr, ShapedRank, Sobel

from ._arguments import Border, Mask, Size, as_mask, fixed_matrix, is_size, outside, real, stencil_size, whole


def convolve(
    image: T | ArrayLike,
    kernel: ArrayLike,
    scale: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    border: Border = "replicate",
    border_value: float = 0,
) -> T:
    """The sum of `kernel` times the pixels under it, divided by `scale` toward zero, and saturated.

    `kernel` has odd sides and int16 coefficients, and is not flipped. `scale` defaults to the absolute value
    of their sum, or to 1 if that is 0. `dtype` is by default the image's. A uint8 image may also give int16
    or int32, and a uint16 one int32. Floats are not rounded.
    """
    weights = fixed_matrix("kernel", kernel)
    if np.any(weights % 1):
        raise InputError("a kernel's coefficients must be whole numbers; multiply them, and pass scale=")
    rows = tuple(tuple(map(int, row)) for row in weights.tolist())
    if scale is None or (whole("scale", scale) == 0 and len(rows) == len(rows[0])):
        scale = max(1, abs(sum(map(sum, rows))))
    result_type = as_dtype(type_of(image).dtype if dtype is None else dtype)
    return apply(Convolve(rows, whole("scale", scale), result_type, **outside(border, border_value)), image)


def gaussian(
    image: T | ArrayLike,
    size: Size,
    sigma: float | None = None,
    *,
    border: Border = "replicate",
    border_value: float = 0,
) -> T:
    """A Gaussian blur with OpenCV's coefficients and rounding. By default `sigma` follows from `size`."""
    spread = 0.0 if sigma is None else real("sigma", sigma)
    return apply(GaussianBlur(stencil_size(size), spread, **outside(border, border_value)), image)


def sobel(
    image: T | ArrayLike, size: int = 3, *, border: Border = "replicate", border_value: float = 0
) -> tuple[T, T]:
    """The derivatives `(gx, gy)`: of uint8, int16 for `size` 3 or 5 and int32 for 7.

    uint16 gives int32, and float32 stays float32.
    """
    gx, gy = apply_all(Sobel(whole("size", size), **outside(border, border_value)), [image])
    return gx, gy


def scharr(image: T | ArrayLike, *, border: Border = "replicate", border_value: float = 0) -> tuple[T, T]:
    """The derivatives `(gx, gy)`, as a 3x3 `sobel` gives them, but smoothed by 3 10 3."""
    gx, gy = apply_all(Scharr(**outside(border, border_value)), [image])
    return gx, gy


def erode(
    image: T | ArrayLike, size: Size | Mask, *, border: Border = "replicate", border_value: float = 0
) -> T:
    """The minimum of the `size` pixels around each. `size` may be a 2-D bool array that marks them."""
    return apply(_rank_filter(Erode, "minimum", size, border, border_value), image)


def dilate(
    image: T | ArrayLike, size: Size | Mask, *, border: Border = "replicate", border_value: float = 0
) -> T:
    """The maximum of the `size` pixels around each. `size` may be a 2-D bool array that marks them."""
    return apply(_rank_filter(Dilate, "maximum", size, border, border_value), image)


def median(
    image: T | ArrayLike, size: Size | Mask, *, border: Border = "replicate", border_value: float = 0
) -> T:
    """The median of the `size` pixels around each. `size` may be a 2-D bool array that marks them.

    Of an even number of pixels, it is the upper of the middle two.
    """
    return apply(_rank_filter(Median, "median", size, border, border_value), image)


def _rank_filter(
    rectangular: type[Erode | Dilate | Median],
    statistic: str,
    size: Size | Mask,
    border: str,
    border_value: float,
) -> Op:
    if is_size(size):
        return rectangular(stencil_size(size), **outside(border, border_value))
    return ShapedRank(as_mask(size), statistic, **outside(border, border_value))
