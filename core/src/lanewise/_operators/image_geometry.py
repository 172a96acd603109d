"""Resizing, turning and warping images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.size import max_size, min_size
from lanewise._ir.types import format_shape

from . import checks
from .base import LANEWISE, TRAIT, Array, DType, Element, Op, Shape, Value, function
from .image import Bordered, ImageOp, check_level, common_shape, image_shape

MAX_SIDE = 2**24  # Keeps the positions below within int64.
_PIXEL_TYPES = ("uint8", "uint16", "float32")


class ImageTaps(NamedTuple):
    """For each position along an axis of the result: the source positions that it reads, and a weight."""

    first: Array
    last: Array
    weight: Array  # Of `last`, for bilinear interpolation.


def _check_sides(name: str, sides: Shape) -> None:
    if any(isinstance(side, int) and not 0 < side <= MAX_SIDE for side in sides):
        raise ModelError(f"the {name}'s sides must be from 1 to {MAX_SIDE:,}, not {format_shape(sides)}")


def _resampled_shape(image: Value, size: tuple[int, int]) -> Shape:
    checks.expect_choice("the number of sides in size", len(size), (2,))
    shape = image_shape(image)
    _check_sides("image", shape[:2])
    _check_sides("result", size)
    return (*size, *shape[2:])


@function("resize", size="height_and_width", interpolation="as_interpolation")
class ResizeImage(ImageOp, domain=LANEWISE):
    """The image at `size`, which is `(height, width)`. Whole numbers are rounded once, half up.

    "bilinear" has half-pixel centres, "nearest" takes pixel `floor(i * in / out)`, and "area" is the mean of
    what each new pixel covers.
    """

    size: tuple[int, int]
    interpolation: str = "bilinear"

    accepts = _PIXEL_TYPES
    has_result_size = True
    FRACTION_BITS: ClassVar[int] = 11

    def __post_init__(self) -> None:
        checks.expect_choice("interpolation", self.interpolation, ("nearest", "bilinear", "area"))

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [_resampled_shape(image, self.size)]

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

    accepts = _PIXEL_TYPES
    has_result_size = True

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        elements = super().infer_elements(inputs)
        check_level("border_value", self.border_value, np.dtype(str(elements[0])))
        return elements

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [_resampled_shape(image, self.size)]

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

    accepts = _PIXEL_TYPES

    def __post_init__(self) -> None:
        checks.expect_choice("turns", self.turns, range(4))

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        height, width, *channels = image_shape(image)
        return [(width, height, *channels) if self.turns % 2 else image.shape]


class Warp(Bordered, domain=TRAIT, kw_only=True):
    """Samples the image at a position for each result. The "valid" border is the same as "constant".

    A position is a pixel and a fraction of `fraction_bits`. uint8 is blended exactly. The wider types take
    `a + (b - a) * fraction` in float32, across and then down. Whole numbers are rounded once, half up.
    A float position is limited to `FARTHEST` and rounded, halves to even. If not finite, it is `NOWHERE`.
    """

    interpolation: str = "bilinear"

    accepts = _PIXEL_TYPES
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
    return (*batch, *_resampled_shape(image, size))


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
        _check_sides("image", shape[:2])
        return [(*common_shape(x, y), *shape[2:])]


class SizedLike(ImageOp, domain="lanewise.eager", register=False):
    """`op`, whose `size` is the first two sizes of a last, empty input. So one model serves every size."""

    op: Op

    def at_size(self, like: Value) -> Op:
        return self.op.with_result_size(like.shape[:2])

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return self.op.infer_elements(inputs[:-1])

    def infer_shapes(self, *inputs: Value) -> Sequence[Shape | None]:
        return self.at_size(inputs[-1]).infer_shapes(*inputs[:-1])
