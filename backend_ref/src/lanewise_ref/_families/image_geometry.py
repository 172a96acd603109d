"""Resizing and warping images."""

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._axes import along
from lanewise_ref._registry import implements


@implements(ops.ResizeImage)
def resize(op: ops.ResizeImage, image: Array) -> Array:
    pixels, divisor = image, 1
    for axis, (source, target) in enumerate(zip(image.shape, op.size, strict=False)):
        first, last, weight = op.taps(axis, source)
        if op.interpolation == "nearest":
            pixels = pixels.take(first, axis)
        elif op.interpolation == "bilinear":
            one, weight = 1 << op.FRACTION_BITS, along(weight, axis, image.ndim)
            pixels = pixels.take(first, axis) * (one - weight) + pixels.take(last, axis) * weight
            divisor *= one
        else:
            pixels = np.diff(_integral(pixels, axis, np.arange(target + 1) * source, target), axis=axis)
            divisor *= source
    return np.asarray((pixels + divisor // 2) // divisor)


def _integral(pixels: Array, axis: int, edges: Array, length: int) -> Array:
    """The area under `pixels`, each `length` long, up to each of `edges`."""
    index = np.minimum(edges // length, pixels.shape[axis] - 1)
    excess = along((index + 1) * length - edges, axis, pixels.ndim)
    return np.asarray(
        np.cumsum(pixels, axis, np.int64).take(index, axis) * length - pixels.take(index, axis) * excess
    )


@implements(ops.WarpAffine)
def warp_affine(op: ops.WarpAffine, image: Array, inverse: Array) -> Array:
    y, x = np.ogrid[: op.size[0], : op.size[1]]
    one, shift = 1 << op.FRACTION_BITS, op.MATRIX_BITS - op.FRACTION_BITS
    (left, across), (top, down) = (
        np.divmod((a * x >> shift) + (b * y + c >> shift), one) for a, b, c in inverse
    )
    pixels, total = np.atleast_3d(image), one * one // 2
    for row, row_weight in ((top, one - down), (top + 1, down)):
        for column, column_weight in ((left, one - across), (left + 1, across)):
            at = op.repeated(row, image.shape[0]), op.repeated(column, image.shape[1])
            taps = pixels[at]
            if op.border in ("constant", "valid"):
                taps[(at[0] != row) | (at[1] != column)] = op.border_value
            total += taps * (row_weight * column_weight)[..., None]
    return np.reshape(total // (one * one), op.size + image.shape[2:])
