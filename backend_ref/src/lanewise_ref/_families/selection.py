"""Operators that pick elements by their value or their position."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.indexing import in_range
from lanewise_ref._registry import implements, widened


@implements(ops.TopK)
def top_k(op: ops.TopK, x: Array, k: Array) -> Iterator[Array]:
    if op.largest:  # A stable sort of the reversed lines, read backwards, keeps equals in their order.
        order = x.shape[op.axis] - 1 - np.flip(np.argsort(np.flip(x, op.axis), op.axis, stable=True), op.axis)
    else:
        order = np.argsort(x, op.axis, stable=True)
    best = order.take(np.arange(k.item()), op.axis)
    yield from (np.take_along_axis(x, best, op.axis), best)


@implements(ops.Unique)
def unique(op: ops.Unique, x: Array) -> Iterator[Array]:
    distinct, first, inverse, counts = np.unique(x, True, True, True, op.axis)
    order = np.arange(len(first)) if op.sorted else np.argsort(first)
    yield distinct.take(order, op.axis)
    yield from (first[order], np.argsort(order)[inverse.ravel()], counts[order])


@implements(ops.Compress, widens=False)
def compress(op: ops.Compress, x: Array, condition: Array) -> Array:
    size = x.size if op.axis is None else x.shape[op.axis]
    return x.take(in_range(np.flatnonzero(condition), 0, size - 1, "a condition at index"), op.axis)


@implements(ops.OneHot, widens=False)
def one_hot(op: ops.OneHot, indices: Array, depth: Array, choices: Array) -> Array:
    size, whole = int(depth.item()), widened(indices).astype(np.int64)
    hot = np.where(whole < 0, whole + size, whole)[..., None] == np.arange(size)
    return np.asarray(np.moveaxis(np.where(hot, choices[1], choices[0]), -1, op.axis))


def _diagonals(x: Array) -> Array:
    """The number of the diagonal that each element of a matrix lies on."""
    return np.asarray(np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None])


@implements(ops.Trilu, widens=False)
def trilu(op: ops.Trilu, x: Array, k: Array | None = None) -> Array:
    edge = 0 if k is None else k.item()
    return np.where(_diagonals(x) >= edge if op.upper else _diagonals(x) <= edge, x, np.zeros((), x.dtype))


@implements(ops.EyeLike, widens=False)
def eye_like(op: ops.EyeLike, x: Array) -> Array:
    return np.asarray(_diagonals(x) == op.k)


@implements(ops.ReverseSequence, widens=False)
def reverse_sequence(op: ops.ReverseSequence, x: Array, lengths: Array) -> Array:
    sequences = x.swapaxes(0, op.batch_axis)
    steps = np.arange(sequences.shape[1])
    lengths = in_range(lengths, 0, len(steps), "sequence length")[:, None]
    sources = np.where(steps < lengths, lengths - 1 - steps, steps)
    return sequences[np.arange(len(sequences))[:, None], sources].swapaxes(0, op.batch_axis)


@implements(ops.TensorScatter, widens=False)
def tensor_scatter(op: ops.TensorScatter, cache: Array, update: Array, starts: Array | None = None) -> Array:
    room, steps = cache.shape[op.axis], update.shape[op.axis]
    starts = np.zeros(len(cache), np.int64) if starts is None else starts
    if op.mode == "linear":
        in_range(starts, 0, room - steps, "write index")
    y, targets = cache.copy(), (starts[:, None] % room + np.arange(steps)) % room
    np.moveaxis(y, op.axis, 1)[np.arange(len(y))[:, None], targets] = np.moveaxis(update, op.axis, 1)
    return y


@implements(ops.DynamicUpdateSlice, widens=False)
def dynamic_update_slice(op: ops.DynamicUpdateSlice, x: Array, update: Array, starts: Array) -> Array:
    y, corner = x.copy(), np.clip(starts, 0, np.subtract(x.shape, update.shape))
    y[tuple(map(slice, corner, corner + update.shape))] = update
    return y
