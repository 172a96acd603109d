"""The connected components of a mask."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw


def _mask(draw: Draw) -> Value:
    levels = draw.integers(draw.shape(2), -draw.one_of(50, 250, 900), 255).clip(0)
    return draw.input(levels.astype(draw.one_of("uint8", "bool")))


@recipe(ops.ConnectedComponents, first=_mask)
def connected_components(draw: Draw, op: type[ops.ConnectedComponents], x: Value) -> Sketch:
    return Sketch(op(draw.one_of(4, 8)), [x])
