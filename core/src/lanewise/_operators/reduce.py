"""Reductions and running totals."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, TRAIT, Builder, Dim, DType, Node, Op, Shape, Value, function, one_type
from .checks import FLOAT32, INT64
from .elementwise import Abs, Log, Mul, Sqrt


@function(rename={"x": "data"}, axes="as_integers")
class Reduce(Op, domain=TRAIT):
    """Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`."""

    keepdims: bool = True
    noop_with_empty_axes: bool = False

    shape_inputs = (1,)
    infer_dtypes = one_type(checks.number_type, axes=1)

    def infer_shapes(self, x: Value, axes: Value | None = None) -> Sequence[Shape]:
        if axes and checks.vector("axes", axes) and not axes.is_constant:
            if self.keepdims:
                return [tuple(1 if dim == 1 else None for dim in x.shape)]
            return [(None,) * (x.rank - len(axes.dims()))]
        return [reduced_shape(x.shape, self.reduced_axes(x, axes), self.keepdims)]

    def reduced_axes(self, x: Value, axes: Value | None = None) -> tuple[int, ...]:
        """The axes that are reduced, in rising order. Takes the node's inputs."""
        if axes is None or axes.shape == (0,):
            return () if self.noop_with_empty_axes else tuple(range(x.rank))
        return tuple(sorted({checks.normal_axis(axis, x.rank) for axis in axes.ints()}))

    def flops(self, node: Node[Op]) -> int:
        return math.prod(node.inputs[0].sizes)


def reduced_shape(shape: Shape, axes: Sequence[int], keepdims: bool) -> Shape:
    if keepdims:
        return tuple(1 if axis in axes else dim for axis, dim in enumerate(shape))
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)


class ReduceSum(Reduce, domain=ONNX):
    """The sum."""


class ReduceMean(Reduce, domain=ONNX):
    """The mean. That of integers is rounded towards zero."""


class ReduceProd(Reduce, domain=ONNX):
    """The product."""

    def infer_dims(self, x: Value, axes: Value | None = None) -> Sequence[Dim] | None:
        size = checks.product(x.dims()) if x.dtype == INT64 and self.reduced_axes(x, axes) else None
        return None if (isinstance(size, int) and abs(size) >= 2**63) or size is None else [size]


class Extreme(Reduce, domain=TRAIT):
    """A reduction to the largest or the smallest element, of numbers or of bools."""

    infer_dtypes = one_type(checks.number_or_bool_type, axes=1)


class ReduceMax(Extreme, domain=ONNX):
    """The largest element, or NaN if one is. Of no elements, the type's lowest value."""


class ReduceMin(Extreme, domain=ONNX):
    """The smallest element, or NaN if one is. Of no elements, the type's highest value."""


class SumOfTerms(Reduce, domain=TRAIT):
    """A function of a sum of terms."""

    def term(self, builder: Builder, x: Value) -> Value:
        """Add the nodes that turn each element of `x` into its term of the sum."""
        return x

    def finish(self, builder: Builder, total: Value) -> Value:
        """Add the nodes that turn the sum of the terms into the result."""
        return total

    def expand(self, builder: Builder, x: Value, axes: Value | None = None) -> Sequence[Value] | None:
        if x.real_dtype != FLOAT32:  # The terms of narrower types would overflow or be rounded.
            return None
        total = builder.add(ReduceSum(self.keepdims, self.noop_with_empty_axes), self.term(builder, x), axes)
        return [self.finish(builder, total)]


class ReduceL1(SumOfTerms, domain=ONNX):
    """The sum of the absolute values."""

    def term(self, builder: Builder, x: Value) -> Value:
        return builder.add(Abs(), x)


class ReduceSumSquare(SumOfTerms, domain=ONNX):
    """The sum of the squares."""

    def term(self, builder: Builder, x: Value) -> Value:
        return builder.add(Mul(), x, x)


class ReduceL2(SumOfTerms, domain=ONNX):
    """The square root of the sum of the squares."""

    def term(self, builder: Builder, x: Value) -> Value:
        return builder.add(Mul(), x, x)

    def finish(self, builder: Builder, total: Value) -> Value:
        return builder.add(Sqrt(), total)


class ReduceLogSum(SumOfTerms, domain=ONNX):
    """The logarithm of the sum."""

    def finish(self, builder: Builder, total: Value) -> Value:
        return builder.add(Log(), total)


class ReduceLogSumExp(Reduce, domain=ONNX):
    """`log(sum(exp(x)))`, without overflow."""


@function(rename={"x": "data"})
class ArgExtreme(Op, domain=TRAIT):
    """Among equals the first wins, or the last with `select_last_index`. NaN beats every number."""

    axis: int = 0
    keepdims: bool = True
    select_last_index: bool = False

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        checks.number_type(x)
        return [INT64]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        axis = checks.normal_axis(self.axis, x.rank)
        if x.shape[axis] == 0:
            raise ModelError(f"axis {axis} is empty")
        return [reduced_shape(x.shape, [axis], self.keepdims)]

    def flops(self, node: Node[Op]) -> int:
        return math.prod(node.inputs[0].sizes)


class ArgMax(ArgExtreme, domain=ONNX):
    """The index of the largest element along `axis`."""


class ArgMin(ArgExtreme, domain=ONNX):
    """The index of the smallest element along `axis`."""


class Cumulative(Op, domain=TRAIT):
    """`exclusive` leaves each element out of its own total, and `reverse` starts from the end."""

    exclusive: bool = False
    reverse: bool = False

    shape_inputs = (1,)
    infer_dtypes = one_type(checks.number_type, axis=1)

    def infer_shapes(self, x: Value, axis: Value) -> Sequence[Shape]:
        checks.expect_single(axis=axis)
        if axis.is_constant:
            checks.normal_axis(axis.ints()[0], x.rank)
        return [x.shape]


class CumSum(Cumulative, domain=ONNX):
    """The running sum along `axis`."""


class CumProd(Cumulative, domain=ONNX):
    """The running product along `axis`."""
