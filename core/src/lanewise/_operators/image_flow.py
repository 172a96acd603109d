"""Sparse optical flow, by the method of Lucas and Kanade."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, TRAIT, Builder, DType, Node, Op, Shape, Value
from .checks import BOOL, FLOAT32
from .image import MAX_STENCIL_SIDE, ImageOp, common_shape, image_shape
from .image_pyramids import PyramidDown

_MAX_ITERATIONS = 1000


class LucasKanade(ImageOp, domain=TRAIT):
    """Gives the new `(n, 2)` points, and whether each was found. `lanewise.vision.optical_flow` says how."""

    window: int = 21
    iterations: int = 30
    epsilon: float = 0.01

    MAX_LEVELS: ClassVar[int] = 16  # In any image that fits in memory, more would be smaller than the window.
    MIN_EIGENVALUE: ClassVar[float] = 0.1
    MIN_SWING: ClassVar[float] = 0.01  # A step undoes the last if their sum is less than this, in pixels.

    def __post_init__(self) -> None:
        if not 3 <= self.window <= MAX_STENCIL_SIDE:
            raise ModelError(f"window must be from 3 to {MAX_STENCIL_SIDE}, not {self.window}")
        if not 1 <= self.iterations <= _MAX_ITERATIONS:
            raise ModelError(f"iterations must be from 1 to {_MAX_ITERATIONS}, not {self.iterations}")
        if not 0 <= self.epsilon < math.inf:
            raise ModelError(f"epsilon must be finite and at least 0, not {self.epsilon}")

    def images(self, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
        return inputs[1:]

    def infer_dtypes(self, points: DType, *images: DType) -> Sequence[DType]:
        checks.expect_choice("the points' type", str(points), ["float32"])
        return [FLOAT32, BOOL]

    def result_shapes(self, points: Value, images: Sequence[Value]) -> Sequence[Shape]:
        """The shapes of the moved points and of their flags. `images` alternates previous and current."""
        for previous, current in zip(images[::2], images[1::2], strict=True):
            image_shape(previous, [1])
            image_shape(current, [1])
            if 0 in common_shape(previous, current):
                raise ModelError("the images must have pixels")
        count, coordinates = checks.expect_rank("points", points, 2)
        checks.expect_size("the number of coordinates of a point", coordinates, [2])
        return [(count, 2), (count,)]


class TrackPoints(LucasKanade, domain=LANEWISE):
    """Follows points through `levels`: the previous and the current image, both at half the size, and so on.

    So that every backend takes the same steps, a window's grey levels and Scharr gradients are rounded to
    32nds, their sums are exact, and the rest is done in float64.
    """

    def infer_shapes(self, points: Value, *levels: Value) -> Sequence[Shape]:
        if len(levels) % 2 or not 0 < len(levels) <= 2 * self.MAX_LEVELS or None in levels:
            raise ModelError(f"it takes from 1 to {self.MAX_LEVELS} pairs of images")
        return self.result_shapes(points, levels)

    def flops(self, node: Node[Op]) -> int:
        return 30 * node.output.sizes[0] * self.window**2 * (len(node.inputs) - 1)


class OpticalFlow(LucasKanade, domain=LANEWISE):
    """See `lanewise.vision.optical_flow`."""

    levels: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.expect_at_least(1, levels=self.levels)

    def infer_shapes(self, points: Value, previous: Value, current: Value) -> Sequence[Shape]:
        return self.result_shapes(points, [previous, current])

    def expand(self, builder: Builder, points: Value, previous: Value, current: Value) -> Sequence[Value]:
        levels = [previous, current]
        for _ in range(min(self.levels, self.MAX_LEVELS) - 1):
            levels += [builder.add(PyramidDown(), image) for image in levels[-2:]]
        return builder.add_all(TrackPoints(self.window, self.iterations, self.epsilon), [points, *levels])
