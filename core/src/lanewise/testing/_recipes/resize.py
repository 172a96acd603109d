"""Resampling along any axes."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import FLOAT32, Draw

_TRANSFORMATIONS = ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel_symmetric")


@recipe(ops.Resize, ranks=(3, 4, 4))
def resize(draw: Draw, op: type[ops.Resize], x: Value) -> Sketch:
    mode = draw.one_of("nearest", "nearest", "linear", "linear", "cubic")
    assume(0 not in x.sizes and (mode == "nearest" or x.real_dtype.kind == "f"))
    spatial = range(1, x.rank - 1) if draw.channels_last() else range(2, x.rank)
    rarer = draw.attributes(0.3, axes=[tuple(spatial)])
    axes = rarer.get("axes", range(x.rank))
    factors = draw.one_of((2, 2, 0.5, 1.5, 3), (0.4, 0.7, 1, 2, 2.3))
    scales = [draw.one_of(*factors) if axis in spatial else 1 for axis in axes]
    sizes = [max(1, int(x.sizes[axis] * scale)) for axis, scale in zip(axes, scales, strict=True)]
    coordinates = draw.one_of(*_TRANSFORMATIONS)
    rounding = draw.one_of("round_prefer_floor", "floor", draw.one_of("round_prefer_ceil", "ceil"))
    target = [draw.constant(scales, FLOAT32)] if draw.flag() else [None, draw.ints(sizes)]
    if "axes" in rarer and target[0] is None:
        rarer |= draw.attributes(keep_aspect_ratio_policy=("not_larger", "not_smaller"))
    if mode != "nearest":
        rarer |= draw.attributes(0.5 if min(scales) < 1 else 0.1, antialias=[True])
    if mode == "cubic":
        rarer |= draw.attributes(cubic_coeff_a=[-0.5], exclude_outside=[True])
    region = None
    if target[0] is None and draw.flag(0.25):  # It overhangs one end of each spatial axis.
        coordinates, rarer["extrapolation_value"] = "tf_crop_and_resize", draw.one_of(1.0, 3.0)
        bounds = [draw.one_of((0.25, 1.125), (-0.25, 0.875)) if axis in spatial else (0, 1) for axis in axes]
        region = draw.constant(np.transpose(bounds).ravel(), FLOAT32)
    return Sketch(op(mode, coordinates, rounding, **rarer), [x, region, *target])
