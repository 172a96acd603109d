"""Resizing and warping images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import fits, format_shape

from . import checks
from .base import LANEWISE, Array, DType, Element, Op, Shape, Value, function
from .image import Bordered, ImageOp, image_shape

MAX_SIDE = 2**24  # Keeps the positions below within int64.


class ImageTaps(NamedTuple):
    """For each position along an axis of the result: the source positions that it reads, and a weight."""

    first: Array
    last: Array
    weight: Array  # Of `last`, for bilinear interpolation.


def _resampled_shape(image: Value, size: tuple[int, int]) -> Sequence[Shape]:
    checks.expect_choice("the number of sides in size", len(size), (2,))
    shape = image_shape(image)
    for name, sides in (("image", shape[:2]), ("result", size)):
        if any(isinstance(side, int) and not 0 < side <= MAX_SIDE for side in sides):
            raise ModelError(f"the {name}'s sides must be from 1 to {MAX_SIDE:,}, not {format_shape(sides)}")
    return [(*size, *shape[2:])]


@function("resize", size="height_and_width", interpolation="as_interpolation")
class ResizeImage(ImageOp, domain=LANEWISE):
    """The image at `size`, which is `(height, width)`. Results are rounded once, half up.

    "bilinear" has half-pixel centres, "nearest" takes pixel `floor(i * in / out)`, and "area" is the exact
    mean of what each new pixel covers.
    """

    size: tuple[int, int]
    interpolation: str = "bilinear"

    has_result_size = True
    FRACTION_BITS: ClassVar[int] = 11

    def __post_init__(self) -> None:
        checks.expect_choice("interpolation", self.interpolation, ("nearest", "bilinear", "area"))

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return _resampled_shape(image, self.size)

    def taps(self, axis: int, source: int) -> ImageTaps:
        """Along an `axis` that has `source` pixels in the input."""
        target, one = self.size[axis], 1 << self.FRACTION_BITS
        index = np.arange(target, dtype=np.int64)
        if self.interpolation == "bilinear":
            position = (((2 * index + 1) * source - target) * one + target) // (2 * target)
            first, weight = np.divmod(np.clip(position, 0, (source - 1) * one), one)
            return ImageTaps(first, first + (weight > 0), weight)
        first = index * source // target
        last = first if self.interpolation == "nearest" else ((index + 1) * source - 1) // target
        return ImageTaps(first, last, np.zeros_like(first))


class WarpAffine(Bordered, domain=LANEWISE):
    """Bilinear samples, rounded once. The "valid" border is the same as "constant".

    `inverse` is int64, 2 by 3, with `MATRIX_BITS` fraction bits. Its rows (a, b, c) give the source's x and y
    as `(a * x >> shift) + (b * y + c >> shift)`, where the shift leaves `FRACTION_BITS`.
    """

    size: tuple[int, int]

    has_result_size = True
    MATRIX_BITS: ClassVar[int] = 32
    FRACTION_BITS: ClassVar[int] = 12

    def images(self, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
        return inputs[:1]

    def infer_dtypes(self, image: DType, inverse: DType) -> Sequence[DType]:
        return [image]

    def infer_shapes(self, image: Value, inverse: Value) -> Sequence[Shape]:
        if inverse.element != np.int64 or not fits(inverse.shape, (2, 3)):
            raise ModelError(f"the inverse matrix must be int64[2,3], not {inverse.type}")
        return _resampled_shape(image, self.size)


class SizedLike(ImageOp, domain="lanewise.eager", register=False):
    """`op`, whose `size` is the first two sizes of a last, empty input. So one model serves every size."""

    op: Op

    def at_size(self, like: Value) -> Op:
        return self.op.with_result_size(like.shape[:2])

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return self.op.infer_elements(inputs[:-1])

    def infer_shapes(self, *inputs: Value) -> Sequence[Shape | None]:
        return self.at_size(inputs[-1]).infer_shapes(*inputs[:-1])
