"""Resampling, an axis at a time."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref.elementwise import saturate
from lanewise_ref.registry import implements, values


@implements("Resize")
def resize(op: ops.Resize, x: Array, *targets: Array | None) -> Array:
    y, extrapolated = x, np.zeros((), bool)
    for axis, (indices, weights, outside) in op.taps(*values(x, *targets)).items():
        along = (-1,) + (1,) * (x.ndim - axis - 1)
        if op.mode == "nearest":
            y = y.take(indices[:, 0], axis)
        else:
            terms = zip(indices.T, weights.T, strict=True)
            y = np.asarray(sum(y.take(at, axis) * weight.reshape(along) for at, weight in terms))
        extrapolated = extrapolated | outside.reshape(along)
    if extrapolated.any():
        y = np.where(extrapolated, op.extrapolation_value, y)
    return saturate(np.rint(y), x.dtype) if y.dtype.kind == "f" and x.dtype.kind in "iu" else y
