"""Resizing, turning and warping images."""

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
    return _rounded(pixels, image.dtype)


def _rounded(levels: Array, dtype: DType) -> Array:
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


@implements(ops.WarpAffine)
def warp_affine(op: ops.WarpAffine, image: Array, inverse: Array) -> Array:
    y, x = np.ogrid[: op.size[0], : op.size[1]]
    bits = op.fraction_bits(image.dtype)
    shift, half = op.MATRIX_BITS - bits, (op.interpolation == "nearest") << op.MATRIX_BITS - 1
    across, down = ((a * x >> shift) + (b * y + c + half >> shift) for a, b, c in _coefficients(inverse))
    return _sample(op, image, np.divmod(across, 1 << bits), np.divmod(down, 1 << bits))


@implements(ops.WarpPerspective)
def warp_perspective(op: ops.WarpPerspective, image: Array, inverse: Array) -> Array:
    y, x = (each.astype(np.float32) for each in np.ogrid[: op.size[0], : op.size[1]])
    across, down, divisor = (a * x + (b * y + c) for a, b, c in _coefficients(inverse))
    return remap(op, image, across / divisor, down / divisor)


def _coefficients(matrices: Array) -> Array:
    """Indexed by row and column, each coefficient broadcasts against the whole batch of results."""
    return np.moveaxis(matrices, (-2, -1), (0, 1))[..., None, None]


@implements(ops.Remap)
def remap(op: ops.Warp, image: Array, x: Array, y: Array) -> Array:
    def split(position: Array) -> tuple[Array, Array]:
        near = np.clip(np.nan_to_num(position), -op.FARTHEST, op.FARTHEST)
        pixel = np.rint(near) if op.interpolation == "nearest" else np.floor(near)
        fraction = np.rint((near - pixel) * (1 << op.fraction_bits(image.dtype)))
        return np.where(np.isfinite(position), pixel, op.NOWHERE).astype(np.int64), fraction.astype(np.int64)

    return _sample(op, image, split(x), split(y))


def _sample(op: ops.Warp, image: Array, x: tuple[Array, Array], y: tuple[Array, Array]) -> Array:
    """`x` and `y` are each pixels and fractions."""
    (left, across), (top, down) = x, y
    pixels, one = np.atleast_3d(image), 1 << op.fraction_bits(image.dtype)

    def tap(row: Array, column: Array) -> Array:
        at = op.repeated(row, image.shape[0]), op.repeated(column, image.shape[1])
        taps = pixels[at]
        if op.border in ("constant", "valid"):
            taps[(at[0] != row) | (at[1] != column)] = op.border_value
        return np.asarray(taps)

    def blend(a: Array, b: Array, fraction: Array) -> Array:
        if image.dtype == np.uint8:
            return np.asarray(a * (one - fraction[..., None]) + b * fraction[..., None])
        weight = (fraction[..., None] / one).astype(np.float32)
        return np.where(a == b, a, a + (b.astype(np.float32) - a) * weight)

    if op.interpolation == "nearest":
        result = tap(top, left)
    else:
        upper, lower = (blend(tap(row, left), tap(row, left + 1), across) for row in (top, top + 1))
        total = blend(upper, lower, down)
        result = (total + one**2 // 2) // one**2 if image.dtype == np.uint8 else _rounded(total, image.dtype)
    result[(left == op.NOWHERE) | (top == op.NOWHERE)] = op.border_value
    return result.reshape(left.shape + image.shape[2:])
