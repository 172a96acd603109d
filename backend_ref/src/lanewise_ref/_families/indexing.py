"""Reads and writes at indices that come from data."""

import numpy as np

from lanewise import InputError
from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements, result_sizes

_COMBINE = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def in_range(numbers: Array, low: int, high: int, subject: str) -> Array:
    """`numbers`, which must all be from `low` to `high`."""
    wrong = numbers[(numbers < low) | (numbers > high)]
    if wrong.size:
        raise InputError(f"{subject} {wrong[0]} is out of range: it must be from {low} to {high}")
    return numbers


def checked(indices: Array, size: int) -> Array:
    return in_range(indices, -size, size - 1, "index")


@implements(ops.Gather, widens=False)
def gather(op: ops.Gather, x: Array, indices: Array) -> Array:
    return x[(slice(None),) * (op.axis % x.ndim) + (checked(indices, x.shape[op.axis]), ...)]


@implements(ops.GatherElements, widens=False)
def gather_elements(op: ops.GatherElements, x: Array, indices: Array) -> Array:
    return x[_elements(x, indices, op.axis)]


@implements(ops.GatherND, widens=False)
def gather_nd(op: ops.GatherND, x: Array, indices: Array) -> Array:
    return np.broadcast_to(x[_slices(x, indices, op.batch_dims)], result_sizes(op, x, indices))


@implements(ops.ScatterElements)
def scatter_elements(op: ops.ScatterElements, x: Array, indices: Array, updates: Array) -> Array:
    return _scatter(op, x, _elements(x, indices, op.axis), updates)


@implements(ops.ScatterND)
def scatter_nd(op: ops.ScatterND, x: Array, indices: Array, updates: Array) -> Array:
    # The extra axis gives an empty index tuple, which addresses the whole of `x`, something to index.
    index = np.zeros(indices.shape[:-1], int), *_slices(x, indices, 0)
    return _scatter(op, x[None], index, updates)[0, ...]


@implements(ops.NonZero)
def non_zero(op: Op, x: Array) -> Array:
    return np.argwhere(x).T


def _elements(x: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[axis] = checked(indices, x.shape[axis])
    return tuple(index)


def _slices(x: Array, indices: Array, batch_dims: int) -> tuple[Array, ...]:
    batch = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return (*batch, *(checked(indices[..., at], x.shape[batch_dims + at]) for at in range(indices.shape[-1])))


def _scatter(op: ops.Scatter, x: Array, index: tuple[Array, ...], updates: Array) -> Array:
    if op.reduction == "none":
        y = x.copy()
        y[index] = updates
        return y
    if op.reduction != "mean":
        y = x.copy()
        _COMBINE[op.reduction].at(y, index, updates)
        return y
    is_float = x.dtype.kind == "f"
    sums, counts = x.astype(np.longdouble if is_float else object), np.ones(x.shape, np.int64)
    np.add.at(sums, index, updates.astype(sums.dtype))
    np.add.at(counts, index, 1)
    return np.asarray(sums / counts if is_float else sums // counts)
