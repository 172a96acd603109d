"""StableHLO's gather and scatter, which read and write a window of the operand at each vector of indices.

Both move the axes that are indexed to the front, where GatherND and ScatterND address them. The other axes
are taken whole, so that rows are still copied as rows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Dim, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._site import INT64, Converter, Site
from lanewise_tflite._stablehlo import reduction_in


def _gather(site: Site) -> Value:
    """A window that would reach outside the operand is moved inside."""
    options, x = site.options(_options.HloGather), site[0]
    indexed, order = _indexed_first(x, options.index_axes, options.window)
    window, sizes = [options.window[axis] for axis in indexed], site.shape(x)
    last = [site.combine(ops.Sub(), sizes[axis], options.window[axis]) for axis in indexed]
    starts = _starts(site, options.index_vector_axis, len(indexed))
    starts = site.add(ops.Max(), site.add(ops.Min(), starts, site.vector(last)), site.number(0))
    windows = site.add(ops.GatherND(), site.transpose(x, order), _coordinates(site, starts, window))

    batch = range(starts.rank - 1)
    windows = site.transpose(windows, [*batch, *(len(batch) + axis for axis in _inverse(order))])
    if options.collapsed_axes:
        windows = site.add(
            ops.Squeeze(), windows, site.vector([len(batch) + it for it in options.collapsed_axes])
        )
    return site.transpose(windows, _inverse(_last(options.window_axes, windows.rank)))


def _scatter(site: Site) -> Value:
    """An update that falls outside the operand is dropped: it goes to a spare row."""
    if len(site.operator.inputs) != 3:
        raise UnsupportedError("it must scatter into one tensor")
    options, x, updates = site.options(_options.HloScatter), site[0], site[2]
    reduction, batch = (
        reduction_in(site, options.update_subgraph),
        range(updates.rank - len(options.window_axes)),
    )
    if reduction:
        x, updates = site.real(x), site.real(updates)
    updates = site.transpose(updates, _last(options.window_axes, updates.rank))
    if options.inserted_axes:
        updates = site.add(
            ops.Unsqueeze(), updates, site.vector([len(batch) + it for it in options.inserted_axes])
        )
    window = updates.shape[len(batch) :]
    indexed, order = _indexed_first(x, options.index_axes, window)
    x = site.transpose(site.stored(x), order)
    updates = site.transpose(site.stored(updates), [*batch, *(len(batch) + axis for axis in order)])

    starts, sizes = _starts(site, options.index_vector_axis, len(indexed)), site.shape(x)[: len(indexed)]
    coordinates = _coordinates(site, starts, [window[axis] for axis in indexed])
    is_below = site.add(ops.Less(), coordinates, site.number(0))
    is_beyond = site.add(ops.GreaterOrEqual(), coordinates, site.vector(sizes))
    is_outside = site.add(ops.ReduceMax(), site.add(ops.Or(), is_below, is_beyond), site.vector([-1]))
    spare = site.vector([sizes[0], *[0] * (len(sizes) - 1)])
    coordinates = site.add(ops.Where(), is_outside, spare, coordinates)
    padded = site.add(ops.Pad(), x, site.vector([0, 1]), None, site.vector([0]))
    y = site.add(
        ops.ScatterND(reduction=reduction.name if reduction else "none"), padded, coordinates, updates
    )
    return site.transpose(site.slice(y, 0, 0, sizes[0]), _inverse(order))


def _indexed_first(x: Value, given: Sequence[int], window: Sequence[Dim]) -> tuple[list[int], list[int]]:
    """The axes that need an index, and all the axes with those first.

    An axis that the file gives no index for needs one too, of 0, unless the window covers it.
    """
    others = [axis for axis in range(x.rank) if axis not in given]
    whole = [axis for axis in others if window[axis] == x.shape[axis]]
    indexed = [*given, *(axis for axis in others if axis not in whole)]
    return indexed, indexed + whole


def _starts(site: Site, vector_axis: int, length: int) -> Value:
    """The vectors of indices, along the last axis, filled up with zeros to `length`."""
    starts, last = site.add(ops.Cast(INT64), site[1]), site.vector([-1])
    if vector_axis == starts.rank:
        starts = site.add(ops.Unsqueeze(), starts, last)
    starts = site.transpose(starts, _last([vector_axis], starts.rank))
    missing = site.combine(ops.Sub(), length, site.shape(starts)[-1])
    return starts if missing == 0 else site.add(ops.Pad(), starts, site.vector([0, missing]), None, last)


def _coordinates(site: Site, starts: Value, window: Sequence[Dim]) -> Value:
    """From `(*batch, axes)` to `(*batch, *window, axes)`: where each element of each window lies."""
    sizes = [size for size in window if isinstance(size, int)]
    if len(sizes) < len(window):
        raise UnsupportedError("the size of a window must be fixed")
    site.scope.importing.limits.check("folding_bytes", 8 * len(sizes) * math.prod(sizes), str(site))
    starts = site.add(ops.Unsqueeze(), starts, site.vector(range(-len(sizes) - 1, -1)))
    return site.add(ops.Add(), starts, Value.of(np.stack(list(np.indices(sizes)), axis=-1), INT64))


def _last(axes: Sequence[int], rank: int) -> list[int]:
    """The permutation that moves `axes` to the end."""
    return [*(axis for axis in range(rank) if axis not in axes), *axes]


def _inverse(perm: Sequence[int]) -> list[int]:
    return [perm.index(axis) for axis in range(len(perm))]


CONVERTERS: dict[str, Converter] = {"STABLEHLO_GATHER": _gather, "STABLEHLO_SCATTER": _scatter}
