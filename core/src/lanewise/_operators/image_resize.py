"""Resizing images, letterboxes and quarter turns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.size import max_size, min_size
from lanewise._ir.types import format_shape

from . import checks
from .base import LANEWISE, Array, Element, Op, Shape, Value, function
from .image import IMAGE_TYPES, ImageOp, check_level, image_shape

MAX_SIDE = 2**24  # Keeps the positions below within int64.


class ImageTaps(NamedTuple):
    """For each position along an axis of the result: the source positions that it reads, and a weight."""

    first: Array
    last: Array
    weight: Array  # Of `last`, for bilinear interpolation.


def check_sides(name: str, sides: Shape) -> None:
    if any(isinstance(side, int) and not 0 < side <= MAX_SIDE for side in sides):
        raise ModelError(f"the {name}'s sides must be from 1 to {MAX_SIDE:,}, not {format_shape(sides)}")


def resampled_shape(image: Value, size: tuple[int, int]) -> Shape:
    checks.expect_choice("the number of sides in size", len(size), (2,))
    shape = image_shape(image)
    check_sides("image", shape[:2])
    check_sides("result", size)
    return (*size, *shape[2:])


@function("resize", size="height_and_width", interpolation="as_interpolation")
class ResizeImage(ImageOp, domain=LANEWISE):
    """The image at `size`, which is `(height, width)`. Whole numbers are rounded once, half up.

    "bilinear" has half-pixel centres, "nearest" takes pixel `floor(i * in / out)`, and "area" is the mean of
    what each new pixel covers.
    """

    size: tuple[int, int]
    interpolation: str = "bilinear"

    accepts = IMAGE_TYPES
    has_result_size = True
    FRACTION_BITS: ClassVar[int] = 11

    def __post_init__(self) -> None:
        checks.expect_choice("interpolation", self.interpolation, ("nearest", "bilinear", "area"))

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [resampled_shape(image, self.size)]

    def taps(self, axis: int, source: int) -> ImageTaps:
        """For uint8, along an `axis` that has `source` pixels in the input."""
        target, one = self.size[axis], 1 << self.FRACTION_BITS
        index = np.arange(target, dtype=np.int64)
        if self.interpolation == "bilinear":
            position = (((2 * index + 1) * source - target) * one + target) // (2 * target)
            first, weight = np.divmod(np.clip(position, 0, (source - 1) * one), one)
            return ImageTaps(first, first + (weight > 0), weight)
        first = index * source // target
        last = first if self.interpolation == "nearest" else ((index + 1) * source - 1) // target
        return ImageTaps(first, last, np.zeros_like(first))

    def float_taps(self, axis: int, source: int) -> tuple[Array, Array]:
        """For the wider types: each result's first source position, and a row of float32 weights from there.

        Their products are summed in order, in float32, and down before across. A weight of 0 is skipped.
        """
        target, (first, last, _) = self.size[axis], self.taps(axis, source)
        index = np.arange(target, dtype=np.int64)[:, None]
        if self.interpolation == "nearest":
            return first, np.ones(index.shape, np.float32)
        if self.interpolation == "bilinear":
            position = np.clip((2 * index + 1) * source - target, 0, (source - 1) * 2 * target)
            first, rest = np.divmod(position, 2 * target)
            return first[:, 0], (np.hstack([2 * target - rest, rest]) / (2 * target)).astype(np.float32)
        at = first[:, None] + np.arange(np.max(last - first) + 1)
        shared = np.minimum((at + 1) * target, (index + 1) * source) - np.maximum(at * target, index * source)
        return first, (np.maximum(shared, 0) / source).astype(np.float32)


class Letterbox(ImageOp, domain=LANEWISE):
    """See `lanewise.vision.letterbox`."""

    size: tuple[int, int]
    border_value: float = 0

    accepts = IMAGE_TYPES
    has_result_size = True

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        elements = super().infer_elements(inputs)
        check_level("border_value", self.border_value, np.dtype(str(elements[0])))
        return elements

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [resampled_shape(image, self.size)]

    def placement(self, height: int, width: int) -> tuple[ResizeImage, tuple[int, int]]:
        """The resize of an image with these sides, and the rows above it and the columns to its left."""
        # Each side is scaled by the other's ratio and rounded half up. Where that does not fit, it fills.
        down, across = (
            max_size(1, min_size(room, (2 * side * other_room + other) // (2 * other)))
            for side, other, (room, other_room) in [
                (height, width, self.size),
                (width, height, self.size[::-1]),
            ]
        )
        return ResizeImage((down, across)), ((self.size[0] - down) // 2, (self.size[1] - across) // 2)


@function("rotate90", turns="quarter_turns")
class Rotate90(ImageOp, domain=LANEWISE):
    """The image after `turns` quarter turns anticlockwise, as `np.rot90` gives it."""

    turns: int = 1

    accepts = IMAGE_TYPES

    def __post_init__(self) -> None:
        checks.expect_choice("turns", self.turns, range(4))

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        height, width, *channels = image_shape(image)
        return [(width, height, *channels) if self.turns % 2 else image.shape]


class SizedLike(ImageOp, domain="lanewise.eager", register=False):
    """`op`, whose `size` is the first two sizes of a last, empty input. So one model serves every size."""

    op: Op

    def at_size(self, like: Value) -> Op:
        """The inner operator, with the first two sizes of `like` as its result's size."""
        return self.op.with_result_size(like.shape[:2])

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return self.op.infer_elements(inputs[:-1])

    def infer_shapes(self, *inputs: Value) -> Sequence[Shape | None]:
        return self.at_size(inputs[-1]).infer_shapes(*inputs[:-1])
