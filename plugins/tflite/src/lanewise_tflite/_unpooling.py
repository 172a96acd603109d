"""MediaPipe's pooling with indices, and its inverse. An index is a float: a position within its window."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_tflite._layers import CUSTOM_SAME
from lanewise_tflite._site import Converter, Entry, Site, scalar


def _max_pool_with_indices(site: Site) -> Sequence[Value]:
    (padding, *_, activation), window = site.custom_ints(6), _window(site)
    x = _whole_windows(site, site[0], window, padding == CUSTOM_SAME)
    y = site.add(ops.MaxPool(kernel_shape=window, strides=window, channels_last=True), x)
    batch, rows, cols, channels = site.shape(y)
    windows = site.reshape(x, [batch, rows, window[0], cols, window[1], channels])
    is_largest = site.add(ops.GreaterOrEqual(), windows, _by_window(site, y))
    positions = site.add(ops.Where(), is_largest, _positions(window), scalar(window[0] * window[1] - 1, x))
    return site.activate(y, activation), site.add(
        ops.ReduceMin(keepdims=False), positions, site.vector([2, 4])
    )


def _max_unpool(site: Site) -> Value:
    x, indices, window = site[0], site[1], _window(site)
    if indices.element != np.float32:
        raise UnsupportedError(f"the indices must be MediaPipe's, which are float32, not {indices.element}")
    is_chosen = site.add(ops.Equal(), _by_window(site, site.add(ops.Floor(), indices)), _positions(window))
    windows = site.add(ops.Where(), is_chosen, _by_window(site, x), scalar(0, x))
    batch, *sizes, channels = site.shape(x)
    grown = (site.combine(ops.Mul(), size, length) for size, length in zip(sizes, window, strict=True))
    return site.reshape(windows, [batch, *grown, channels])


def _window(site: Site) -> tuple[int, int]:
    _, stride_w, stride_h, width, height = site.custom_ints(5)
    if (stride_h, stride_w) != (height, width):
        raise UnsupportedError("the strides must equal the size of the window")
    site.scope.importing.limits.check("folding_bytes", 4 * height * width, str(site))
    return height, width


def _whole_windows(site: Site, x: Value, window: tuple[int, int], is_same: bool) -> Value:
    """`x`, padded or cut so that the windows tile it."""
    before: list[Entry] = []
    after: list[Entry] = []
    for size, length in zip(site.shape(x)[1:3], window, strict=True):
        if is_same:
            missing = site.combine(ops.Mod(), site.combine(ops.Sub(), 0, size), length)
            before.append(site.combine(ops.Div(), missing, 2))
            after.append(site.combine(ops.Sub(), missing, before[-1]))
        else:
            before.append(0)
            after.append(site.combine(ops.Sub(), 0, site.combine(ops.Mod(), size, length)))
    if before == after == [0, 0]:
        return x
    return site.add(ops.Pad(), x, site.vector([0, *before, 0, 0, *after, 0]), scalar(-np.inf, x))


def _by_window(site: Site, x: Value) -> Value:
    """Broadcasts over `(batch, rows, window's height, columns, window's width, channels)`."""
    return site.add(ops.Unsqueeze(), x, site.vector([2, 4]))


def _positions(window: tuple[int, int]) -> Value:
    height, width = window
    return Value.of(np.arange(height * width).reshape(height, 1, width, 1), np.float32)


CONVERTERS: dict[str, Converter] = {
    "MaxPoolingWithArgmax2D": _max_pool_with_indices,
    "MaxUnpooling2D": _max_unpool,
}
