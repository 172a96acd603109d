"""Reductions and running totals."""

import math

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw


@recipe(ops.ReduceSum, ops.ReduceMean, ops.ReduceMax, ops.ReduceMin, ops.ReduceProd, ops.ReduceSumSquare)
@recipe(ops.ReduceL1, ops.ReduceL2, ops.ReduceLogSum, ops.ReduceLogSumExp)
def reduce(draw: Draw, op: type[ops.Reduce], x: Value) -> Sketch:
    if x.real_dtype.kind != "f" and op not in (ops.ReduceSum, ops.ReduceMax, ops.ReduceMin):
        # In a narrower integer the terms overflow, and a logarithm may not be a number at all.
        assume(x.dtype == np.int64 and op not in (ops.ReduceLogSum, ops.ReduceLogSumExp))
    listed = draw.one_of([x.rank - 1], draw.axes(x.rank), draw.axes(x.rank))
    axes = draw.ints(listed) if draw.flag(0.75) else draw.maybe(draw.ints([]))
    reduction = op(keepdims=draw.flag(), noop_with_empty_axes=draw.flag(0.3))
    terms = math.prod(x.sizes[axis] for axis in reduction.reduced_axes(x, axes))
    assume(op is not ops.ReduceProd or terms <= 16)  # Whether a long product overflows depends on its order.
    return Sketch(reduction, [x, axes])


@recipe(ops.ArgMax, ops.ArgMin)
def arg_extreme(draw: Draw, op: type[ops.ArgExtreme], x: Value) -> Sketch:
    return Sketch(op(draw.axis(x.rank), draw.flag(), draw.flag(0.3)), [x])


@recipe(ops.CumSum, ops.CumProd)
def cumulative(draw: Draw, op: type[ops.Cumulative], x: Value) -> Sketch:
    return Sketch(op(draw.flag(), draw.flag()), [x, draw.ints(draw.axis(x.rank))])
