"""Operators that join, cut and pad tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from lanewise._errors import ModelError
from lanewise._ir.size import max_size, min_size

from . import checks
from .base import ONNX, Builder, Dim, Op, Shape, Unknown, Value, function, one_type
from .checks import INT64
from .elementwise import Add, Min, Mod, Sub
from .indexing import Gather
from .shape import Range, size_of

DimT = TypeVar("DimT", bound=Dim)

_TO_THE_END = 2**63 - 1
_MAX_PARTS = 1 << 16  # Each part is a value, so a file must not be able to ask for billions.


class Concat(Op, domain=ONNX):
    """Joins tensors along `axis`."""

    axis: int

    moves_data = True
    infer_dtypes = one_type(checks.same_type)

    def infer_shapes(self, first: Value, *others: Value) -> Sequence[Shape]:
        axis = checks.normal_axis(self.axis, first.rank)
        shape = checks.replace_dim(first.shape, axis, None)
        for other in others:
            dims = checks.replace_dim(checks.expect_rank("every input", other, first.rank), axis, None)
            pairs = zip(shape, dims, strict=True)
            shape = tuple(checks.merge("sizes off the joined axis", a, b) for a, b in pairs)
        return [checks.replace_dim(shape, axis, checks.total(x.shape[axis] for x in (first, *others)))]

    def infer_dims(self, *inputs: Value) -> Sequence[Dim]:
        return [dim for value in inputs for dim in value.dims()]


@function(rename={"x": "input"}, outputs="all", split="as_integers")
class Split(Op, domain=ONNX):
    """Cuts `axis` into the lengths `split`, or into `num_outputs` equal parts; the last may be shorter."""

    axis: int = 0
    num_outputs: int | None = None

    shape_inputs = (1,)
    moves_data = True
    infer_dtypes = one_type(checks.same_type, split=1)

    def infer_shapes(self, x: Value, split: Value | None = None) -> Sequence[Shape | None]:
        if x.type.shape is None:
            return [None] * len(self._lengths(None, split))
        axis = checks.normal_axis(self.axis, x.rank)
        return [checks.replace_dim(x.shape, axis, length) for length in self._lengths(x.shape[axis], split)]

    def _lengths(self, size: Dim, split: Value | None) -> Sequence[Dim]:
        count = self.num_outputs
        if count is not None and not 1 <= count <= _MAX_PARTS:
            raise ModelError(f"num_outputs must be from 1 to {_MAX_PARTS}, not {count}")
        if split is not None:
            lengths = checks.vector("split", split)
            if not lengths or checks.differ(count, len(lengths)):
                raise ModelError(f"split {lengths} must have a length for each output")
            if checks.differ(checks.total(lengths), size):
                raise ModelError(f"split {lengths} must add up to {size}")
            return lengths
        if count is None:
            raise ModelError("it needs either split or num_outputs")
        if not isinstance(size, int):
            return [size if count == 1 else None] * count
        length = -(-size // count)
        if length * (count - 1) > size:
            raise ModelError(f"an axis of size {size} cannot be cut into {count} parts of {length}")
        return [length] * (count - 1) + [size - length * (count - 1)]


class Picked(NamedTuple):
    """The indices that a slice takes along one axis. Unlike a `range`, it can hold traced sizes."""

    start: int
    length: int
    step: int = 1

    def as_range(self) -> range:
        """The indices that are picked."""
        start, step = self.start if self.length else 0, self.step if self.length > 1 else 1
        return range(start, start + self.length * step, step)


@function(
    rename={"x": "data"}, starts="as_integers", ends="as_integers", axes="as_integers", steps="as_integers"
)
class Slice(Op, domain=ONNX):
    """`x[start:end:step]` along each of `axes`, by default the first few."""

    shape_inputs = (1, 2, 3, 4)
    moves_data = True
    infer_dtypes = one_type(checks.same_type, starts=1, ends=2, axes=3, steps=4)

    def infer_shapes(
        self, x: Value, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None
    ) -> Sequence[Shape]:
        shape = list(x.shape)
        try:
            bounds = self._bounds(x.rank, starts, ends, axes, steps)
        except Unknown:
            return [(None,) * x.rank]
        for axis, (start, end, step) in bounds.items():
            size = shape[axis]
            if isinstance(size, int) and isinstance(start, int) and isinstance(end, int):
                shape[axis] = _picked(size, start, end, step).length if isinstance(step, int) else None
            elif (start, step) != (0, 1) or end not in (size, _TO_THE_END):
                shape[axis] = None
        return [tuple(shape)]

    def infer_dims(self, x: Value, *bounds: Value | None) -> Sequence[Dim]:
        dims = x.dims()
        return [dims[index] for index in self.ranges(x, *bounds)[0]] if x.rank else dims

    def is_view(self, x: Value, starts: Value, ends: Value, *others: Value | None) -> bool:
        steps = others[1] if len(others) > 1 else None
        takes_each = steps is None or (steps.is_constant and all(step == 1 for step in steps.ints()))
        if not (takes_each and x.type.is_concrete) or x.quantization:
            return False
        return self.infer_shapes(x, starts, ends, *others) == [x.shape]

    def ranges(self, x: Value, *bounds: Value | None) -> tuple[range, ...]:
        """For each axis of `x`, the indices that are picked. Takes the node's inputs, at concrete shapes."""
        return tuple(picked.as_range() for picked in self.picks(x, *bounds))

    def picks(self, x: Value, *bounds: Value | None) -> tuple[Picked, ...]:
        """`ranges`, for sizes that may be traced."""
        result = [Picked(0, size) for size in x.sizes]
        for axis, (start, end, step) in self._bounds(x.rank, *bounds).items():  # type: ignore[arg-type]
            if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)):
                raise Unknown("the bounds of a slice are not known before the model runs")
            result[axis] = _picked(x.sizes[axis], start, end, step)
        return tuple(result)

    @staticmethod
    def _bounds(
        rank: int, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None
    ) -> dict[int, tuple[Dim, Dim, Dim]]:
        first, last = checks.vector("starts", starts), checks.vector("ends", ends)
        strides = checks.vector("steps", steps) if steps else (1,) * len(first)
        listed = checks.normal_axes(axes.ints() if axes else range(len(first)), rank)
        if not len(first) == len(last) == len(strides) == len(listed):
            raise ModelError("starts, ends, axes and steps must have one length")
        if 0 in strides:
            raise ModelError("a step cannot be 0")
        return dict(zip(listed, zip(first, last, strides, strict=True), strict=True))


def sliced(builder: Builder, x: Value, axis: int, start: int, end: int = _TO_THE_END) -> Value:
    """`x[start:end]` along one axis."""
    return builder.add(Slice(), x, *(Value.of([number], INT64) for number in (start, end, axis)))


def _picked(size: int, start: int, end: int, step: int) -> Picked:
    """Python's rule, except that a backward slice from before the first element still takes that one."""
    step = int(step)
    least_end, greatest = (0, size) if step > 0 else (-1, size - 1)
    start = min_size(max_size(start + size, 0) if start < 0 else start, greatest)
    end = max_size(end + size, least_end) if end < 0 else min_size(end, greatest)
    length = max_size(-((start - end) // step), 0)
    # With fewer than two elements the step is unused, and a huge one could overflow in a kernel.
    return Picked(start, length, 1 if abs(step) > 1 and length < 2 else step)


@function(rename={"x": "data"}, pads="as_pads", constant_value="typed_like(data)", axes="as_integers")
class Pad(Op, domain=ONNX):
    """Adds `pads` elements around `x`: first the amounts before each of `axes`, then those after.

    Negative amounts remove elements, before any are added. Padding `1 2 3` by two in front gives
    `0 0` ("constant", or `constant_value`), `1 1` ("edge"), `3 2` ("reflect"), `2 1` ("symmetric") or
    `2 3` ("wrap").
    """

    mode: str = "constant"

    shape_inputs = (1, 3)
    moves_data = True
    infer_dtypes = one_type(checks.same_type, pads=1, axes=3)

    def infer_shapes(
        self, x: Value, pads: Value, constant_value: Value | None = None, axes: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_choice("mode", self.mode, ("constant", "edge", "reflect", "symmetric", "wrap"))
        checks.expect_single(constant_value=constant_value)
        shape = list(x.shape)
        try:
            amounts = _per_axis(checks.vector("pads", pads), axes, x.rank)
        except Unknown:
            return [(None,) * x.rank]
        for axis, (before, after) in enumerate(amounts):
            size = shape[axis]
            if isinstance(size, int) and isinstance(before, int) and isinstance(after, int):
                kept = size + min_size(before, 0) + min_size(after, 0)
                if self.mode != "constant" and kept <= 0 < max_size(before, after):
                    raise ModelError(f"axis {axis} has no elements left for {self.mode!r} padding to repeat")
            shape[axis] = checks.total((size, checks.total((before, after))))
        return [tuple(shape)]

    def widths(
        self, x: Value, pads: Value, constant_value: Value | None = None, axes: Value | None = None
    ) -> list[tuple[int, int]]:
        """For each axis of `x`, the amounts before and after. Takes the node's inputs."""
        return _per_axis(pads.ints(), axes, x.rank)

    def expand(self, builder: Builder, x: Value, *others: Value) -> Sequence[Value] | None:
        """The mode "symmetric", by gathering. It repeats the axis and its mirror image in turn."""
        if self.mode != "symmetric" or min(others[0].ints(), default=0) < 0:
            return None
        add, one = builder.add, Value.of(1, INT64)
        for axis, (before, after) in enumerate(self.widths(x, *others)):
            if before or after:
                size = size_of(builder, x, axis)
                at = add(Range(), Value.of(-before, INT64), add(Add(), size, Value.of(after, INT64)), one)
                period = add(Add(), size, size)
                phase = add(Mod(), at, period)
                x = add(Gather(axis), x, add(Min(), phase, add(Sub(), add(Sub(), period, one), phase)))
        return [x]


def _per_axis(pads: Sequence[DimT], axes: Value | None, rank: int) -> list[tuple[DimT | int, DimT | int]]:
    listed = checks.normal_axes(axes.ints(), rank) if axes else range(rank)
    if len(pads) != 2 * len(listed):
        raise ModelError(f"pads must have {2 * len(listed)} entries, two for each axis, not {len(pads)}")
    amounts = {axis: (pads[at], pads[at + len(listed)]) for at, axis in enumerate(listed)}
    return [amounts.get(axis, (0, 0)) for axis in range(rank)]
