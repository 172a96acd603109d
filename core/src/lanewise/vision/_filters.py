"""The filters whose functions do more than pass their arguments on."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._errors import InputError
from lanewise._frontend.apply import Tensor, TensorLike, apply, apply_all
from lanewise._frontend.arguments import as_dtype
from lanewise._operators.image import Convolve, GaussianBlur, Sobel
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
    result_type = as_dtype(np.uint8 if dtype is None else dtype)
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


def sobel(
    image: TensorLike, size: int = 3, *, border: Border = "replicate", border_value: int = 0
) -> tuple[Tensor, Tensor]:
    """The derivatives `(gx, gy)`: int16 for `size` 3 or 5, and int32 for 7."""
    gx, gy = apply_all(Sobel(whole("size", size), **outside(border, border_value)), [image])
    return gx, gy
