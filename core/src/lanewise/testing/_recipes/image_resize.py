"""Resizing images, letterboxes and quarter turns."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import image

any_image = image("uint8", "uint8", "uint16", "float32")


def result_size(draw: Draw) -> tuple[int, int]:
    return draw.one_of(1, 4, 11, 24), draw.size()


@recipe(ops.ResizeImage, first=any_image)
def resize_image(draw: Draw, op: type[ops.ResizeImage], x: Value) -> Sketch:
    return Sketch(op(result_size(draw), draw.one_of("nearest", "bilinear", "bilinear", "area")), [x])


@recipe(ops.Letterbox, first=any_image)
def letterbox(draw: Draw, op: type[ops.Letterbox], x: Value) -> Sketch:
    return Sketch(op(result_size(draw), border_value=draw.one_of(0, 114)), [x])


@recipe(ops.Rotate90, first=any_image)
def rotate90(draw: Draw, op: type[ops.Rotate90], x: Value) -> Sketch:
    return Sketch(op(draw.integer(0, 3)), [x])
