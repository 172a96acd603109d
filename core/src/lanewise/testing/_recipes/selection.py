"""Operators that pick elements by their value or their position."""

import math

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import INT64, Draw, resized


@recipe(ops.TopK)
def top_k(draw: Draw, op: type[ops.TopK], x: Value) -> Sketch:
    axis = draw.axis(x.rank)
    count = draw.one_of(1, *(draw.integer(0, x.sizes[axis]) for _ in range(3)))
    is_sorted = count > 1 or draw.flag()  # Several that are not sorted may come in any order.
    return Sketch(op(axis, largest=draw.flag(), sorted=is_sorted), [x, draw.ints([count])])


@recipe(ops.Unique, ranks=(1, 2, 2, 3))
def unique(draw: Draw, op: type[ops.Unique], x: Value) -> Sketch:
    if draw.flag():  # An ordinary operand has no two slices alike.
        x = draw.input(draw.integers(x.sizes, 0, 1).astype(x.dtype), x.element)
    return Sketch(op(draw.maybe(draw.axis(x.rank)), draw.flag()), [x])


@recipe(ops.Compress)
def compress(draw: Draw, op: type[ops.Compress], x: Value) -> Sketch:
    axis = draw.maybe(draw.axis(x.rank))
    length = draw.integer(0, math.prod(x.sizes) if axis is None else x.sizes[axis])
    return Sketch(op(axis), [x, draw.operand(draw.array((length,), np.dtype(bool)))])


@recipe(ops.OneHot, ranks=(1, 2, 3))
def one_hot(draw: Draw, op: type[ops.OneHot], x: Value) -> Sketch:
    indices, depth = draw.input(draw.integers(x.sizes, -5, 5)), draw.ints(draw.integer(1, 4))
    return Sketch(op(draw.axis(x.rank + 1)), [indices, depth, draw.reals(x, (2,))])


@recipe(ops.Trilu, ranks=(2, 3, 4))
def triangle(draw: Draw, op: type[ops.Trilu], x: Value) -> Sketch:
    return Sketch(op(upper=draw.flag()), [x, draw.maybe(draw.ints(draw.integer(-5, 5)), 0.8)])


@recipe(ops.EyeLike, ranks=(2,))
def eye_like(draw: Draw, op: type[ops.EyeLike], x: Value) -> Sketch:
    return Sketch(op(draw.maybe(INT64), draw.integer(-5, 5)), [x])


@recipe(ops.ReverseSequence, ranks=(2, 3, 4))
def reverse_sequence(draw: Draw, op: type[ops.ReverseSequence], x: Value) -> Sketch:
    batch, time = draw.one_of((0, 1), (1, 0))
    return Sketch(op(batch, time), [x, draw.operand(draw.integers((x.sizes[batch],), 0, x.sizes[time]))])


@recipe(ops.TensorScatter, ranks=(2, 3, 4))
def tensor_scatter(draw: Draw, op: type[ops.TensorScatter], x: Value) -> Sketch:
    axis, mode = draw.one_of(-2, draw.axis(x.rank)), draw.one_of("linear", "circular")
    assume(room := x.sizes[axis])
    steps = draw.integer(1, room)
    starts = draw.operand(draw.integers(x.sizes[:1], 0, room - steps if mode == "linear" else 2 * room))
    return Sketch(op(axis, mode), [x, draw.like(x, resized(x.sizes, axis, steps)), draw.maybe(starts, 0.7)])


@recipe(ops.DynamicUpdateSlice, ranks=(1, 2, 3, 4))
def dynamic_update_slice(draw: Draw, op: type[ops.DynamicUpdateSlice], x: Value) -> Sketch:
    assume(0 not in x.sizes)
    sizes = tuple(draw.one_of(size, draw.integer(1, size)) for size in x.sizes)
    return Sketch(op(), [x, draw.like(x, sizes), draw.operand(draw.integers((x.rank,), -1, 6))])
