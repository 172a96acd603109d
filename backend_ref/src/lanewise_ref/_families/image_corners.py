"""The Harris detector."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.image import expanded, extended, shifted
from lanewise_ref._registry import implements


@implements(ops.HarrisResponse)
def harris_response(op: ops.HarrisResponse, gx: Array, gy: Array) -> Array:
    def block_sum(products: Array) -> Array:
        columns = reduce(np.add, shifted(products, 0, op.block_size))
        return reduce(np.add, shifted(columns, 1, op.block_size))

    gx, gy = (extended(op, gradient).astype(np.float32) for gradient in (gx, gy))
    a, b, c = block_sum(gx * gx), block_sum(gy * gy), block_sum(gx * gy)
    strength = (a * b - c * c - np.float32(op.sensitivity) * ((a + b) * (a + b))) * np.float32(op.gain)
    return np.where(strength > np.float32(op.threshold), strength, np.float32(0))


@implements(ops.SuppressNonMaxima)
def suppress_non_maxima(op: ops.SuppressNonMaxima, image: Array) -> Array:
    around = [taps for rows in shifted(extended(op, image), 0, 3) for taps in shifted(rows, 1, 3)]
    centre = around[4]
    tests = [centre >= earlier for earlier in around[:4]] + [centre > later for later in around[5:]]
    return np.where(np.all(tests, axis=0), centre, np.float32(0))


@implements(ops.SelectCorners)
def select_corners(op: ops.SelectCorners, strengths: Array) -> Array:
    return op.select(strengths)


@implements(ops.HarrisCorners)
def harris_corners(op: Op, image: Array) -> Iterator[Array]:
    return expanded(op, image)
