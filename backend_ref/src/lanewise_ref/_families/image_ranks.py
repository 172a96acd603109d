"""Rank filters."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.image import extended, shifted
from lanewise_ref._registry import implements, result_sizes


@implements(ops.Erode, ops.Dilate)
def extreme(op: ops.RankFilter, image: Array) -> Array:
    choose, pixels = np.maximum if op.rank else np.minimum, extended(op, image)
    for axis, count in enumerate(op.extent):
        pixels = reduce(choose, shifted(pixels, axis, count))
    return pixels


@implements(ops.Median, ops.ShapedRank)
def ranked(op: ops.RankFilter, image: Array) -> Array:
    result, footprint, rank = np.empty(result_sizes(op, image), image.dtype), op.footprint, op.rank
    if result.size:
        windows = sliding_window_view(extended(op, image), op.extent, (0, 1))
        for row, blocks in zip(result, windows, strict=True):
            ordered = np.sort(blocks[..., footprint])
            greatest = ordered[..., -1]  # NaN is sorted last.
            row[...] = np.where(np.isnan(greatest), greatest, ordered[..., rank])
    return result
