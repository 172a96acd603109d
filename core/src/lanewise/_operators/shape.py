"""Operators that read a shape, give the same elements another shape, or fill a shape."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from lanewise._errors import ModelError
from lanewise._ir.size import as_int, max_size
from lanewise._ir.types import Shape as Dims
from lanewise._ir.types import format_shape
from lanewise._ir.value import TracedValue

from . import checks
from .base import ONNX, TRAIT, Builder, Dim, DType, OnNumbers, Op, Value, function, one_type
from .checks import FLOAT32, INT64
from .indexing import Gather


@function(rename={"x": "data"})
class Shape(Op, domain=ONNX):
    """The sizes of axes `start` up to `end`, as int64."""

    start: int = 0
    end: int | None = None

    reads_only_shapes = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [INT64]

    def infer_shapes(self, x: Value) -> Sequence[Dims]:
        return [(None if x.type.shape is None else len(self.infer_dims(x)),)]

    def infer_dims(self, x: Value) -> Sequence[Dim]:
        return x.shape[self.start : self.end]


@function(rename={"x": "data"})
class Size(Op, domain=ONNX):
    """The number of elements, as an int64 scalar."""

    reads_only_shapes = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [INT64]

    def infer_shapes(self, x: Value) -> Sequence[Dims]:
        return [()]

    def infer_dims(self, x: Value) -> Sequence[Dim]:
        return [checks.product(x.shape)]


class View(Op, domain=TRAIT):
    """The same elements in the same order."""

    moves_data = True

    def infer_dtypes(self, x: DType, sizes: DType | None = None) -> Sequence[DType]:
        checks.expect_indices(**{"its second input": sizes})
        return [x]

    def infer_dims(self, x: Value, *_: Any) -> Sequence[Dim]:
        return x.dims()

    def is_view(self, x: Value, *_: Any) -> bool:
        # An input with a scale for each index along an axis gives a dequantised result.
        return x.quantization is None or x.quantization.axis is None


@function(rename={"x": "input"})
class Identity(View, domain=ONNX):
    """Its input."""

    def infer_shapes(self, x: Value) -> Sequence[Dims]:
        return [x.shape]


@function(rename={"x": "data"}, shape="named_sizes(data)")
class Reshape(View, domain=ONNX):
    """The same elements in another shape.

    A size of -1 takes what is left, and one of 0 copies the input's, unless `allowzero`.
    """

    allowzero: bool = False

    shape_inputs = (1,)

    def infer_shapes(self, x: Value, shape: Value) -> Sequence[Dims]:
        asked = checks.vector("shape", shape)
        if asked.count(-1) > 1 or any(isinstance(dim, int) and dim < -1 for dim in asked):
            raise ModelError(f"shape {format_shape(asked)} may have one -1, and no other negative size")
        source = x.type.shape
        if source is None:
            kept = [dim if self.allowzero or (isinstance(dim, int) and dim) else None for dim in asked]
            return [tuple(None if dim == -1 else dim for dim in kept)]
        target = list(asked)
        if 0 in asked and not self.allowzero:
            if 0 in asked[len(source) :]:
                raise ModelError(f"shape {format_shape(asked)} copies an axis that the input lacks")
            target = [source[axis] if dim == 0 else dim for axis, dim in enumerate(asked)]
        if not self.allowzero:
            # A named size may turn out to be 0, and so copy a size of another name.
            for axis, (dim, own) in enumerate(zip(asked, source, strict=False)):
                if isinstance(dim, str) and own not in (dim, 0):
                    target[axis] = None
        whole, part = list(source), target
        if -1 in target:
            # Copied axes cancel, so that an empty batch leaves no doubt about the rest.
            copied = [axis for axis, dim in enumerate(asked) if dim == 0 and not self.allowzero]
            whole, part = (
                [dim for axis, dim in enumerate(dims) if axis not in copied] for dims in (source, target)
            )
            part[part.index(-1)] = target[target.index(-1)] = _quotient(
                whole, [it for it in part if it != -1]
            )
        if checks.differ(checks.product(whole), checks.product(part)):
            raise ModelError(f"{format_shape(source)} cannot be reshaped to {format_shape(asked)}")
        return [tuple(target)]


def _quotient(whole: Sequence[Dim], part: Sequence[Dim]) -> Dim:
    """The product of `whole` over that of `part`, rounded down, where the names cancel."""
    divisor = math.prod(dim for dim in part if isinstance(dim, int))
    if divisor == 0:
        raise ModelError("the size -1 is ambiguous beside a size of 0")
    dividend = math.prod(dim for dim in whole if isinstance(dim, int))
    names, cancelled = ([dim for dim in dims if not isinstance(dim, int)] for dims in (whole, part))
    if not names and not cancelled:
        return dividend // divisor
    if None in names or Counter(cancelled) - Counter(names) or dividend % divisor:
        return None
    return checks.product([dividend // divisor, *(Counter(names) - Counter(cancelled)).elements()])


@function(rename={"x": "input"})
class Flatten(View, domain=ONNX):
    """A matrix whose rows run over the axes before `axis`."""

    axis: int = 1

    def infer_shapes(self, x: Value) -> Sequence[Dims]:
        if x.type.shape is None:
            return [(None, None)]
        axis = self.axis if self.axis == x.rank else checks.normal_axis(self.axis, x.rank)
        return [(checks.product(x.shape[:axis]), checks.product(x.shape[axis:]))]


@function(rename={"x": "data"}, axes="as_integers")
class Squeeze(View, domain=ONNX):
    """Removes the given axes of size 1, or all of them."""

    shape_inputs = (1,)

    def infer_shapes(self, x: Value, axes: Value | None = None) -> Sequence[Dims | None]:
        if axes is None:
            return [tuple(dim for dim in x.shape if dim != 1) if x.type.is_concrete else None]
        count = len(checks.vector("axes", axes))
        if not axes.is_constant and count <= x.rank:
            return [(None,) * (x.rank - count)]
        removed = checks.normal_axes(axes.ints(), x.rank)
        for axis in removed:
            if checks.differ(x.shape[axis], 1):
                raise ModelError(f"axis {axis} has size {x.shape[axis]}, not 1")
        return [tuple(dim for axis, dim in enumerate(x.shape) if axis not in removed)]


@function(rename={"x": "data"}, axes="as_integers")
class Unsqueeze(View, domain=ONNX):
    """Inserts axes of size 1. `axes` are their places in the result."""

    shape_inputs = (1,)

    def infer_shapes(self, x: Value, axes: Value) -> Sequence[Dims]:
        rank = x.rank + len(checks.vector("axes", axes))
        if not axes.is_constant:
            return [(None,) * rank]
        added, kept = set(checks.normal_axes(axes.ints(), rank)), iter(x.shape)
        return [tuple(1 if axis in added else next(kept) for axis in range(rank))]


@function(rename={"x": "data"})
class Transpose(View, domain=ONNX):
    """Axis `i` of the result is axis `perm[i]` of the input. An empty `perm` reverses the axes."""

    perm: tuple[int, ...] = ()

    def permutation(self, rank: int) -> tuple[int, ...]:
        """`perm`, checked, or its default for a tensor of `rank` axes."""
        if self.perm and sorted(self.perm) != list(range(rank)):
            raise ModelError(f"perm {self.perm} is not a permutation of {rank} axes")
        return self.perm or tuple(reversed(range(rank)))

    def infer_shapes(self, x: Value) -> Sequence[Dims]:
        shape = (None,) * len(self.perm) if self.perm and x.type.shape is None else x.shape
        return [tuple(shape[axis] for axis in self.permutation(len(shape)))]

    def is_view(self, x: Value, *_: Any) -> bool:
        if x.type.shape is None:
            return False
        moved = [axis for axis in self.permutation(x.rank) if x.shape[axis] != 1]
        return moved == sorted(moved) and super().is_view(x)


@function(rename={"x": "input"}, shape="named_sizes(input)")
class Expand(Op, domain=ONNX):
    """Broadcasts `x` against `shape`."""

    shape_inputs = (1,)
    moves_data = True
    infer_dtypes = one_type(checks.same_type, shape=1)

    def infer_shapes(self, x: Value, shape: Value) -> Sequence[Dims]:
        return [checks.broadcast(x.shape, _sizes("shape", shape))]

    def infer_dims(self, x: Value, shape: Value) -> Sequence[Dim]:
        dims = x.dims()
        return dims * math.prod(shape.ints()) if len(dims) == 1 else dims

    def is_view(self, x: Value, shape: Value) -> bool:
        is_known = x.type.is_concrete and (shape.is_constant or isinstance(shape, TracedValue))
        return is_known and x.quantization is None and self.infer_shapes(x, shape) == [x.shape]


@function(rename={"x": "input"}, repeats="as_sizes")
class Tile(Op, domain=ONNX):
    """Repeats the whole of `x` along each axis."""

    shape_inputs = (1,)
    moves_data = True
    infer_dtypes = one_type(checks.same_type, repeats=1)

    def infer_shapes(self, x: Value, repeats: Value) -> Sequence[Dims]:
        checks.expect_shape("repeats", repeats, (x.rank,))
        return [tuple(map(checks.product, zip(x.shape, _sizes("repeats", repeats), strict=True)))]


@function(rename={"shape": "input"}, shape="as_sizes")
class ConstantOfShape(Op, domain=ONNX):
    """A tensor filled with one number."""

    value: float = 0
    dtype: DType = FLOAT32

    shape_inputs = (0,)

    def infer_dtypes(self, shape: DType) -> Sequence[DType]:
        checks.expect_indices(shape=shape)
        return [self.dtype]

    def infer_shapes(self, shape: Value) -> Sequence[Dims]:
        return [_sizes("shape", shape)]

    def infer_dims(self, shape: Value) -> Sequence[Dim] | None:
        count = checks.product(shape.dims())
        return [int(self.value)] * count if isinstance(count, int) else None


@function(
    start="typed_alike(start, limit, delta)",
    limit="typed_alike(start, limit, delta)",
    delta="typed_alike(start, limit, delta)",
)
class Range(OnNumbers, domain=ONNX):
    """`start`, `start + delta` and so on, up to but not including `limit`."""

    shape_inputs = (0, 1, 2)

    def infer_shapes(self, start: Value, limit: Value, delta: Value) -> Sequence[Dims]:
        checks.expect_single(start=start, limit=limit, delta=delta)
        operands = (start, limit, delta)
        if all(value.is_constant for value in operands):
            return [(self.length(*(value.array().item() for value in operands)),)]
        if all(map(_is_whole, operands)):  # Some are traced, and may be sizes that were cast to floats.
            return [(self.length(*(value.ints()[0] for value in operands)),)]
        if start.real_dtype.kind != "i" or any(value.type.shape is None for value in operands):
            return [(None,)]
        first, last, step = (value.dims()[0] for value in operands)
        if isinstance(first, int) and isinstance(last, int) and isinstance(step, int):
            return [(self.length(first, last, step),)]
        return [(last if (first, step) == (0, 1) else None,)]

    @staticmethod
    def length(start: float, limit: float, delta: float) -> int:
        """The number of elements from `start` up to `limit`, in steps of `delta`."""
        if delta == 0 or not all(isinstance(it, int) or math.isfinite(it) for it in (start, limit, delta)):
            raise ModelError(f"a range from {start} to {limit} in steps of {delta} has no end")
        if isinstance(delta, int):
            return max_size(as_int(-((start - limit) // delta)), 0)
        return max(math.ceil((limit - start) / delta), 0)


def _is_whole(number: Value) -> bool:
    return isinstance(number, TracedValue) or (
        number.is_constant and float(number.array().item()).is_integer()
    )


def _sizes(name: str, value: Value) -> Dims:
    dims = checks.vector(name, value)
    if any(isinstance(dim, int) and dim < 0 for dim in dims):
        raise ModelError(f"{name} {format_shape(dims)} has a negative entry")
    return dims


def size_of(builder: Builder, x: Value, axis: int) -> Value:
    """The size of one axis of `x`, as a scalar."""
    return builder.add(Gather(), builder.add(Shape(), x), Value.of(axis, INT64))


def positions(builder: Builder, x: Value, axis: int) -> Value:
    """0, 1, 2 and so on, for each index along an axis of `x`."""
    return builder.add(Range(), Value.of(0, INT64), size_of(builder, x, axis), Value.of(1, INT64))
