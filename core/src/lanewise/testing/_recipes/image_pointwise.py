"""Blends, angles and HSV."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import image


@recipe(ops.AddWeighted, first=image("uint8", "uint8", "int16", "float32"))
def add_weighted(draw: Draw, op: type[ops.AddWeighted], x: Value) -> Sketch:
    levels = draw.integers(x.sizes, 0, 255).astype(draw.one_of(x.dtype, np.dtype(np.uint8)))
    weights = np.array(draw.one_of((0.5, 0.5, 0), (0.3, 0.9, -7.25), (1.5, -0.5, 3)), np.float32)
    return Sketch(op(), [x, draw.input(levels), draw.operand(weights, constant_chance=0.7)])


@recipe(ops.Phase, first=image("int16", "float32"))
def phase(draw: Draw, op: type[ops.Phase], x: Value) -> Sketch:
    return Sketch(op(), [x, draw.input(draw.integers(x.sizes, -300, 300).astype(x.dtype))])


def _three_channels(draw: Draw) -> Value:
    shape = (draw.one_of(1, 2, 5), draw.one_of(1, 7, 33, 131), 3)
    return draw.input(draw.integers(shape, 0, 255).astype(np.uint8))


@recipe(ops.RgbToHsv, ops.HsvToRgb, first=_three_channels)
def hsv(draw: Draw, op: type[ops.HsvConversion], x: Value) -> Sketch:
    assume(x.sizes[2:] == (3,))
    return Sketch(op(is_bgr=draw.flag()), [x])
