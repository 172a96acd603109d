"""What the families share about axes: sliding windows, the place of the channels, and broadcasting."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Array, Geometry, Spatial, WindowAxis

Index = tuple[EllipsisType | slice, ...]


class Tap(NamedTuple):
    """One position in the window. The indices apply to the last axes of an array."""

    position: tuple[int, ...]
    outputs: Index  # Those for which this tap lies inside the input.
    inputs: Index  # What it reads for them.


def taps(geometry: Geometry) -> Iterator[Tap]:
    """The taps that read anything, in row-major order. Going tap by tap needs no padded copy."""
    for parts in itertools.product(*map(_axis_taps, geometry.axes)):
        position, outputs, inputs = zip(*parts, strict=True)
        yield Tap(position, (..., *outputs), (..., *inputs))


def _axis_taps(axis: WindowAxis) -> Iterator[tuple[int, slice, slice]]:
    tap, stride = 0, axis.stride
    while tap < axis.kernel:
        offset = tap * axis.dilation - axis.before
        first, last = max(-(offset // stride), 0), min((axis.input - 1 - offset) // stride, axis.output - 1)
        if last < 0:
            return
        final = last * stride + offset
        if final >= 0:
            yield tap, slice(first, last + 1), slice(first * stride + offset, final + 1, stride)
        tap += max(-(final // axis.dilation), 1)  # Skips the taps that read only padding.


def channels_first(op: Spatial, x: Array) -> Array:
    return np.moveaxis(x, -1, 1) if op.channels_last and x.ndim > 1 else x


def own_layout(op: Spatial, x: Array) -> Array:
    """The inverse of `channels_first`."""
    return np.moveaxis(x, 1, -1) if op.channels_last and x.ndim > 1 else x


def along(vector: Array, axis: int, rank: int) -> Array:
    """`vector`, shaped to broadcast along an `axis` of an array."""
    return vector.reshape(-1, *(1,) * (rank - axis - 1))


def per_channel(vector: Array, rank: int) -> Array:
    return along(vector, 1, rank)
