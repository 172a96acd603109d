"""The steps between the levels of an image pyramid."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import filtered_image, image


def _coarser(draw: Draw, fine: Value) -> Value:
    height, width, *channels = fine.sizes
    return draw.like(fine, ((height + 1) // 2, (width + 1) // 2, *channels), constant_chance=0.1)


@recipe(ops.PyramidDown, ops.PyramidUp, ranks=(2, 3), first=filtered_image)
def halve_or_double(draw: Draw, op: type[ops.PyramidDown | ops.PyramidUp], x: Value) -> Sketch:
    return Sketch(op(), [x])


@recipe(ops.PyramidUpTo, ranks=(2, 3), first=filtered_image)
def pyramid_up_to(draw: Draw, op: type[ops.PyramidUpTo], x: Value) -> Sketch:
    height, width = (2 * side - draw.flag() for side in x.sizes[:2])
    return Sketch(op((height, width)), [x])


@recipe(ops.LaplacianLevel, ranks=(2, 3), first=image())
def laplacian_level(draw: Draw, op: type[ops.LaplacianLevel], x: Value) -> Sketch:
    return Sketch(op(), [x, _coarser(draw, x)])


@recipe(ops.CollapseLevel, ranks=(2, 3), first=image("int16"))
def collapse_level(draw: Draw, op: type[ops.CollapseLevel], x: Value) -> Sketch:
    return Sketch(op(np.dtype(draw.one_of("uint8", "int16"))), [x, _coarser(draw, x)])
