"""Sampling images at the positions that matrices or maps give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, TRAIT, DType, Shape, Value
from .image import IMAGE_TYPES, Bordered, common_shape, image_shape
from .image_resize import check_sides, resampled_shape


class Warp(Bordered, domain=TRAIT, kw_only=True):
    """Samples the image at a position for each result. The "valid" border is the same as "constant".

    A position is a pixel and a fraction of `fraction_bits`. uint8 is blended exactly. The wider types take
    `a + (b - a) * fraction` in float32, across and then down. Whole numbers are rounded once, half up.
    A float position is limited to `FARTHEST` and rounded, halves to even. If not finite, it is `NOWHERE`.
    """

    interpolation: str = "bilinear"

    accepts = IMAGE_TYPES
    FRACTION_BITS: ClassVar[int] = 12
    FARTHEST: ClassVar[int] = 2**30
    NOWHERE: ClassVar[int] = -(2**31)  # The pixel that gives `border_value`, whatever the border.

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.expect_choice("interpolation", self.interpolation, ("nearest", "bilinear"))

    def images(self, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
        return inputs[:1]

    def fraction_bits(self, dtype: DType) -> int:
        """`FRACTION_BITS` keep a blend of bytes within 32 bits. Otherwise, as many as a float32 has."""
        return self.FRACTION_BITS if dtype == np.uint8 and self.interpolation == "bilinear" else 24


def _warped_shape(image: Value, size: tuple[int, int], inverse: Value, dtype: DType, rows: int) -> Shape:
    if inverse.element != dtype:
        raise ModelError(f"the inverse matrix must be {dtype}, not {inverse.element}")
    batch = checks.expect_rank("the inverse matrix", inverse, 2, 3)[:-2]
    checks.expect_shape("the inverse matrix", inverse, (*batch, rows, 3))
    return (*batch, *resampled_shape(image, size))


class WarpAffine(Warp, domain=LANEWISE):
    """One result for `inverse`, or for each of a batch. "nearest" rounds positions half up.

    `inverse` is int64, 2 by 3, with `MATRIX_BITS` fraction bits. Its rows (a, b, c) give the source's x and y
    as `(a * x >> shift) + (b * y + c >> shift)`, where the shift leaves `fraction_bits`.
    """

    size: tuple[int, int]

    has_result_size = True
    MATRIX_BITS: ClassVar[int] = 32

    def infer_dtypes(self, image: DType, inverse: DType) -> Sequence[DType]:
        return [image]

    def infer_shapes(self, image: Value, inverse: Value) -> Sequence[Shape]:
        return [_warped_shape(image, self.size, inverse, checks.INT64, 2)]


class WarpPerspective(Warp, domain=LANEWISE):
    """One result for `inverse`, which is float32 and 3 by 3, or for each of a batch.

    Each row (a, b, c) gives `a * x + (b * y + c)` in float32. The first two over the last are the position.
    """

    size: tuple[int, int]

    has_result_size = True

    def infer_shapes(self, image: Value, inverse: Value) -> Sequence[Shape]:
        return [_warped_shape(image, self.size, inverse, checks.FLOAT32, 3)]


class Remap(Warp, domain=LANEWISE):
    """See `lanewise.vision.remap`."""

    def infer_shapes(self, image: Value, x: Value, y: Value) -> Sequence[Shape]:
        for name, positions in ("x", x), ("y", y):
            checks.expect_choice(f"the type of {name}", str(positions.element), ["float32"])
            checks.expect_min_rank(name, positions, 1)
        shape = image_shape(image)
        check_sides("image", shape[:2])
        return [(*common_shape(x, y), *shape[2:])]
