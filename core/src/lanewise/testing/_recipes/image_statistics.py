"""Counts, sums and extremes of whole images."""

from lanewise.plugin import Op, Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import image


@recipe(ops.Histogram, first=image())
def histogram(draw: Draw, op: type[ops.Histogram], x: Value) -> Sketch:
    return Sketch(op(draw.one_of(256, 1, 16, 100)), [x])


@recipe(ops.EqualizingTable, first=image(grey=True))
@recipe(ops.Integral, first=image())
@recipe(ops.MeanStd, first=image("uint8", "int16", "int32", "float32"))
@recipe(ops.MinMaxLocation, first=image("uint8", "int16", "int32", "float32", grey=True))
def without_attributes(draw: Draw, op: type[Op], x: Value) -> Sketch:
    return Sketch(op(), [x])
