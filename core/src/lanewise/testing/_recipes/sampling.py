"""Operators that read an image at coordinates that come from data."""

import math

import numpy as np

from lanewise.plugin import Array, Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw


def _regions(draw: Draw, x: Value) -> tuple[Array, Array]:
    """The image that each region is in, and its (x1, y1, x2, y2). Some overhang the image."""
    assume(0 not in x.sizes)
    corners, extents = (draw.integers((4, 2), *span) / 101 * x.sizes[:1:-1] for span in ((-30, 90), (0, 100)))
    return draw.integers((4,), 0, x.sizes[0] - 1), np.hstack([corners, corners + extents])


@recipe(ops.GridSample, ranks=(4, 4, 5))
def grid_sample(draw: Draw, op: type[ops.GridSample], x: Value) -> Sketch:
    mode = draw.one_of("nearest", "linear", "cubic" if x.rank == 4 else "linear")
    grid = draw.uniform(x, (x.sizes[0], *draw.several(x.rank - 2, 1, 2, 5), x.rank - 2), -3, 3)
    return Sketch(op(mode, draw.one_of("zeros", "border", "reflection"), draw.flag()), [x, grid])


@recipe(ops.AffineGrid)
def affine_grid(draw: Draw, op: type[ops.AffineGrid], x: Value) -> Sketch:
    rank = draw.integer(2, 3)
    size = draw.ints([2, 3, *draw.several(rank, 2, 3, 9)])
    return Sketch(op(draw.flag()), [draw.tensor((2, rank, rank + 1), x.element), size])


@recipe(ops.RoiAlign, ranks=(4,))
def roi_align(draw: Draw, op: type[ops.RoiAlign], x: Value) -> Sketch:
    (owners, regions), (height, width) = _regions(draw, x), draw.several(2, 1, 2, 3)
    rarer = draw.attributes(spatial_scale=[0.5], coordinate_transformation_mode=["output_half_pixel"])
    align = op(height, width, draw.one_of("avg", "max"), draw.integer(0, 2), **rarer)
    return Sketch(align, [x, draw.operand(regions.astype(x.real_dtype)), draw.operand(owners)])


@recipe(ops.MaxRoiPool, ranks=(4,))
def max_roi_pool(draw: Draw, op: type[ops.MaxRoiPool], x: Value) -> Sketch:
    regions = draw.constant(np.column_stack(_regions(draw, x)).astype(x.real_dtype))
    return Sketch(op(draw.several(2, 1, 2, 3), draw.one_of(1.0, 0.5)), [x, regions])


@recipe(ops.DeformConv, ranks=(4,))
def deform_conv(draw: Draw, op: type[ops.DeformConv], x: Value) -> Sketch:
    assume(not x.quantization and 0 not in x.sizes)
    kernel, (batch, channels, _, _) = draw.several(2, 1, 2, 3), x.sizes
    group, parts = (math.gcd(channels, draw.one_of(1, 2, 6)) for _ in range(2))
    sliding = draw.attributes(strides=[(1, 2), (2, 2)], dilations=[(2, 1), (2, 2)], pads=[(1, 0, 0, 1)])
    deform = op(kernel_shape=draw.one_of((), kernel), group=group, offset_group=parts, **sliding)
    weights = draw.weights(x, (6, channels // group, *kernel), channels // group * math.prod(kernel), 0)
    taps, sizes = parts * math.prod(kernel), deform.rigid.geometry(x, weights).output
    offset, mask = (draw.like(x, (batch, count, *sizes), constant_chance=0) for count in (2 * taps, taps))
    return Sketch(deform, [x, weights, offset, draw.bias(x, weights, 6), draw.maybe(mask)])
