"""Sparse optical flow."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import FLOAT32, Draw


def _points(draw: Draw) -> Value:
    return draw.input((draw.integers((draw.one_of(1, 3), 2), -20, 250) / 10).astype(FLOAT32))


def _frames(draw: Draw, height: int, width: int) -> list[Value]:
    """Two views of the same squares, a little apart."""
    scene = np.kron(draw.integers((height // 3 + 2, width // 3 + 2), 0, 255), np.ones((3, 3)))
    corners = (0, 0), draw.several(2, 0, 1, 2)
    return [draw.input(scene[y : y + height, x : x + width].astype(np.uint8)) for y, x in corners]


@recipe(ops.TrackPoints, ops.OpticalFlow, first=_points)
def lucas_kanade(draw: Draw, op: type[ops.TrackPoints | ops.OpticalFlow], x: Value) -> Sketch:
    options = draw.attributes(0.7, window=(3, 8, 15, 33), iterations=(1, 4), epsilon=(0.0, 0.1))
    height, width, levels = draw.one_of(1, 20, 33), draw.one_of(2, 24, 90), draw.one_of(1, 2, 3)
    if issubclass(op, ops.OpticalFlow):
        return Sketch(op(levels=levels, **options), [x, *_frames(draw, height, width)])
    images = [image for level in range(levels) for image in _frames(draw, height >> level, width >> level)]
    return Sketch(op(**options), [x, *images])
