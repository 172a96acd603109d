"""Rank filters."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import border, filtered_image, kernel_size


@recipe(ops.Median, ops.Erode, ops.Dilate, first=filtered_image)
def rectangular_rank(draw: Draw, op: type[ops.SizedStencil], x: Value) -> Sketch:
    return Sketch(op(kernel_size(draw), **border(draw)), [x])


@recipe(ops.ShapedRank, first=filtered_image)
def shaped_rank(draw: Draw, op: type[ops.ShapedRank], x: Value) -> Sketch:
    mask = draw.integers(kernel_size(draw), 0, 2) > 0
    mask.flat[draw.axis(mask.size)] = True
    statistic = draw.one_of("minimum", "maximum", "median")
    return Sketch(op(tuple(map(tuple, mask.tolist())), statistic, **border(draw)), [x])
