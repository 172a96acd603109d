"""Reads and writes at indices that come from data.

A negative index counts from the end. One that is out of range is an `InputError` when the model runs.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, TRAIT, Dim, DType, Op, Shape, Unknown, Value, function, one_type
from .checks import INT64


@function(rename={"x": "data"})
class Lookup(Op, domain=TRAIT):
    """Picks elements of its first input at the indices in its second."""

    moves_data = True
    infer_dtypes = one_type(checks.same_type, indices=1)


class Gather(Lookup, domain=ONNX):
    """The slices along `axis` that `indices` name, as `numpy.take` gives them."""

    axis: int = 0

    def infer_shapes(self, x: Value, indices: Value) -> Sequence[Shape]:
        return [checks.replace_dim(x.shape, checks.normal_axis(self.axis, x.rank), *indices.shape)]

    def infer_dims(self, x: Value, indices: Value) -> Sequence[Dim] | None:
        picked, dims = indices.ints(), x.dims()
        return [dims[at] for at in picked] if all(-len(dims) <= at < len(dims) for at in picked) else None


class GatherElements(Lookup, domain=ONNX):
    """For each index, the element at the index's own position, but at that index along `axis`."""

    axis: int = 0

    def infer_shapes(self, x: Value, indices: Value) -> Sequence[Shape]:
        _expect_within(x, indices, self.axis)
        return [indices.shape]


class GatherND(Lookup, domain=ONNX):
    """The slices named by the tuples along the last axis of `indices`, after `batch_dims` shared axes."""

    batch_dims: int = 0

    def infer_shapes(self, x: Value, indices: Value) -> Sequence[Shape]:
        return [_addressed_shape(x, indices, self.batch_dims)]


@function(rename={"x": "data"})
class Scatter(Op, domain=TRAIT, kw_only=True):
    """`reduction` combines an element with its updates. With "none", the last update replaces it."""

    reduction: str = "none"

    def infer_dtypes(self, x: DType, indices: DType, updates: DType) -> Sequence[DType]:
        checks.expect_choice("reduction", self.reduction, ("none", "add", "mul", "max", "min", "mean"))
        checks.expect_indices(indices=indices)
        return [(checks.number_type if self.reduction == "mean" else checks.same_type)(x, updates)]


class ScatterElements(Scatter, domain=ONNX, kw_only=True):
    """`x`, with `updates` written where GatherElements would read."""

    axis: int = 0

    def infer_shapes(self, x: Value, indices: Value, updates: Value) -> Sequence[Shape]:
        _expect_within(x, indices, self.axis)
        checks.expect_shape("updates", updates, indices.shape)
        return [x.shape]


class ScatterND(Scatter, domain=ONNX):
    """`x`, with `updates` written where GatherND would read."""

    def infer_shapes(self, x: Value, indices: Value, updates: Value) -> Sequence[Shape]:
        if indices.type.shape is not None and all(isinstance(dim, int) for dim in indices.shape[-1:]):
            checks.expect_shape("updates", updates, _addressed_shape(x, indices, 0))
        return [x.shape]


class NonZero(Op, domain=ONNX):
    """The indices of the elements that are not zero, with a row for each axis."""

    sized_by_data = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [INT64]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [(None if x.type.shape is None else x.rank, None)]


def _expect_within(x: Value, indices: Value, axis: int) -> None:
    axis = checks.normal_axis(axis, x.rank)
    checks.expect_rank("indices", indices, x.rank)
    for at, (size, count) in enumerate(zip(x.shape, indices.shape, strict=True)):
        if at != axis and isinstance(size, int) and isinstance(count, int) and count > size:
            raise ModelError(f"indices are longer than x along axis {at}: {count} against {size}")


def _addressed_shape(x: Value, indices: Value, batch_dims: int) -> Shape:
    if not 0 <= batch_dims < min(x.rank, indices.rank):
        raise ModelError(f"x and indices must each have more axes than batch_dims, {batch_dims}")
    depth = indices.shape[-1]
    if not isinstance(depth, int):
        raise Unknown("the length of an index tuple is not known before the model runs")
    if not 0 <= depth <= x.rank - batch_dims:
        raise ModelError(f"tuples of {depth} indices cannot address {x.rank - batch_dims} axes")
    batch = [checks.merge("batch sizes", x.shape[axis], indices.shape[axis]) for axis in range(batch_dims)]
    return (*batch, *indices.shape[batch_dims:-1], *x.shape[batch_dims + depth :])
