"""The steps between the levels of an image pyramid."""

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Array, DType, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.elementwise import saturate
from lanewise_ref._families.image import weighted
from lanewise_ref._registry import implements, result_sizes

_FILTER = np.array([1, 4, 6, 4, 1])


def _padded(image: Array, axis: int, before: int, after: int, *, reflects: bool) -> Array:
    widths = [(before, after) if each == axis else (0, 0) for each in range(image.ndim)]
    return np.pad(image, widths, "reflect" if reflects else "edge")


def _divided(sums: Array, divisor: int, dtype: DType) -> Array:
    return np.asarray(sums / divisor if dtype.kind == "f" else (sums + divisor // 2) // divisor, dtype)


@implements(ops.PyramidDown)
def pyramid_down(op: Op, image: Array) -> Array:
    sums = image
    for axis in (0, 1):
        sums = weighted(_padded(sums, axis, 2, 2, reflects=True), axis, _FILTER)
    return _divided(sums[::2, ::2], 256, image.dtype)


def _doubled(image: Array, size: Sequence[int]) -> Array:
    """Spreading the pixels between zeros and filtering by 1 4 6 4 1 is repeating them, and then 1 3 3 1."""
    sums = image
    for axis in (0, 1):
        extended = _padded(_padded(sums, axis, 1, 0, reflects=True), axis, 0, 1, reflects=False)
        sums = weighted(np.repeat(extended, 2, axis), axis, np.array([1, 3, 3, 1]))
    return _divided(sums[1 : 1 + size[0], 1 : 1 + size[1]], 64, image.dtype)


@implements(ops.PyramidUp, ops.PyramidUpTo)
def pyramid_up(op: Op, image: Array) -> Array:
    return _doubled(image, result_sizes(op, image))


@implements(ops.LaplacianLevel)
def laplacian_level(op: Op, fine: Array, coarse: Array) -> Array:
    return np.asarray(fine.astype(np.int16) - _doubled(coarse, fine.shape))


@implements(ops.CollapseLevel)
def collapse_level(op: ops.CollapseLevel, fine: Array, coarse: Array) -> Array:
    return saturate(fine.astype(np.int32) + _doubled(coarse, fine.shape), op.dtype)
