"""The steps between the levels of an image pyramid. Their filter is 1 4 6 4 1 along each axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import format_shape

from . import checks
from .base import LANEWISE, TRAIT, Dim, DType, Shape, Value, function
from .image import IMAGE_TYPES, ImageOp, image_shape

_INT16 = np.dtype(np.int16)


def _level_shape(image: Value) -> Shape:
    shape = image_shape(image)
    if any(isinstance(side, int) and side < 1 for side in shape[:2]):
        raise ModelError(f"a level of a pyramid must have pixels, and this one is {format_shape(shape)}")
    return shape


def _halved(side: Dim) -> Dim:
    return (side + 1) // 2 if isinstance(side, int) else None


def _check_halves(size: Shape, coarse: Shape) -> None:
    if any(checks.differ(_halved(side), half) for side, half in zip(size, coarse, strict=False)):
        raise ModelError(
            f"each side must be twice that of the smaller level, {format_shape(coarse[:2])}, or one less, "
            f"not {format_shape(size)}"
        )


@function("pyr_down")
class PyramidDown(ImageOp, domain=LANEWISE):
    """Every other row and column of the image, blurred by 1 4 6 4 1 with a reflected border.

    The sides are halved, rounding up. Integer results are rounded half up.
    """

    accepts = IMAGE_TYPES

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        height, width, *channels = _level_shape(image)
        return [(_halved(height), _halved(width), *channels)]


class Upsampling(ImageOp, domain=TRAIT):
    """Doubles its last input, as `lanewise.vision.pyr_up` describes, up to the size of its result."""

    accepts = IMAGE_TYPES


class PyramidUp(Upsampling, domain=LANEWISE):
    """Upsamples an image to twice its height and width."""

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        shape = _level_shape(image)
        return [(*(2 * side if isinstance(side, int) else None for side in shape[:2]), *shape[2:])]


class PyramidUpTo(Upsampling, domain=LANEWISE):
    """`PyramidUp`, perhaps without its last row or column."""

    size: tuple[int, int]

    has_result_size = True

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        checks.expect_choice("the number of sides in size", len(self.size), (2,))
        shape = _level_shape(image)
        _check_halves(self.size, shape)
        return [(*self.size, *shape[2:])]


class BetweenLevels(Upsampling, domain=TRAIT):
    """Combines a `fine` level with the next, `coarse` one, which is doubled to its size."""

    def infer_shapes(self, fine: Value, coarse: Value) -> Sequence[Shape]:
        shape, smaller = _level_shape(fine), _level_shape(coarse)
        if len(shape) != len(smaller) or any(map(checks.differ, shape[2:], smaller[2:])):
            raise ModelError(
                f"levels must have the same channels, not {format_shape(shape)} and {format_shape(smaller)}"
            )
        _check_halves(shape[:2], smaller)
        return [shape]


class LaplacianLevel(BetweenLevels, domain=LANEWISE):
    """`fine - pyr_up(coarse)`, from uint8 to int16."""

    accepts = ("uint8",)

    def infer_dtypes(self, fine: DType, coarse: DType) -> Sequence[DType]:
        return [_INT16]


class CollapseLevel(BetweenLevels, domain=LANEWISE):
    """`fine + pyr_up(coarse)` of int16, saturated to `dtype`."""

    dtype: DType = _INT16

    accepts = ("int16",)

    def __post_init__(self) -> None:
        checks.expect_choice("dtype", str(self.dtype), ("uint8", "int16"))

    def infer_dtypes(self, fine: DType, coarse: DType) -> Sequence[DType]:
        return [self.dtype]
