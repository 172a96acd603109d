"""Linear filters."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import border, filtered_image, kernel_size

_OTHER_RESULTS = {"uint8": "int16", "uint16": "int32", "float32": "float32"}


@recipe(ops.GaussianBlur, ops.BoxBlur, first=filtered_image)
def blur(draw: Draw, op: type[ops.SizedStencil], x: Value) -> Sketch:
    sigma = draw.attributes(sigma=(0.5, 2.5)) if op is ops.GaussianBlur else {}
    return Sketch(op(kernel_size(draw), **sigma, **border(draw)), [x])


@recipe(ops.Convolve, first=filtered_image)
def convolve(draw: Draw, op: type[ops.Convolve], x: Value) -> Sketch:
    (height, width), largest = kernel_size(draw), draw.one_of(3, 10, 150)
    if draw.flag(0.3):  # A separable kernel.
        kernel = draw.integers((height, 1), -largest, largest) * draw.integers((width,), -largest, largest)
    else:
        kernel = draw.integers((height, width), -largest, largest)
    scale, dtype = (
        draw.one_of(1, 7, 16, 1000),
        np.dtype(draw.one_of(x.dtype.name, _OTHER_RESULTS.get(x.dtype.name, "uint8"))),
    )
    return Sketch(op(tuple(map(tuple, kernel.tolist())), scale, dtype, **border(draw)), [x])


@recipe(ops.Sobel, first=filtered_image)
def sobel(draw: Draw, op: type[ops.Sobel], x: Value) -> Sketch:
    return Sketch(op(draw.one_of(3, 3, 5, 7), **border(draw)), [x])


@recipe(ops.Scharr, first=filtered_image)
def scharr(draw: Draw, op: type[ops.Scharr], x: Value) -> Sketch:
    return Sketch(op(**border(draw)), [x])
