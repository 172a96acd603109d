"""Operators that pick elements by their value or their position."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, ONNX, Builder, DType, Op, Shape, Value, function, one_type
from .checks import INT64
from .elementwise import Add, And, Cast, Equal, GreaterOrEqual, LessOrEqual, Max, Min, Sub, Where
from .indexing import Gather, NonZero
from .shape import Reshape, Squeeze, Unsqueeze, positions
from .shape import Shape as ShapeOf
from .structural import checked


@function(outputs="all")
class TopK(Op, domain=ONNX):
    """The `k` largest or smallest elements along `axis`, best first, and their indices.

    Among equals the lower index comes first. NaN counts as the largest number.
    """

    axis: int = -1
    largest: bool = True
    sorted: bool = True

    shape_inputs = (1,)
    optional_outputs = True

    def infer_dtypes(self, x: DType, k: DType) -> Sequence[DType]:
        checks.expect_indices(k=k)
        return [checks.number_type(x), INT64]

    def infer_shapes(self, x: Value, k: Value) -> Sequence[Shape]:
        checks.expect_single(k=k)
        axis = checks.normal_axis(self.axis, x.rank)
        count, size = k.dims()[0], x.shape[axis]
        if isinstance(count, int) and isinstance(size, int) and not 0 <= count <= size:
            raise ModelError(f"k must be from 0 to {size}, not {count}")
        return [checks.replace_dim(x.shape, axis, count)] * 2


@function(outputs="all")
class Unique(Op, domain=ONNX):
    """The distinct elements, or slices along `axis`: in rising order if `sorted`, else as they first occur.

    Also gives where each first occurs, which of them each input is, and how often each occurs.
    """

    axis: int | None = None
    sorted: bool = True

    sized_by_data = True
    optional_outputs = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [x, INT64, INT64, INT64]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [_thinned(x, self.axis), (None,), (None,), (None,)]


@function(rename={"x": "input"})
class Compress(Op, domain=ONNX):
    """The elements, or slices along `axis`, at which `condition` holds. It may be shorter than they are."""

    axis: int | None = None

    sized_by_data = True
    moves_data = True

    def infer_dtypes(self, x: DType, condition: DType) -> Sequence[DType]:
        checks.expect_choice("the type of condition", condition.name, ("bool",))
        return [x]

    def infer_shapes(self, x: Value, condition: Value) -> Sequence[Shape]:
        checks.expect_shape("condition", condition, (None,))
        return [_thinned(x, self.axis)]

    def expand(self, builder: Builder, x: Value, condition: Value) -> Sequence[Value]:
        flat = Value.of([-1], INT64)
        kept = builder.add(Squeeze(), builder.add(NonZero(), condition), Value.of([0], INT64))
        source = builder.add(Reshape(), x, flat) if self.axis is None else x
        return [builder.add(Gather(axis=self.axis or 0), source, kept)]


def _thinned(x: Value, axis: int | None) -> Shape:
    return (None,) if axis is None else checks.replace_dim(x.shape, checks.normal_axis(axis, x.rank), None)


class OneHot(Op, domain=ONNX):
    """Along a new `axis` of size `depth`: `values[1]` at each index, and `values[0]` elsewhere.

    A negative index counts from the end, and one that is out of range marks nothing.
    """

    axis: int = -1

    shape_inputs = (1,)

    def infer_dtypes(self, indices: DType, depth: DType, values: DType) -> Sequence[DType]:
        checks.number_type(indices)
        checks.number_type(depth)
        return [values]

    def infer_shapes(self, indices: Value, depth: Value, values: Value) -> Sequence[Shape]:
        checks.expect_single(depth=depth)
        checks.expect_shape("values", values, (2,))
        axis = checks.normal_axis(self.axis, indices.rank + 1)
        return [(*indices.shape[:axis], depth.dims()[0], *indices.shape[axis:])]

    def expand(self, builder: Builder, indices: Value, depth: Value, values: Value) -> Sequence[Value] | None:
        (size,), axis = depth.dims(), checks.normal_axis(self.axis, indices.rank + 1)
        if not depth.is_constant or not isinstance(size, int) or indices.quantization:
            return None
        whole = builder.add(Unsqueeze(), builder.add(Cast(INT64), indices), Value.of([axis], INT64))
        from_end = builder.add(Add(), whole, Value.of(size, INT64))
        hot = builder.add(Where(), builder.add(GreaterOrEqual(), whole, Value.of(0, INT64)), whole, from_end)
        places = Value.of(np.arange(size).reshape(size, *[1] * (indices.rank - axis)), INT64)
        off, on = (builder.add(Gather(), values, Value.of(at, INT64)) for at in (0, 1))
        return [builder.add(Where(), builder.add(Equal(), hot, places), on, off)]


@function(rename={"x": "input"})
class Trilu(Op, domain=ONNX):
    """Zeroes each matrix below its `k`th diagonal, or above it if `upper` is off."""

    upper: bool = True

    infer_dtypes = one_type(checks.same_type, k=1)

    def infer_shapes(self, x: Value, k: Value | None = None) -> Sequence[Shape]:
        checks.expect_single(k=k)
        return [checks.expect_min_rank("x", x, 2)]

    def expand(self, builder: Builder, x: Value, k: Value | None = None) -> Sequence[Value]:
        rows, columns = (positions(builder, x, axis) for axis in (-2, -1))
        rows = builder.add(Unsqueeze(), rows, Value.of([1], INT64))
        offset = builder.add(Cast(INT64), k) if k else Value.of(0, INT64)
        compare = GreaterOrEqual() if self.upper else LessOrEqual()
        kept = builder.add(compare, builder.add(Sub(), columns, rows), offset)
        return [builder.add(Where(), kept, x, Value.of(0, x.real_dtype))]


@function(rename={"x": "input"})
class EyeLike(Op, domain=ONNX):
    """Ones on the `k`th diagonal and zeros elsewhere, in the shape of `x`, and in its type or `dtype`."""

    dtype: DType | None = None
    k: int = 0

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [x if self.dtype is None else self.dtype]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [checks.expect_rank("x", x, 2)]


@function(rename={"x": "input"})
class ReverseSequence(Op, domain=ONNX):
    """Reverses the first `sequence_lens` steps of each sequence. The two axes are 0 and 1, either way."""

    batch_axis: int = 1
    time_axis: int = 0

    moves_data = True
    infer_dtypes = one_type(checks.same_type, sequence_lens=1)

    def infer_shapes(self, x: Value, sequence_lens: Value) -> Sequence[Shape]:
        checks.expect_choice("(batch_axis, time_axis)", (self.batch_axis, self.time_axis), ((0, 1), (1, 0)))
        batch = checks.expect_min_rank("x", x, 2)[self.batch_axis]
        checks.expect_shape("sequence_lens", sequence_lens, (batch,))
        return [x.shape]


@function(rename={"cache": "past_cache"})
class TensorScatter(Op, domain=ONNX):
    """`cache`, with `update` written along `axis` from each sample's `write_indices`, by default 0.

    A "circular" write wraps round; a "linear" one must fit.
    """

    axis: int = -2
    mode: str = "linear"

    infer_dtypes = one_type(checks.same_type, write_indices=2)

    def infer_shapes(
        self, cache: Value, update: Value, write_indices: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_choice("mode", self.mode, ("linear", "circular"))
        axis = checks.normal_axis(self.axis, cache.rank)
        if axis == 0:
            raise ModelError("axis cannot be the batch axis")
        checks.expect_shape("update", update, checks.replace_dim(cache.shape, axis, None))
        checks.expect_shape("write_indices", write_indices, cache.shape[:1])
        steps, room = update.shape[axis], cache.shape[axis]
        if isinstance(steps, int) and isinstance(room, int) and steps > room:
            raise ModelError(f"an update of {steps} steps does not fit a cache of {room}")
        return [cache.shape]


class DynamicUpdateSlice(Op, domain=LANEWISE):
    """`x`, with `update` written into it from the corner `starts`, which is moved so that the update fits."""

    infer_dtypes = one_type(checks.same_type, starts=2)

    def infer_shapes(self, x: Value, update: Value, starts: Value) -> Sequence[Shape]:
        checks.expect_shape("starts", starts, (len(checks.expect_min_rank("x", x, 1)),))
        for size, room in zip(checks.expect_rank("update", update, x.rank), x.shape, strict=True):
            if isinstance(size, int) and isinstance(room, int) and size > room:
                raise ModelError(f"an update of {update.type} does not fit in {x.type}")
        return [x.shape]

    def expand(self, builder: Builder, x: Value, update: Value, starts: Value) -> Sequence[Value] | None:
        """Stretches the update to the shape of `x`, axis by axis, and keeps it where it belongs."""
        if 0 in update.shape or x.quantization or update.quantization:
            return None
        add, zero = builder.add, Value.of(0, INT64)
        sizes, stretched, inside = add(ShapeOf(), update), update, Value.of(True)
        last_starts = add(Sub(), add(ShapeOf(), x), sizes)
        corner = add(Max(), add(Min(), add(Cast(INT64), starts), last_starts), zero)
        lasts = add(Sub(), sizes, Value.of(1, INT64))
        for axis in range(x.rank):
            start, last = (add(Gather(), vector, Value.of(axis, INT64)) for vector in (corner, lasts))
            index = add(Sub(), positions(builder, x, axis), start)
            nearest = add(Max(), add(Min(), index, last), zero)
            stretched = add(Gather(axis), stretched, nearest)
            inside = add(And(), add(Unsqueeze(), inside, Value.of([-1], INT64)), add(Equal(), index, nearest))
        y = add(Where(), inside, stretched, x)
        return [
            checked(builder, self, y, x, update, starts, fits=x.type.is_concrete and update.type.is_concrete)
        ]
