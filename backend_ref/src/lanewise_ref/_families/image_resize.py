"""Resizing images, letterboxes and quarter turns."""

import numpy as np

from lanewise.plugin import Array, DType
from lanewise.plugin import operators as ops
from lanewise_ref._axes import along
from lanewise_ref._registry import implements


@implements(ops.ResizeImage)
def resize(op: ops.ResizeImage, image: Array) -> Array:
    if image.dtype != np.uint8:
        return _resize_in_floats(op, image)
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


def _resize_in_floats(op: ops.ResizeImage, image: Array) -> Array:
    pixels = image.astype(np.float32)
    for axis in (0, 1):
        first, weights = op.float_taps(axis, image.shape[axis])
        total = np.zeros((), np.float32)
        for tap, column in enumerate(weights.T):
            weight = along(column, axis, image.ndim)
            total = total + np.where(weight == 0, 0, pixels.take(first + tap, axis, mode="clip") * weight)
        pixels = total
    return rounded(pixels, image.dtype)


def rounded(levels: Array, dtype: DType) -> Array:
    return levels if dtype.kind == "f" else np.minimum(levels + 0.5, np.iinfo(dtype).max).astype(dtype)


@implements(ops.Letterbox)
def letterbox(op: ops.Letterbox, image: Array) -> Array:
    inner, (top, left) = op.placement(*image.shape[:2])
    result = np.full(op.size + image.shape[2:], op.border_value, image.dtype)
    result[top : top + inner.size[0], left : left + inner.size[1]] = resize(inner, image)
    return result


@implements(ops.Rotate90)
def rotate90(op: ops.Rotate90, image: Array) -> Array:
    return np.rot90(image, op.turns)
