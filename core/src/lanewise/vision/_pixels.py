"""Warping, colour conversion and lookup, whose functions do more than pass their arguments on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lanewise._errors import InputError
from lanewise._frontend.apply import Tensor, TensorLike, apply
from lanewise._ir.types import Array
from lanewise._operators.image import TableLookup
from lanewise._operators.image_color import ConvertColor
from lanewise._operators.image_geometry import WarpAffine
from lanewise.vision._arguments import Border, fixed_matrix, height_and_width, outside, word

_FORMAT_ALIASES = {"grey": "gray", "iyuv": "i420", "yuy2": "yuyv"}
_FARTHEST_SAMPLE = 2**30  # In pixels. With the fraction bits, that fits int64.


def warp_affine(
    image: TensorLike,
    matrix: ArrayLike,
    size: tuple[int, int],
    *,
    border: Border = "constant",
    border_value: int = 0,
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
