"""Canny's edge detector."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.image import expanded, extended, shifted
from lanewise_ref._families.image_components import labels_of
from lanewise_ref._registry import implements


def _neighbourhoods(image: Array) -> list[list[Array]]:
    return [shifted(rows, 1, 3) for rows in shifted(image, 0, 3)]


@implements(ops.EdgePeaks)
def edge_peaks(op: ops.EdgePeaks, gx: Array, gy: Array) -> Array:
    gx, gy = (extended(op, gradient).astype(np.int64) for gradient in (gx, gy))
    x, y = (np.minimum(np.abs(gradient), op.MAX_GRADIENT) for gradient in (gx, gy))
    magnitudes = _neighbourhoods(x * x + y * y if op.norm == "l2" else x + y)
    (up_left, up, up_right), (left, centre, right), (down_left, down, down_right) = magnitudes
    # The tangent of 67.5 degrees is 2 more than that of 22.5.
    sectors = [y << 15 < x * op.TAN_22_5, (y - 2 * x) << 15 > x * op.TAN_22_5, gx * gy > 0]
    is_peak = np.select(
        [_neighbourhoods(sector)[1][1] for sector in sectors],
        [
            (centre > left) & (centre >= right),
            (centre > up) & (centre >= down),
            (centre > up_left) & (centre > down_right),
        ],
        (centre > up_right) & (centre > down_left),
    )
    low, high = op.levels
    return np.select([is_peak & (centre > high), is_peak & (centre > low)], [op.STRONG, op.WEAK])


@implements(ops.TraceEdges)
def trace_edges(op: Op, peaks: Array) -> Array:
    labels = labels_of(peaks, 8).reshape(peaks.shape)
    return 255 * np.isin(labels, labels[peaks >= 128])


@implements(ops.Canny)
def canny(op: Op, image: Array) -> Iterator[Array]:
    return expanded(op, image)
