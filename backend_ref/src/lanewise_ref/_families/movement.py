"""Operators that join, cut and pad tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements, result_sizes, values


@implements(ops.Concat, widens=False)
def concat(op: ops.Concat, *inputs: Array) -> Array:
    return np.concatenate(inputs, op.axis)


@implements(ops.Split, widens=False)
def split(op: ops.Split, x: Array, lengths: Array | None = None) -> Iterator[Array]:
    shapes: Any = op.infer_shapes(*values(x, lengths))
    yield from np.split(x, np.cumsum([shape[op.axis] for shape in shapes])[:-1], op.axis)


@implements(ops.Slice, widens=False)
def slice_(op: ops.Slice, x: Array, *bounds: Array | None) -> Array:
    # A backward range that takes element 0 stops below it, which a slice would count from the end.
    ranges = op.ranges(*values(x, *bounds))
    return x[tuple(slice(at.start, at.stop if at.stop >= 0 else None, at.step) for at in ranges)]


@implements(ops.Pad, widens=False)
def pad(
    op: ops.Pad, x: Array, pads: Array, constant: Array | None = None, axes: Array | None = None
) -> Array:
    widths = op.widths(*values(x, pads, constant, axes))
    if op.mode != "constant":
        for axis, (before, after) in enumerate(widths):
            kept = np.arange(max(-before, 0), x.shape[axis] + min(after, 0))
            mode: Any = op.mode
            x = x.take(np.pad(kept, (max(before, 0), max(after, 0)), mode), axis) if before or after else x
        return x
    sizes = result_sizes(op, x, pads, constant, axes)
    result = np.full(sizes, 0 if constant is None else constant.reshape(()), x.dtype)
    source, target = [], []
    for size, (before, after) in zip(x.shape, widths, strict=True):
        count = max(size + min(before, 0) + min(after, 0), 0)
        source.append(slice(max(-before, 0), max(-before, 0) + count))
        target.append(slice(max(before, 0), max(before, 0) + count))
    result[tuple(target)] = x[tuple(source)]
    return result
