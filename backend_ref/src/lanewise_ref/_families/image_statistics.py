"""Counts, sums and extremes of whole images."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements


@implements(ops.Histogram)
def histogram(op: ops.Histogram, image: Array) -> Array:
    channels = np.moveaxis(np.atleast_3d(image.astype(np.int32) * op.bins // 256), 2, 0)
    counts = [np.bincount(channel.ravel(), minlength=op.bins) for channel in channels]
    return np.reshape(counts, (*image.shape[2:], op.bins))


@implements(ops.EqualizingTable)
def equalizing_table(op: Op, image: Array) -> Array:
    counts = np.bincount(image.ravel(), minlength=256).astype(np.int64)
    counts[image.min()] = 0
    total = counts.sum()
    return np.asarray((2 * 255 * counts.cumsum() + total) // (2 * total)) if total else np.arange(256)


@implements(ops.Integral)
def integral(op: Op, image: Array) -> Array:
    sums = image.cumsum(0, np.int32).cumsum(1, np.int32)
    return np.pad(sums, [(1, 0), (1, 0), (0, 0)][: image.ndim])


@implements(ops.MeanStd)
def mean_std(op: Op, image: Array) -> Iterator[Array]:
    yield image.mean((0, 1), np.float64)
    yield image.std((0, 1), np.float64)


@implements(ops.MinMaxLocation)
def min_max_location(op: Op, image: Array) -> Iterator[Array]:
    pixels = image.ravel()
    firsts = [np.argmax(pixels == extreme.reduce(pixels)) for extreme in (np.fmin, np.fmax)]
    yield from (pixels[at] for at in firsts)
    yield from (np.array([at % image.shape[1], at // image.shape[1]]) for at in firsts)
