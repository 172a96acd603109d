"""The image functions that do more than pass their arguments to an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._errors import InputError
from lanewise._frontend.apply import Tensor, TensorLike, apply, apply_all
from lanewise._frontend.arguments import as_dtype
from lanewise._operators import ConvertColor, Convolve, GaussianBlur, Sobel, TableLookup

from ._arguments import Border, Size, fixed_matrix, outside, real, stencil_size, whole, word

_FORMAT_ALIASES = {"grey": "gray", "iyuv": "i420", "yuy2": "yuyv"}


def convolve(
    image: TensorLike,
    kernel: ArrayLike,
    scale: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    border: Border = "replicate",
    border_value: float = 0,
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
    border_value: float = 0,
) -> Tensor:
    """A Gaussian blur with OpenCV's coefficients and rounding. By default `sigma` follows from `size`."""
    spread = 0.0 if sigma is None else real("sigma", sigma)
    return apply(GaussianBlur(stencil_size(size), spread, **outside(border, border_value)), image)


def sobel(
    image: TensorLike, size: int = 3, *, border: Border = "replicate", border_value: float = 0
) -> tuple[Tensor, Tensor]:
    """The derivatives `(gx, gy)`: int16 for `size` 3 or 5, and int32 for 7."""
    gx, gy = apply_all(Sobel(whole("size", size), **outside(border, border_value)), [image])
    return gx, gy


def convert_color(
    image: TensorLike | Sequence[TensorLike],
    source: str,
    target: str,
    matrix: Literal["bt601", "bt709"] = "bt601",
    full_range: bool = False,
) -> Tensor:
    """Convert between "nv12", "nv21", "i420", "yuyv", "rgb", "bgr", "rgba", "bgra" and "gray".

    A 4:2:0 frame is `(height * 3 // 2, width)`. As a source it may be a tuple of its planes instead, which
    is how to crop one. YUYV is `(height, width, 2)`. Luma runs from 16 to 235 unless `full_range` is set.
    """
    source, target = (_FORMAT_ALIASES.get(word(name), word(name)) for name in (source, target))
    planes = image if isinstance(image, tuple | list) else [image]
    return apply(ConvertColor(source, target, word(matrix), bool(full_range)), *planes)


def lookup(image: TensorLike, table: TensorLike) -> Tensor:
    """`table[image]`, for a table of 256 uint8, int8, int16, int32 or float32 entries.

    A list of grey levels counts as uint8.
    """
    if isinstance(table, list | tuple | range) and all(level in range(256) for level in table):
        table = np.array(table, np.uint8)
    return apply(TableLookup(), image, table)
