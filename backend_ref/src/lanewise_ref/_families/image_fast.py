"""The FAST corner detector."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.image import expanded, extended, shifted
from lanewise_ref._registry import implements

_ARC = 9


@implements(ops.RingContrast)
def ring_contrast(op: ops.RingContrast, image: Array) -> Array:
    height, width = op.extent
    around = [shifted(rows, 1, width) for rows in shifted(extended(op, image).astype(np.int16), 0, height)]
    ring = np.array([around[y][x] - around[op.RADIUS][op.RADIUS] for y, x in 2 * op.RING])
    arcs = (ring[start : start + _ARC] for start in range(len(op.RING)))
    contrast = np.max([np.maximum(arc.min(0), -arc.max(0)) for arc in arcs], 0)
    return np.where(contrast > op.threshold, contrast, 0)


@implements(ops.StrictMaxima)
def strict_maxima(op: ops.StrictMaxima, image: Array) -> Array:
    around = [taps for rows in shifted(extended(op, image), 0, 3) for taps in shifted(rows, 1, 3)]
    centre = around.pop(4)
    return np.where(centre > np.max(around, 0), centre, 0)


@implements(ops.FastCorners)
def fast_corners(op: Op, image: Array) -> Iterator[Array]:
    return expanded(op, image)
