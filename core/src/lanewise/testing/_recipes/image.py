"""Pointwise operators on images, and what the recipes of stencils share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw


def image(*dtypes: str, grey: bool = False) -> Callable[[Draw], Value]:
    """Draws an image in one of `dtypes`, by default uint8."""

    def draw_image(draw: Draw) -> Value:
        channels = () if grey else draw.one_of((), (), (1,), (3,), (4,))
        shape = (draw.one_of(1, 2, 5, 12, 19), draw.one_of(1, 2, 7, 16, 33, 65, 131), *channels)
        dtype = np.dtype(draw.one_of(*dtypes or ["uint8"]))
        return draw.input(draw.integers(shape, 0 if dtype.kind == "u" else -1020, 255).astype(dtype))

    return draw_image


def border(draw: Draw) -> dict[str, Any]:
    return draw.attributes(1, border=("replicate", "constant", "reflect", "valid"), border_value=(0, 200))


def kernel_size(draw: Draw) -> tuple[int, int]:
    return draw.one_of((3, 3), (5, 5), (draw.one_of(1, 3, 5, 7), draw.one_of(1, 3, 5, 7)))


filtered_image = image("uint8", "uint8", "uint16", "float32")


@recipe(ops.AbsDiff, first=image("uint8", "int16"))
@recipe(ops.Magnitude, first=image("int16", "int32", "float32"))
def two_images(draw: Draw, op: type[ops.AbsDiff | ops.Magnitude], x: Value) -> Sketch:
    return Sketch(op(), [x, draw.like(x, x.sizes, constant_chance=0.1)])


@recipe(ops.Threshold, first=image("uint8", "int16", "int32", "float32"))
def threshold(draw: Draw, op: type[ops.Threshold], x: Value) -> Sketch:
    return Sketch(op(draw.one_of(-1, 0, 99.5, 128, 255), *draw.one_of((255, 0), (1, 77))), [x])


@recipe(ops.TableLookup, first=image())
def lookup(draw: Draw, op: type[ops.TableLookup], x: Value) -> Sketch:
    table = draw.array((256,), np.dtype(draw.one_of("uint8", "uint8", "int16", "float32")))
    return Sketch(op(), [x, draw.operand(table, constant_chance=0.8)])
