"""Image operators whose result at a pixel depends on that pixel alone: blends, angles and HSV."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import format_shape

from . import checks
from .base import LANEWISE, TRAIT, DType, Shape, Value, function
from .image import ImageOp, common_shape


class AddWeighted(ImageOp, domain=LANEWISE):
    """`a * weights[0] + b * weights[1] + weights[2]`, with each operation rounded to float32.

    An integer result is then rounded half to even, and saturated.
    """

    accepts = ("uint8", "uint16", "int16", "float32")

    def images(self, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
        return inputs[:1]

    def infer_dtypes(self, a: DType, b: DType, weights: DType) -> Sequence[DType]:
        return [a]

    def infer_shapes(self, a: Value, b: Value, weights: Value) -> Sequence[Shape]:
        checks.expect_choice("the other image's type", str(b.element), sorted({str(a.element), "uint8"}))
        checks.expect_choice("the weights' type", str(weights.element), ["float32"])
        if weights.rank != 1 or checks.differ(weights.shape[0], 3):
            raise ModelError(f"there must be three weights, not shape {format_shape(weights.shape)}")
        return [common_shape(a, b)]


@function()
class Phase(ImageOp, domain=LANEWISE):
    """The angle of each int16 or float32 gradient, in float32 radians from 0 to 2π. No gradient gives 0."""

    accepts = ("int16", "float32")

    def infer_dtypes(self, gx: DType, gy: DType) -> Sequence[DType]:
        return [np.dtype(np.float32)]

    def infer_shapes(self, gx: Value, gy: Value) -> Sequence[Shape]:
        return [common_shape(gx, gy)]


class HsvConversion(ImageOp, domain=TRAIT):
    """Hue counts steps of two degrees from red, so it runs from 0 to 179."""

    is_bgr: bool = False

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        if image.rank != 3:
            raise ModelError(f"the image must be (height, width, 3), not {format_shape(image.shape)}")
        checks.expect_size("the number of channels", image.shape[2], [3])
        return [(*image.shape[:2], 3)]


class RgbToHsv(HsvConversion, domain=LANEWISE):
    """Hue and saturation are the exact ones, rounded half up. Both are 0 for grey."""


class HsvToRgb(HsvConversion, domain=LANEWISE):
    """A channel is `value - ((value * saturation * fade * 1097 >> 16) + 64 >> 7)`. Hues past 179 wrap.

    `fade` is the distance from the hue to the channel's own, less 30, and kept within 0 to 30. The rest
    divides by 255 * 30 in 16-bit steps.
    """
