"""Counts, sums and extremes of whole images."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import format_shape

from .base import LANEWISE, DType, Shape, Value, function
from .image import ImageOp, image_shape

_INT32, _FLOAT32 = np.dtype(np.int32), np.dtype(np.float32)
_NUMBERS = ("uint8", "uint16", "int16", "int32", "float32")


def _shape_with_pixels(image: Value, channels: Collection[int] = (1, 3, 4)) -> Shape:
    shape = image_shape(image, channels)
    if 0 in shape:
        raise ModelError(f"the image must have at least one pixel, not shape {format_shape(shape)}")
    return shape


@function()
class Histogram(ImageOp, domain=LANEWISE):
    """How many pixels fall in each bin: int32 `(bins,)`, or `(channels, bins)`.

    A level's bin is `level * bins // 256`, and there are at most 256.
    """

    bins: int = 256

    def __post_init__(self) -> None:
        if not 1 <= self.bins <= 256:
            raise ModelError(f"bins must be from 1 to 256, not {self.bins}")

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [_INT32]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [(*_shape_with_pixels(image)[2:], self.bins)]


class EqualizingTable(ImageOp, domain=LANEWISE):
    """The 256 levels that spread a grey image's histogram evenly. A flat image gets the identity.

    Of the pixels above the darkest level, it gives the share up to each level, in 255ths rounded half up.
    """

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        _shape_with_pixels(image, [1])
        return [(256,)]


@function()
class Integral(ImageOp, domain=LANEWISE):
    """The sum of `image[:y, :x]` at each `[y, x]`: int32 `(height + 1, width + 1)`, with any channels.

    Sums wrap on overflow, so the sum of a rectangle is still right if that fits.
    """

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [_INT32]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        shape = _shape_with_pixels(image)
        return [(*(side + 1 if isinstance(side, int) else None for side in shape[:2]), *shape[2:])]


@function(outputs="all")
class MeanStd(ImageOp, domain=LANEWISE):
    """The mean and the standard deviation, as float32 `()` or `(channels,)`. Both divide by the count.

    The image is uint8, uint16, int16, int32 or float32.
    """

    accepts = _NUMBERS

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [_FLOAT32] * 2

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [_shape_with_pixels(image)[2:]] * 2


@function(outputs="all")
class MinMaxLocation(ImageOp, domain=LANEWISE):
    """The least and the greatest pixel, and the first int32 `(x, y)` of each in reading order.

    The image has one channel of uint8, uint16, int16, int32 or float32. NaN is passed over, unless there is
    nothing else: then both places are `(0, 0)`.
    """

    accepts = _NUMBERS

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [image, image, _INT32, _INT32]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        _shape_with_pixels(image, [1])
        return [(), (), (2,), (2,)]
