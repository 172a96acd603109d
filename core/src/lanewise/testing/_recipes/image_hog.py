"""Histograms of oriented gradients, and their detector."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import FLOAT32, Draw
from lanewise.testing._recipes.image import image


@recipe(ops.Hog, first=image(grey=True))
def hog(draw: Draw, op: type[ops.Hog], x: Value) -> Sketch:
    return Sketch(op(draw.one_of(1, 3, 4, 8), draw.one_of(1, 4, 9)), [x])


def _blocks(draw: Draw) -> Value:
    return draw.tensor((draw.one_of(1, 3, 6), draw.one_of(2, 5, 19), 2, 2, draw.one_of(1, 4, 9)))


@recipe(ops.WindowScores, ranks=[5], first=_blocks)
def window_scores(draw: Draw, op: type[ops.WindowScores], x: Value) -> Sketch:
    weights = draw.reals(x, (*draw.several(2, 1, 2, 3), *x.sizes[2:]), spread=0.1)
    return Sketch(op(draw.one_of(0.0, -1.5)), [x, weights])


@recipe(ops.SelectWindows, first=lambda draw: draw.tensor(draw.shape(2)))
def select_windows(draw: Draw, op: type[ops.SelectWindows], x: Value) -> Sketch:
    weights = draw.reals(x, (*draw.several(2, 1, 2, 3), 2, 2, 1))
    return Sketch(op(draw.one_of(0.0, 2.5), draw.one_of(1, 8)), [x, weights])


@recipe(ops.HogDetect, first=image(grey=True))
def hog_detect(draw: Draw, op: type[ops.HogDetect], x: Value) -> Sketch:
    """Rounding would decide the order of close scores. So the window is about as large as the image."""
    cell, bins = draw.one_of(2, 4), draw.one_of(4, 9)
    rows, columns = (max(side // cell - draw.one_of(1, 2), 1) for side in x.sizes[:2])
    weights = draw.operand(draw.array((rows, columns, 2, 2, bins), FLOAT32, 0.2))
    return Sketch(op(draw.one_of(0.0, 0.5), draw.one_of(0.0, -9.0), cell, bins), [x, weights])
