"""Canny's edge detector, and the steps that it stands for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, Builder, DType, Shape, Value
from .checks import UINT8
from .image import ImageOp, Stencil, common_shape, image_shape
from .image_filters import Sobel


class EdgePeaks(Stencil, domain=LANEWISE):
    """Marks the peaks of the gradient's magnitude: `WEAK` above `low`, and `STRONG` above `high`.

    The gradient's direction has four sectors. Along it, a peak exceeds its left or upper neighbour, and is no
    less than the opposite one. On a diagonal it exceeds both.
    """

    low: float
    high: float
    norm: str = "l1"

    accepts = ("int16",)
    WEAK: ClassVar[int] = 1
    STRONG: ClassVar[int] = 255
    MAX_GRADIENT: ClassVar[int] = 12_240  # The most that a 5x5 Sobel filter gives. More counts as this.
    TAN_22_5: ClassVar[int] = 13_573  # In 32,768ths. Sectors meet at 22.5 degrees from each axis.

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.expect_choice("norm", self.norm, ("l1", "l2"))
        if not self.low <= self.high:
            raise ModelError(f"low must be a number that is at most high, not {self.low} and {self.high}")

    @property
    def extent(self) -> tuple[int, int]:
        return 3, 3

    @property
    def levels(self) -> tuple[int, int]:
        """`low` and `high`, to compare with `|gx| + |gy|`, or for "l2" with `gx**2 + gy**2`."""
        power = 2 if self.norm == "l2" else 1
        low, high = (min(max(level, 0), 2 * self.MAX_GRADIENT) for level in (self.low, self.high))
        return math.floor(low**power), math.floor(high**power)

    def infer_dtypes(self, *gradients: DType) -> Sequence[DType]:
        return [UINT8]

    def infer_shapes(self, gx: Value, gy: Value | None = None) -> Sequence[Shape]:
        if gy is None:
            raise ModelError("it takes both gradients")
        image_shape(gx, [1])
        return [self.result_shape(common_shape(gx, gy))]


class TraceEdges(ImageOp, domain=LANEWISE):
    """Hysteresis: 255 where a path of nonzero 8-connected pixels leads to one of 128 or more, else 0."""

    def infer_shapes(self, peaks: Value) -> Sequence[Shape]:
        return [image_shape(peaks, [1])]


class Canny(ImageOp, domain=LANEWISE):
    """See `lanewise.vision.canny`."""

    low: float
    high: float
    size: int = 3
    norm: str = "l1"

    _is_placed_in_parts = True

    def __post_init__(self) -> None:
        checks.expect_choice("size", self.size, (3, 5))
        EdgePeaks(self.low, self.high, self.norm)  # Its constructor checks these.

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [image_shape(image, [1])]

    def expand(self, builder: Builder, image: Value) -> Sequence[Value]:
        gradients = builder.add_all(Sobel(self.size), [image])
        peaks = builder.add(EdgePeaks(self.low, self.high, self.norm, border="constant"), *gradients)
        return [builder.add(TraceEdges(), peaks)]
