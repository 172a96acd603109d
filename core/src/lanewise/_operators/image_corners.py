"""The Harris detector, and the chain of stencils that it stands for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, Array, Builder, DType, Shape, Value, function
from .checks import FLOAT32
from .image import Bordered, ImageOp, Stencil, common_shape, image_shape
from .image_filters import Sobel


class HarrisResponse(Stencil, domain=LANEWISE):
    """`r = (a * b - c * c - sensitivity * (a + b) ** 2) * gain` where that exceeds `threshold`, else 0.

    a, b and c are the block's sums of gx * gx, gy * gy and gx * gy. So that every backend finds the same
    corners, each operation is rounded to float32, and sums go down each column and then along the row.
    """

    block_size: int
    sensitivity: float
    gain: float
    threshold: float

    accepts = ("int16", "int32")

    def __post_init__(self) -> None:
        checks.expect_choice("block_size", self.block_size, (3, 5, 7))
        super().__post_init__()

    @property
    def extent(self) -> tuple[int, int]:
        return self.block_size, self.block_size

    def infer_dtypes(self, gx: DType, gy: DType) -> Sequence[DType]:
        return [FLOAT32]

    def infer_shapes(self, gx: Value, gy: Value) -> Sequence[Shape]:  # type: ignore[override]
        image_shape(gx, [1])
        return [self.result_shape(common_shape(gx, gy))]


class SuppressNonMaxima(Stencil, domain=LANEWISE):
    """Zeroes a pixel unless it is at least its four earlier neighbours and above its four later ones."""

    accepts = ("float32",)
    _channel_counts = (1,)

    @property
    def extent(self) -> tuple[int, int]:
        return 3, 3


class SelectCorners(ImageOp, domain=LANEWISE):
    """Rows of `x + margin, y + margin, strength - zero_point` for the pixels that are not 0.

    They go by falling strength, then y, then x. One that is nearer than `min_distance` to an earlier row is
    left out.
    """

    min_distance: float
    margin: int = 0
    zero_point: int = 0

    accepts = ("float32", "uint8")
    sized_by_data = True

    def __post_init__(self) -> None:
        if not 0 <= self.min_distance < math.inf:
            raise ModelError(f"min_distance must be finite and at least 0, not {self.min_distance}")

    def infer_dtypes(self, strengths: DType) -> Sequence[DType]:
        return [FLOAT32]

    def infer_shapes(self, strengths: Value) -> Sequence[Shape]:
        image_shape(strengths, [1])
        return [(None, 3)]

    def select(self, strengths: Array) -> Array:
        """Computes the result, for every backend. It is serial: each choice depends on those before it."""
        strengths = strengths.reshape(strengths.shape[:2])
        ys, xs = np.nonzero(strengths)
        found = strengths[ys, xs].astype(np.float32)
        order = np.argsort(-found, kind="stable")
        if self.min_distance > 1:
            order = order[self._spaced(ys[order].tolist(), xs[order].tolist())]
        columns = xs + self.margin, ys + self.margin, found - np.float32(self.zero_point)
        return np.stack(columns, 1)[order].astype(np.float32)

    def _spaced(self, ys: list[int], xs: list[int]) -> list[int]:
        """The indices of the points that are not too near an earlier one that was kept."""
        side, min_square = math.ceil(self.min_distance), self.min_distance * self.min_distance
        cells: dict[tuple[int, int], list[tuple[int, int]]] = {}
        kept = []
        for index, (y, x) in enumerate(zip(ys, xs, strict=True)):
            around = product(range(y // side - 1, y // side + 2), range(x // side - 1, x // side + 2))
            if all(
                (y - j) ** 2 + (x - i) ** 2 >= min_square for cell in around for j, i in cells.get(cell, ())
            ):
                cells.setdefault((y // side, x // side), []).append((y, x))
                kept.append(index)
        return kept


@function()
class HarrisCorners(Bordered, domain=LANEWISE):
    """The corners of a grey image: `(n, 3)` float32 rows of x, y and strength, strongest first.

    A corner is a local maximum of the Harris response that is above `threshold`, and is at least
    `min_distance` from each stronger corner. A white square's corners on black have strength 0.097.
    `gradient_size` and `block_size` are 3, 5 or 7.
    """

    threshold: float
    min_distance: float = 5
    sensitivity: float = 0.04
    gradient_size: int = 3
    block_size: int = 3

    sized_by_data = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.expect_choice("gradient_size", self.gradient_size, (3, 5, 7))
        checks.expect_choice("block_size", self.block_size, (3, 5, 7))
        SelectCorners(self.min_distance)  # It checks the distance.
        for name, number in (("threshold", self.threshold), ("sensitivity", self.sensitivity)):
            if not abs(number) < 1e12:
                raise ModelError(f"{name} must be a number between -1e12 and 1e12, not {number}")

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [FLOAT32]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        image_shape(image, [1])
        return [(None, 3)]

    def expand(self, builder: Builder, image: Value) -> Sequence[Value]:
        border, value, crops = self.border, self.border_value, self.border == "valid"
        gain = (255 * 2 ** (self.gradient_size - 1) * self.block_size) ** -4.0
        response = HarrisResponse(
            self.block_size, self.sensitivity, gain, self.threshold, border=border, border_value=value
        )
        gradients = Sobel(self.gradient_size, border=border, border_value=value).expand(builder, image)
        strengths = builder.add(response, *gradients)
        peaks = builder.add(SuppressNonMaxima(border="valid" if crops else "constant"), strengths)
        margin = self.gradient_size // 2 + self.block_size // 2 + 1 if crops else 0
        return [builder.add(SelectCorners(self.min_distance, margin), peaks)]
