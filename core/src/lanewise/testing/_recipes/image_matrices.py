"""From a user's matrices or boxes to the inverse matrices that warps take."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw

# The numbers are small and whole, and results are divided by powers of two, so float32 is exact too.


def _matrices(draw: Draw, rows: int) -> Value:
    """Shears, scaled by a power of two or by 0."""
    batch = draw.one_of((), (1,), (5,))
    shears = np.triu(draw.integers((*batch, rows, 3), -4, 4), 1) + np.eye(rows, 3)
    scaled = shears * draw.among(np.array([0, 0.5, 1, 2, -4]), (*batch, rows, 1))
    return draw.input(scaled.astype(draw.one_of("float32", "float64")))


def _size(draw: Draw) -> tuple[int, int]:
    return draw.one_of(1, 16), draw.one_of(2, 64)


@recipe(ops.InvertAffine, first=lambda draw: _matrices(draw, 2))
def invert_affine(draw: Draw, op: type[ops.InvertAffine], x: Value) -> Sketch:
    return Sketch(op(_size(draw)), [x])


@recipe(ops.InvertPerspective, first=lambda draw: _matrices(draw, 3))
def invert_perspective(draw: Draw, op: type[ops.InvertPerspective], x: Value) -> Sketch:
    return Sketch(op(), [x])


def _boxes(draw: Draw) -> Value:
    return draw.input(draw.integers((draw.size(), 4), -9, 99).astype(np.float32))


@recipe(ops.InvertBoxes, first=_boxes)
def invert_boxes(draw: Draw, op: type[ops.InvertBoxes], x: Value) -> Sketch:
    return Sketch(op(_size(draw)), [x])
