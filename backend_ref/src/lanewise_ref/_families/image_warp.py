"""Sampling images at the positions that matrices or maps give."""

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.image_resize import rounded
from lanewise_ref._registry import implements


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
        # In float64, since NumPy on 32-bit Arm misrounds float32 numbers from 2**23 on.
        fraction = np.rint((near - pixel).astype(np.float64) * (1 << op.fraction_bits(image.dtype)))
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
        result = (total + one**2 // 2) // one**2 if image.dtype == np.uint8 else rounded(total, image.dtype)
    result[(left == op.NOWHERE) | (top == op.NOWHERE)] = op.border_value
    return result.reshape(left.shape + image.shape[2:])
