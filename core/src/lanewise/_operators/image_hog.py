"""Histograms of oriented gradients, and the linear detector that slides over them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.size import max_size

from . import checks
from .base import LANEWISE, Array, Builder, Dim, DType, Node, Op, Shape, Value
from .checks import FLOAT32
from .image import ImageOp, image_shape

_MAX_CELL = 128
_MAX_BINS = 180


def _positions(size: Dim, window: Dim) -> Dim:
    """At how many places a window fits along an axis."""
    return max_size(size - window + 1, 0) if isinstance(size, int) and isinstance(window, int) else None


def _check_weights(weights: Value, block: Sequence[Dim]) -> None:
    checks.expect_shape("weights", weights, (None, None, *block))
    if 0 in weights.shape:
        raise ModelError("weights must not be empty")


class Hog(ImageOp, domain=LANEWISE):
    """See `lanewise.vision.hog`."""

    cell: int = 8
    bins: int = 9

    CLIP: ClassVar[float] = 0.2

    def __post_init__(self) -> None:
        for name, number, most in ("cell", self.cell, _MAX_CELL), ("bins", self.bins, _MAX_BINS):
            if not 1 <= number <= most:
                raise ModelError(f"{name} must be from 1 to {most}, not {number}")

    @property
    def shares(self) -> Array:
        """Along one axis of a block, each cell's share of each pixel's vote: `(2 * cell, 2)`."""
        pixels = np.arange(2 * self.cell)[:, None]
        gaussian = np.exp(-0.5 * ((pixels - self.cell) / (self.cell / 2)) ** 2)
        distance = np.abs((pixels + 0.5) / self.cell - [0.5, 1.5])  # From each cell's centre, in cells.
        return np.asarray(gaussian * np.maximum(1 - distance, 0))

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [FLOAT32]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        cells = (side // self.cell if isinstance(side, int) else None for side in image_shape(image, [1])[:2])
        return [(*(_positions(count, 2) for count in cells), 2, 2, self.bins)]

    def flops(self, node: Node[Op]) -> int:
        return 100 * math.prod(node.inputs[0].sizes)


class WindowScores(ImageOp, domain=LANEWISE):
    """`bias` plus the dot product of `weights` with each window of `blocks`, which is a `Hog`."""

    bias: float = 0.0

    accepts = ("float32",)

    def infer_shapes(self, blocks: Value, weights: Value) -> Sequence[Shape]:
        rows, columns, *block = checks.expect_rank("blocks", blocks, 5)
        _check_weights(weights, block)
        return [(_positions(rows, weights.shape[0]), _positions(columns, weights.shape[1]))]

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.output.sizes) * math.prod(node.inputs[1].sizes)


class SelectWindows(ImageOp, domain=LANEWISE):
    """The boxes and the scores of the windows that score above `threshold`.

    They go best first, and then in reading order. Windows are a `cell` apart, and the shape of their
    `weights` gives their size.
    """

    threshold: float
    cell: int

    accepts = ("float32",)
    sized_by_data = True

    def __post_init__(self) -> None:
        if math.isnan(self.threshold):
            raise ModelError("threshold must be a number, not NaN")

    def infer_shapes(self, scores: Value, weights: Value) -> Sequence[Shape]:
        checks.expect_rank("weights", weights, 5)
        checks.expect_rank("scores", scores, 2)
        return [(None, 4), (None,)]

    def select(self, scores: Array, weights: Array) -> tuple[Array, Array]:
        """Computes the results, for every backend. There is only one score for each cell."""
        flat = scores.ravel()
        chosen = np.flatnonzero(flat > np.float64(self.threshold))
        chosen = chosen[np.argsort(-flat[chosen], kind="stable")]
        top, left = (index * self.cell for index in np.divmod(chosen, max(scores.shape[1], 1)))
        height, width = ((blocks + 1) * self.cell for blocks in weights.shape[:2])
        boxes = np.stack([left, top, left + width, top + height], 1)
        return boxes.astype(np.float32), flat[chosen]


class HogDetect(ImageOp, domain=LANEWISE):
    """See `lanewise.vision.hog_detect`."""

    bias: float = 0.0
    threshold: float = 0.0
    cell: int = 8
    bins: int = 9

    sized_by_data = True

    def __post_init__(self) -> None:
        Hog(self.cell, self.bins)  # These two constructors check the attributes.
        SelectWindows(self.threshold, self.cell)

    def images(self, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
        return inputs[:1]

    def infer_dtypes(self, image: DType, weights: DType) -> Sequence[DType]:
        checks.expect_choice("the weights' type", str(weights), ["float32"])
        return [FLOAT32]

    def infer_shapes(self, image: Value, weights: Value) -> Sequence[Shape]:
        image_shape(image, [1])
        _check_weights(weights, (2, 2, self.bins))
        return [(None, 4), (None,)]

    def expand(self, builder: Builder, image: Value, weights: Value) -> Sequence[Value]:
        blocks = builder.add(Hog(self.cell, self.bins), image)
        scores = builder.add(WindowScores(self.bias), blocks, weights)
        return builder.add_all(SelectWindows(self.threshold, self.cell), [scores, weights])
