"""What operators on images share, and the pointwise ones. An image is `(height, width[, channels])`."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import format_shape
from lanewise._windows.access import RectangleAccess
from lanewise._windows.region import BorderSize, ValidRegion
from lanewise._windows.window import Window

from . import checks
from .base import LANEWISE, TRAIT, Array, DType, Element, Node, Op, Shape, Value, function

BORDERS = ("replicate", "constant", "reflect", "valid")
IMAGE_TYPES: tuple[str, ...] = ("uint8", "uint16", "float32")  # What filters and resampling take.
MAX_STENCIL_SIDE = 255  # A row of a box this wide still sums in 16 bits.

_UINT8 = np.dtype(np.uint8)


def check_level(name: str, level: float, dtype: DType = _UINT8) -> None:
    """Refuses a number that an image of `dtype` cannot hold."""
    if dtype.kind == "f":
        if float(np.finfo(dtype).max) < abs(level) < math.inf:
            raise ModelError(f"{name} must fit {dtype}, not {level}")
        return
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    if not least <= level <= greatest or level % 1:
        raise ModelError(
            f"{name} must be a grey level, a whole number from {least} to {greatest}, not {level}"
        )


def image_shape(image: Value, channels: Collection[int] = (1, 3, 4)) -> Shape:
    shape = image.shape
    if len(shape) not in (2, 3):
        raise ModelError(
            f"an image is (height, width) or (height, width, channels), not {format_shape(shape)}"
        )
    checks.expect_size("the number of channels", shape[2] if len(shape) == 3 else 1, channels)
    return shape


def common_shape(a: Value, b: Value) -> Shape:
    pairs = list(zip(a.shape, b.shape, strict=False))
    if a.rank != b.rank or any(checks.differ(m, n) for m, n in pairs):
        raise ModelError(f"the shapes must be equal, not {format_shape(a.shape)} and {format_shape(b.shape)}")
    return tuple(n if isinstance(n, int) else m for m, n in pairs)


class ImageOp(Op, domain=TRAIT):
    """Takes no quantised types. Integer results are exact, and so the same on every backend."""

    accepts: ClassVar[tuple[str, ...]] = ("uint8",)

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        images = [value for value in self.images(inputs) if value is not None]
        for image in images:
            checks.expect_choice("the image's type", str(image.element), self.accepts)
            checks.expect_choice("the other image's type", str(image.element), [str(images[0].element)])
        return self.infer_dtypes(*(value and value.dtype for value in inputs))

    def images(self, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
        """The inputs that are images, not tables."""
        return inputs


@function(border="as_border", border_value="as_level")
class Bordered(ImageOp, domain=TRAIT, kw_only=True):
    """Reads pixels outside the image. The docstring of `lanewise.vision` defines each `border`."""

    border: str = "replicate"
    border_value: float = 0

    def __post_init__(self) -> None:
        checks.expect_choice("border", self.border, BORDERS)

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        elements, image = super().infer_elements(inputs), inputs[0]
        assert image is not None
        check_level("border_value", self.border_value, image.dtype)
        return elements

    def repeated(self, positions: Array, size: int) -> Array:
        """The pixels that `positions` stand for along an axis of `size`, unless the border is a constant."""
        if self.border != "reflect" or size == 1:
            return np.asarray(np.clip(positions, 0, size - 1))
        return np.asarray(size - 1 - np.abs(positions % (2 * size - 2) - (size - 1)))


class Stencil(Bordered, domain=TRAIT):
    """A result depends on the `extent` pixels around its position, channel by channel.

    With the "valid" border, the result is cropped to where all of those lie inside the image.
    """

    _channel_counts: ClassVar[tuple[int, ...]] = (1, 3, 4)

    @property
    def extent(self) -> tuple[int, int]:
        """The height and the width of the rectangle that each result depends on."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.expect_choice("the number of sides in size", len(self.extent), (2,))
        if any(size % 2 == 0 or not 0 < size <= MAX_STENCIL_SIDE for size in self.extent):
            raise ModelError(
                f"a kernel's sides must be odd, from 1 to {MAX_STENCIL_SIDE}, not {format_shape(self.extent)}"
            )

    def access(self, step: int, channels: int) -> RectangleAccess:
        """What `step` consecutive elements of a row of the result read."""
        height, width = self.extent
        top, left = (0, 0) if self.border == "valid" else (height // 2, width // 2)
        return RectangleAccess(-top, -left * channels, height, step + (width - 1) * channels)

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [self.result_shape(image_shape(image, self._channel_counts))]

    def result_shape(self, shape: Shape) -> Shape:
        """The shape of the result for an image of `shape`. Only the "valid" border makes it smaller."""
        if self.border != "valid":
            return shape
        known = [dim if isinstance(dim, int) else 0 for dim in shape[:2]]
        whole = ValidRegion.whole(tuple(known))
        undefined = BorderSize.of(*(side // 2 for side in self.extent))
        window = Window.maximum(whole, skip=undefined)
        valid = RectangleAccess.horizontal(0, 1).valid_region(window, whole, undefined)
        cropped = (
            size if isinstance(dim, int) else None for dim, size in zip(shape, valid.shape, strict=False)
        )
        return (*cropped, *shape[2:])

    def flops(self, node: Node[Op]) -> int:
        return math.prod(node.output.sizes) * math.prod(self.extent)


@function(size="stencil_size")
class SizedStencil(Stencil, domain=TRAIT):
    """A stencil whose attribute `size` is its extent."""

    size: tuple[int, int]

    @property
    def extent(self) -> tuple[int, int]:
        return self.size


@function()
class AbsDiff(ImageOp, domain=LANEWISE):
    """`|a - b|` for two uint8 or two int16 images of one shape, saturated."""

    accepts = ("uint8", "int16")

    def infer_shapes(self, a: Value, b: Value) -> Sequence[Shape]:
        return [common_shape(a, b)]


@function()
class Magnitude(ImageOp, domain=LANEWISE):
    """`sqrt(gx**2 + gy**2)` in the type of both: float32, or int16 or int32, rounded and saturated."""

    accepts = ("int16", "int32", "float32")

    def infer_shapes(self, gx: Value, gy: Value) -> Sequence[Shape]:
        return [common_shape(gx, gy)]


@function()
class Threshold(ImageOp, domain=LANEWISE):
    """A uint8 mask: `above` where a uint8, int16, int32 or float32 image exceeds `level`, else `below`."""

    level: float
    above: int = 255
    below: int = 0

    accepts = ("uint8", "int16", "int32", "float32")

    def __post_init__(self) -> None:
        check_level("above", self.above)
        check_level("below", self.below)
        if math.isnan(self.level):
            raise ModelError("level must be a number, not NaN")

    def comparison(self, dtype: DType) -> tuple[Array, int]:
        """`level` as a `dtype`, and the result for the pixels that are not above that."""
        if dtype.kind == "f":
            with np.errstate(over="ignore"):
                return np.array(self.level, dtype), self.below
        limits = np.iinfo(dtype)
        level = math.floor(min(max(self.level, limits.min), limits.max))
        return np.array(level, dtype), self.above if self.level < limits.min else self.below

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [np.dtype(np.uint8)]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [image.shape]


class TableLookup(ImageOp, domain=LANEWISE):
    """See `lanewise.vision.lookup`."""

    def images(self, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
        return inputs[:1]

    def infer_dtypes(self, image: DType, table: DType) -> Sequence[DType]:
        return [table]

    def infer_shapes(self, image: Value, table: Value) -> Sequence[Shape]:
        checks.expect_choice(
            "the table's type", str(table.element), ("uint8", "int8", "int16", "int32", "float32")
        )
        if table.rank != 1 or checks.differ(table.shape[0], 256):
            raise ModelError(f"the table must have 256 entries, not shape {format_shape(table.shape)}")
        return [image.shape]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Pickles from release 0.1.0 look for the filters here. Their modules import this one."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(sys.modules[__package__], name)
