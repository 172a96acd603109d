"""Resampling, an axis at a time."""

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._axes import along
from lanewise_ref._families.elementwise import saturate
from lanewise_ref._registry import implements, values


@implements(ops.Resize)
def resize(op: ops.Resize, x: Array, *targets: Array | None) -> Array:
    y, extrapolated = x, np.zeros((), bool)
    for axis, (indices, weights, outside) in op.taps(*values(x, *targets)).items():
        if op.mode == "nearest":
            y = y.take(indices[:, 0], axis)
        else:
            terms = zip(indices.T, weights.T, strict=True)
            y = np.asarray(sum(y.take(at, axis) * along(weight, axis, x.ndim) for at, weight in terms))
        extrapolated = extrapolated | along(outside, axis, x.ndim)
    if extrapolated.any():
        y = np.where(extrapolated, op.extrapolation_value, y)
    return saturate(np.rint(y), x.dtype) if y.dtype.kind == "f" and x.dtype.kind in "iu" else y
