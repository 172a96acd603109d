"""Reductions and running totals. Floats are summed in float64, so the order of a sum hardly matters."""

import math
from collections.abc import Callable

import numpy as np

from lanewise.plugin import Array, DType, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements, values

Axes = tuple[int, ...]


def lowest(dtype: DType) -> float:
    return -math.inf if dtype.kind == "f" else False if dtype.kind == "b" else np.iinfo(dtype).min


def highest(dtype: DType) -> float:
    return math.inf if dtype.kind == "f" else True if dtype.kind == "b" else np.iinfo(dtype).max


def total(x: Array, axes: Axes) -> Array:
    return np.asarray(x.sum(axes, np.float64 if x.dtype.kind == "f" else None, keepdims=True))


def mean(x: Array, axes: Axes) -> Array:
    sums, count = total(x, axes), math.prod(x.shape[axis] for axis in axes)
    return (sums / count if x.dtype.kind == "f" else (sums - np.fmod(sums, count)) // count).astype(x.dtype)


def largest(x: Array, axes: Axes) -> Array:
    return np.asarray(x.max(axes, keepdims=True, initial=lowest(x.dtype)))


def log_sum_exp(x: Array, axes: Axes) -> Array:
    x = x.astype(np.float64)
    peak = largest(x, axes)
    shift = np.where(np.isfinite(peak), peak, 0)
    return np.log(total(np.exp(x - shift), axes)) + shift


_REDUCTIONS: dict[type[Op], Callable[[Array, Axes], Array]] = {
    ops.ReduceSum: total,
    ops.ReduceMean: mean,
    ops.ReduceProd: lambda x, axes: x.prod(axes, keepdims=True),
    ops.ReduceMax: largest,
    ops.ReduceMin: lambda x, axes: x.min(axes, keepdims=True, initial=highest(x.dtype)),
    ops.ReduceL1: lambda x, axes: total(np.abs(x), axes),
    ops.ReduceL2: lambda x, axes: np.sqrt(total(np.square(x, dtype=np.float64), axes)),
    ops.ReduceSumSquare: lambda x, axes: total(x * x, axes),
    ops.ReduceLogSum: lambda x, axes: np.log(total(x, axes)),
    ops.ReduceLogSumExp: log_sum_exp,
}


@implements(*_REDUCTIONS)
def reduction(op: ops.Reduce, x: Array, axes: Array | None = None) -> Array:
    reduced = op.reduced_axes(*values(x, axes))
    result = _REDUCTIONS[type(op)](x, reduced)
    return result if op.keepdims else np.squeeze(result, reduced)


@implements(ops.ArgMax, ops.ArgMin)
def arg_extreme(op: ops.ArgExtreme, x: Array) -> Array:
    find = np.argmax if is_a(op, ops.ArgMax) else np.argmin
    if op.select_last_index:
        return np.asarray(x.shape[op.axis] - 1 - find(np.flip(x, op.axis), op.axis, keepdims=op.keepdims))
    return np.asarray(find(x, op.axis, keepdims=op.keepdims))


@implements(ops.CumSum, ops.CumProd)
def cumulative(op: ops.Cumulative, x: Array, axis: Array) -> Array:
    function = np.add if is_a(op, ops.CumSum) else np.multiply
    order = slice(None, None, -1 if op.reverse else 1)
    lines = np.moveaxis(x, axis.item(), 0)[order]
    if op.exclusive:
        lines = np.concatenate([np.full_like(lines[:1], function.identity), lines[:-1]])
    return np.moveaxis(function.accumulate(lines)[order], 0, axis.item())
