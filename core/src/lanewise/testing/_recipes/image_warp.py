"""Sampling images at the positions that matrices or maps give."""

from typing import Any

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.image import border
from lanewise.testing._recipes.image_resize import any_image, result_size


def _sampling(draw: Draw) -> dict[str, Any]:
    return border(draw) | draw.attributes(0.3, interpolation=["nearest"])


def _batch(draw: Draw) -> tuple[int, ...]:
    return draw.one_of((), (), (1,), (3,))


@recipe(ops.WarpAffine, first=any_image)
def warp_affine(draw: Draw, op: type[ops.WarpAffine], x: Value) -> Sketch:
    one, shears = 1 << op.MATRIX_BITS, draw.one_of(0, 1, 1)
    distortion = draw.integers((*_batch(draw), 2, 3), -one, one) * ((1, shears, 8), (shears, 1, 8))
    inverse = draw.operand(one * np.eye(2, 3, dtype=np.int64) + distortion // draw.one_of(1, 8))
    return Sketch(op(result_size(draw), **_sampling(draw)), [x, inverse])


@recipe(ops.WarpPerspective, first=any_image)
def warp_perspective(draw: Draw, op: type[ops.WarpPerspective], x: Value) -> Sketch:
    spread = (0.3, 0.3, 3), (0.3, 0.3, 3), (0.01, 0.01, 0.1)
    distortion = draw.integers((*_batch(draw), 3, 3), -100, 100) / 100 * spread
    inverse = draw.operand((np.eye(3) + distortion).astype(np.float32))
    return Sketch(op(result_size(draw), **_sampling(draw)), [x, inverse])


@recipe(ops.Remap, ranks=(2, 3), first=any_image)
def remap(draw: Draw, op: type[ops.Remap], x: Value) -> Sketch:
    shape = (*_batch(draw), *result_size(draw))[draw.one_of(0, 0, 0, 1) :]
    maps = (draw.integers(shape, -24, 12 * side + 12) / 12 for side in (x.sizes[1], x.sizes[0]))
    return Sketch(op(**_sampling(draw)), [x, *(draw.operand(it.astype(np.float32)) for it in maps)])
