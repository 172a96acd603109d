"""Sliding windows, a tap at a time, so that padding is never made."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Array, Geometry, Spatial

Index = tuple[EllipsisType | slice, ...]


class Tap(NamedTuple):
    """One position in the window. The indices apply to the last axes of an array."""

    position: tuple[int, ...]
    outputs: Index  # Those for which this tap lies inside the input.
    inputs: Index  # What it reads for them.


def taps(geometry: Geometry) -> Iterator[Tap]:
    """The taps that read anything, in row-major order."""
    for parts in itertools.product(*map(_axis_taps, *geometry[:-1])):
        position, outputs, inputs = zip(*parts, strict=True)
        yield Tap(position, (..., *outputs), (..., *inputs))


def _axis_taps(
    size: int, count: int, kernel: int, stride: int, dilation: int, before: int
) -> Iterator[tuple[int, slice, slice]]:
    tap = 0
    while tap < kernel:
        offset = tap * dilation - before
        first, last = max(-(offset // stride), 0), min((size - 1 - offset) // stride, count - 1)
        if last < 0:
            return
        final = last * stride + offset
        if final >= 0:
            yield tap, slice(first, last + 1), slice(first * stride + offset, final + 1, stride)
        tap += max(-(final // dilation), 1)  # Leaps over the taps that read only padding.


def channels_first(op: Spatial, x: Array) -> Array:
    return np.moveaxis(x, -1, 1) if op.channels_last and x.ndim > 1 else x


def own_layout(op: Spatial, x: Array) -> Array:
    """The inverse of `channels_first`."""
    return np.moveaxis(x, 1, -1) if op.channels_last and x.ndim > 1 else x


def per_channel(vector: Array, rank: int) -> Array:
    """`vector`, shaped to broadcast along the channels of a channels-first array."""
    return vector.reshape(vector.size, *(1,) * (rank - 2))
