"""Pooling."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Literal

import numpy as np

from lanewise.plugin import Array, Geometry, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._axes import channels_first, own_layout, taps
from lanewise_ref._families.indexing import in_range
from lanewise_ref._families.reduce import largest, lowest, mean, total
from lanewise_ref._registry import implements, result_sizes, values


@implements(ops.MaxPool)
def max_pool(op: ops.MaxPool, x: Array) -> Iterator[Array]:
    geometry = op.geometry(*values(x))
    x = channels_first(op, x)
    y = np.full(x.shape[:2] + geometry.output, lowest(x.dtype), x.dtype)
    for tap in taps(geometry):
        y[tap.outputs] = np.maximum(y[tap.outputs], x[tap.inputs])
    yield own_layout(op, y)

    order: Literal["F", "C"] = "F" if op.storage_order else "C"
    plane = np.arange(math.prod(geometry.input)).reshape(geometry.input, order=order)
    planes = np.arange(math.prod(x.shape[:2])).reshape(x.shape[:2] + (1,) * plane.ndim)
    positions, indices = planes * plane.size + plane, np.full(y.shape, -1)
    for tap in reversed(list(taps(geometry))):  # Backwards, so that the first of equals wins.
        wins = (x[tap.inputs] == y[tap.outputs]) | np.isnan(x[tap.inputs])
        np.copyto(indices[tap.outputs], positions[tap.inputs], where=wins)
    yield own_layout(op, indices)


@implements(ops.AveragePool)
def average_pool(op: ops.AveragePool, x: Array) -> Array:
    geometry = op.geometry(*values(x))
    counts = window_counts(geometry, include_pad=op.count_include_pad)
    return own_layout(op, window_sums(geometry, channels_first(op, x)) / np.maximum(counts, 1))


def window_sums(geometry: Geometry, x: Array) -> Array:
    """The sum of each window of a channels-first array."""
    sums = np.zeros(x.shape[:2] + geometry.output, x.dtype)
    for tap in taps(geometry):
        sums[tap.outputs] += x[tap.inputs]
    return sums


def window_counts(geometry: Geometry, *, include_pad: bool) -> Array:
    """The number of taps in each window that lie in the input, or in the input and its declared padding."""
    counts = []
    for axis in geometry.axes:
        edges = (-axis.before, axis.input + axis.after) if include_pad else (0, axis.input)
        starts = np.arange(axis.output) * axis.stride - axis.before
        below_low, below_high = (np.clip(-((starts - at) // axis.dilation), 0, axis.kernel) for at in edges)
        counts.append((below_high - below_low).astype(np.float64))
    return np.asarray(reduce(np.multiply.outer, counts))


@implements(ops.GlobalAveragePool, ops.GlobalMaxPool)
def global_pool(op: ops.GlobalPool, x: Array) -> Array:
    return (largest if is_a(op, ops.GlobalMaxPool) else mean)(x, op.spatial_axes(x.ndim))


@implements(ops.LpPool)
def lp_pool(op: ops.LpPool, x: Array) -> Array:
    powers = np.abs(channels_first(op, x), dtype=np.float64) ** op.p
    return own_layout(op, window_sums(op.geometry(*values(x)), powers) ** (1 / op.p))


@implements(ops.GlobalLpPool)
def global_lp_pool(op: ops.GlobalLpPool, x: Array) -> Array:
    return total(np.abs(x, dtype=np.float64) ** op.p, op.spatial_axes(x.ndim)) ** (1 / op.p)


@implements(ops.MaxUnpool, widens=False)
def max_unpool(op: ops.MaxUnpool, x: Array, indices: Array, output_shape: Array | None = None) -> Array:
    y = np.zeros(result_sizes(op, x, indices, output_shape), x.dtype)
    y.reshape(-1)[in_range(indices, 0, y.size - 1, "index")] = x
    return y
