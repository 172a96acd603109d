"""Operators that place elements by their indices."""

from __future__ import annotations

from functools import partial

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_tflite._site import INT64, Converter, Entry, Site


def _scatter_nd(site: Site) -> Value:
    updates = site.stored(site[1])
    zeros = site.add(ops.ConstantOfShape(dtype=updates.dtype), site[2])
    return site.add(ops.ScatterND(reduction="add"), zeros, site[0], updates)


def _sparse_to_dense(site: Site) -> Value:
    indices, shape, values, filler = site[0], site[1], site[2], site[3]
    rows = indices if indices.rank == 2 else site.reshape(indices, [-1, 1])
    values = site.add(ops.Expand(), values, site.vector(site.shape(rows)[:1]))
    return site.add(ops.ScatterND(), site.add(ops.Expand(), filler, shape), rows, values)


def _dynamic_update_slice(site: Site) -> Value:
    return site.add(ops.DynamicUpdateSlice(), site.stored(site[0]), site.stored(site[1]), site[2])


def _segment_sum(site: Site) -> Value:
    x, segments = site[0], site.add(ops.Cast(INT64), site[1])
    count = site.combine(ops.Add(), site.add(ops.ReduceMax(), segments), 1)
    zeros = site.add(ops.ConstantOfShape(dtype=x.dtype), site.vector([count, *site.shape(x)[1:]]))
    return site.add(ops.ScatterND(reduction="add"), zeros, site.reshape(segments, [-1, 1]), x)


def _unsorted_segments(site: Site, reduction: str) -> Value:
    """Segments with negative numbers are dropped: they go to a spare row."""
    x, segments, (count,) = site[0], site.add(ops.Cast(INT64), site[1]), site.entries(site[2])
    limits = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    empty = {"add": 0, "mul": 1, "max": limits.min, "min": limits.max}[reduction]
    shape = site.vector([site.combine(ops.Add(), count, 1), *site.shape(x)[segments.rank :]])
    start = site.add(ops.Expand(), Value.of(empty, x.dtype), shape)
    rows = site.add(ops.Unsqueeze(), site.add(ops.Max(), segments, site.number(-1)), site.vector([-1]))
    return site.slice(site.add(ops.ScatterND(reduction=reduction), start, rows, x), 0, 0, count)


def _matrix_diag(site: Site) -> Value:
    x = site.stored(site[0])
    size = site.shape(x)[-1]
    column = site.add(ops.Unsqueeze(), x, site.vector([-1]))
    return site.add(ops.Where(), _diagonal(site, size, size), column, Value.of(0, x.dtype))


def _matrix_set_diag(site: Site) -> Value:
    x, diagonal, last = site.stored(site[0]), site.stored(site[1]), site.vector([-1])
    rows, cols = site.shape(x)[-2:]
    missing = site.combine(ops.Sub(), rows, site.shape(diagonal)[-1])
    column = site.add(
        ops.Unsqueeze(), site.add(ops.Pad(), diagonal, site.vector([0, missing]), None, last), last
    )
    return site.add(ops.Where(), _diagonal(site, rows, cols), column, x)


def _diagonal(site: Site, rows: Entry, cols: Entry) -> Value:
    return site.add(ops.Equal(), site.reshape(site.range(rows), [-1, 1]), site.range(cols))


CONVERTERS: dict[str, Converter] = {
    "DYNAMIC_UPDATE_SLICE": _dynamic_update_slice,
    "MATRIX_DIAG": _matrix_diag,
    "MATRIX_SET_DIAG": _matrix_set_diag,
    "SCATTER_ND": _scatter_nd,
    "SEGMENT_SUM": _segment_sum,
    "SPARSE_TO_DENSE": _sparse_to_dense,
    "UNSORTED_SEGMENT_MAX": partial(_unsorted_segments, reduction="max"),
    "UNSORTED_SEGMENT_MIN": partial(_unsorted_segments, reduction="min"),
    "UNSORTED_SEGMENT_PROD": partial(_unsorted_segments, reduction="mul"),
    "UNSORTED_SEGMENT_SUM": partial(_unsorted_segments, reduction="add"),
}
