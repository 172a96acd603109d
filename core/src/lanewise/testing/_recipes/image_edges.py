"""Canny's edge detector."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import border, image


@recipe(ops.EdgePeaks, first=image("int16", grey=True))
def edge_peaks(draw: Draw, op: type[ops.EdgePeaks], x: Value) -> Sketch:
    peaks = op(draw.one_of(0.0, 300.5), draw.one_of(600.0, 13e3), draw.one_of("l1", "l2"), **border(draw))
    return Sketch(peaks, [x, draw.like(x, x.sizes, constant_chance=0)])


def _peaks(draw: Draw) -> Value:
    """Just dense enough for long connected edges to form, with few strong peaks."""
    return draw.input(draw.among(np.repeat(np.array([0, 1, 255], np.uint8), [60, 39, 1]), draw.shape(2)))


@recipe(ops.TraceEdges, first=_peaks)
def trace_edges(draw: Draw, op: type[ops.TraceEdges], x: Value) -> Sketch:
    return Sketch(op(), [x])


@recipe(ops.Canny, first=image(grey=True))
def canny(draw: Draw, op: type[ops.Canny], x: Value) -> Sketch:
    size, low = draw.one_of((3, 50.0), (3, 400.0), (5, 3000.0))
    return Sketch(op(low, low + draw.one_of(0, 500), size, draw.one_of("l1", "l2")), [x])
