"""Resizing and warping images."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import border, image


@recipe(ops.ResizeImage, first=image())
def resize_image(draw: Draw, op: type[ops.ResizeImage], x: Value) -> Sketch:
    size = draw.one_of(1, 4, 11, 24), draw.size()
    return Sketch(op(size, draw.one_of("nearest", "bilinear", "bilinear", "area")), [x])


@recipe(ops.WarpAffine, first=image())
def warp_affine(draw: Draw, op: type[ops.WarpAffine], x: Value) -> Sketch:
    one = 1 << op.MATRIX_BITS
    distortion = draw.integers((2, 3), -one, one) * (1, 1, 8) // draw.one_of(1, 8)
    inverse = draw.operand(one * np.eye(2, 3, dtype=int) + distortion)
    return Sketch(op((draw.one_of(1, 9, 20), draw.size()), **border(draw)), [x, inverse])
