"""The FAST corner detector."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import border, image


@recipe(ops.RingContrast, first=image(grey=True))
def ring_contrast(draw: Draw, op: type[ops.RingContrast], x: Value) -> Sketch:
    return Sketch(op(draw.one_of(0, 20, 70), **border(draw)), [x])


@recipe(ops.StrictMaxima, first=image(grey=True))
def strict_maxima(draw: Draw, op: type[ops.StrictMaxima], x: Value) -> Sketch:
    return Sketch(op(**border(draw)), [x])


@recipe(ops.FastCorners, first=image(grey=True))
def fast_corners(draw: Draw, op: type[ops.FastCorners], x: Value) -> Sketch:
    return Sketch(op(draw.one_of(0, 20, 70), draw.flag()), [x])
