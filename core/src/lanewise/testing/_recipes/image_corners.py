"""The Harris detector."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import border, image


@recipe(ops.HarrisResponse, first=image("int16", "int32", grey=True))
def harris_response(draw: Draw, op: type[ops.HarrisResponse], x: Value) -> Sketch:
    sensitivity, gain = draw.one_of(0.04, 0.15), draw.one_of(1e-12, 3e-11)
    response = op(draw.one_of(3, 5, 7), sensitivity, gain, draw.one_of(0.0, 0.5), **border(draw))
    return Sketch(response, [x, draw.like(x, x.sizes, constant_chance=0)])


@recipe(ops.SuppressNonMaxima, first=image("float32", grey=True))
def suppress_non_maxima(draw: Draw, op: type[ops.SuppressNonMaxima], x: Value) -> Sketch:
    return Sketch(op(**border(draw)), [x])


def _sparse_strengths(draw: Draw) -> Value:
    return draw.input(
        np.maximum(draw.integers(draw.shape(2), -40, 5), 0).astype(draw.one_of("float32", "uint8"))
    )


@recipe(ops.SelectCorners, first=_sparse_strengths)
def select_corners(draw: Draw, op: type[ops.SelectCorners], x: Value) -> Sketch:
    assume(np.all(draw.arrays[x] >= 0))
    return Sketch(op(draw.one_of(0, 1.5, 5), draw.integer(0, 3), draw.one_of(0, 1)), [x])


@recipe(ops.HarrisCorners, first=image(grey=True))
def harris_corners(draw: Draw, op: type[ops.HarrisCorners], x: Value) -> Sketch:
    gradient_size, block_size = draw.several(2, 3, 3, 5, 7)
    threshold, distance, sensitivity = draw.one_of(1e-5, 2e-3), draw.one_of(0.0, 3.0), draw.one_of(0.04, 0.15)
    return Sketch(op(threshold, distance, sensitivity, gradient_size, block_size, **border(draw)), [x])
