"""The image functions that do more than pass their arguments to an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._errors import InputError
from lanewise._frontend.apply import Tensor, TensorLike, apply, apply_all
from lanewise._frontend.arguments import as_dtype
from lanewise._ir.types import Array
from lanewise._operators import ConvertColor, Convolve, GaussianBlur, Sobel, TableLookup, WarpAffine

from ._arguments import Border, Size, fixed_matrix, height_and_width, outside, real, stencil_size, whole, word

_FORMAT_ALIASES = {"grey": "gray", "iyuv": "i420", "yuy2": "yuyv"}
_FARTHEST_SAMPLE = 2**30  # In pixels. With the fraction bits, that fits int64.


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


def warp_affine(
    image: TensorLike,
    matrix: ArrayLike,
    size: tuple[int, int],
    *,
    border: Border = "constant",
    border_value: float = 0,
) -> Tensor:
    """The image moved by the 2x3 `matrix`, which maps a source `(x, y, 1)` to its place in the result.

    The result always has `size`, which is `(height, width)`, so the "valid" border acts as "constant".
    """
    warp = WarpAffine(height_and_width(size), **outside(border, border_value))
    return apply(warp, image, _fixed_point_inverse(fixed_matrix("matrix", matrix), warp.size))


def _fixed_point_inverse(matrix: Array, size: tuple[int, int]) -> Array:
    if matrix.shape != (2, 3) and not (matrix.shape == (3, 3) and np.allclose(matrix[2], (0, 0, 1))):
        raise InputError(f"matrix must be 2x3, or 3x3 with a last row of 0, 0, 1, not {matrix.tolist()}")
    (a, b, c), (d, e, f) = matrix[:2].tolist()
    with np.errstate(all="ignore"):
        inverse = np.array([[e, -b, b * f - c * e], [-d, a, c * d - a * f]]) / (a * e - b * d)
        reach = np.abs(inverse) @ np.array([size[1], size[0], 1], np.float64)
    if not np.all(reach < _FARTHEST_SAMPLE):
        raise InputError(
            f"matrix must be invertible, and bring pixels from within {_FARTHEST_SAMPLE:,} of the origin, "
            f"not {matrix.tolist()}"
        )
    return np.asarray(np.rint(inverse * 2.0**WarpAffine.MATRIX_BITS), np.int64)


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
