"""Colour conversion."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw

_FORMATS_BY_CHANNELS = {
    (): ("gray", "nv12", "nv21", "i420", "yv12"), (2,): ("yuyv", "uyvy"),
    (3,): ("rgb", "bgr"), (4,): ("rgba",),
}  # fmt: skip


def _frame(draw: Draw) -> Value:
    shape = (6 * draw.one_of(1, 2, 3), 2 * draw.size(), *draw.one_of((), *_FORMATS_BY_CHANNELS))
    return draw.input(draw.integers(shape, 0, 255).astype(np.uint8))


@recipe(ops.ConvertColor, first=_frame)
def convert_color(draw: Draw, op: type[ops.ConvertColor], x: Value) -> Sketch:
    assume(x.sizes[2:] in _FORMATS_BY_CHANNELS)
    source = draw.one_of(*_FORMATS_BY_CHANNELS[x.sizes[2:]])
    target = draw.one_of("rgb", "rgb", "bgr", "rgba", "gray", "nv12", "i420", "yv12", "yuyv", "uyvy")
    return Sketch(op(source, target, draw.one_of("bt601", "bt709"), draw.flag(0.3)), [x])


def _mosaic(draw: Draw) -> Value:
    shape = (draw.one_of(3, 4, 9), draw.one_of(3, 4, 18, 67, 131))
    return draw.input(draw.integers(shape, 0, 255).astype(np.uint8))


@recipe(ops.Demosaic, first=_mosaic)
def demosaic(draw: Draw, op: type[ops.Demosaic], x: Value) -> Sketch:
    return Sketch(op(draw.one_of("rggb", "bggr", "grbg", "gbrg"), draw.flag()), [x])
