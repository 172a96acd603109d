"""Operators that read a shape, give the same elements another shape, or fill a shape."""

import math

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import ANY_RANK, Sketch, assume, recipe
from lanewise.testing._draw import Draw, resized


@recipe(ops.Identity, ops.Size, ranks=ANY_RANK)
def no_attributes(draw: Draw, op: type[ops.Identity | ops.Size], x: Value) -> Sketch:
    return Sketch(op(), [x])


@recipe(ops.Shape, ranks=ANY_RANK)
def shape(draw: Draw, op: type[ops.Shape], x: Value) -> Sketch:
    return Sketch(op(draw.integer(-6, 6), draw.maybe(draw.integer(-6, 6))), [x])


@recipe(ops.Transpose, ranks=(1, 2, 2, 3, 3, 4, 4, 4, 5))
def transpose(draw: Draw, op: type[ops.Transpose], x: Value) -> Sketch:
    usual = [(0, 2, 3, 1), (0, 3, 1, 2), (0, 2, 1, 3)] if x.rank == 4 else []
    perm = draw.one_of(tuple(draw.sample(x.rank, x.rank)), *usual)
    return Sketch(op(perm if draw.flag(0.85) else ()), [x])


@recipe(ops.Reshape)
def reshape(draw: Draw, op: type[ops.Reshape], x: Value) -> Sketch:
    at, allowzero = draw.integer(0, x.rank - 1), draw.flag(0.3)
    before, after = [size if allowzero else draw.one_of(0, size) for size in x.sizes[:at]], x.sizes[at:]
    sizes = draw.one_of((*before, math.prod(after)), (*before, 1, *after[::-1]), x.sizes[::-1])
    if draw.flag(0.4):
        sizes = resized(sizes, draw.axis(len(sizes)), -1)
    return Sketch(op(allowzero), [x, draw.ints(sizes)])


@recipe(ops.Flatten)
def flatten(draw: Draw, op: type[ops.Flatten], x: Value) -> Sketch:
    return Sketch(op(draw.integer(-x.rank, x.rank)), [x])


@recipe(ops.Squeeze)
def squeeze(draw: Draw, op: type[ops.Squeeze], x: Value) -> Sketch:
    assume(axes := [axis for axis in draw.axes(x.rank) if x.sizes[axis] == 1])
    return Sketch(op(), [x, draw.maybe(draw.ints(axes), 0.7)])


@recipe(ops.Unsqueeze, ranks=range(5))
def unsqueeze(draw: Draw, op: type[ops.Unsqueeze], x: Value) -> Sketch:
    count = draw.one_of(1, draw.integer(1, 5 - x.rank))
    return Sketch(op(), [x, draw.ints(draw.axes(x.rank + count, count))])


@recipe(ops.Expand, ranks=range(5))
def expand(draw: Draw, op: type[ops.Expand], x: Value) -> Sketch:
    sizes = [draw.one_of(1, 2, 3) if size == 1 else draw.one_of(1, size) for size in x.sizes]
    return Sketch(op(), [x, draw.ints(draw.one_of(sizes, [2, *sizes], sizes[1:]))])


@recipe(ops.Tile)
def tile(draw: Draw, op: type[ops.Tile], x: Value) -> Sketch:
    return Sketch(op(), [x, draw.ints(draw.several(x.rank, int(draw.flag(0.7)), 1, 1, 2, 3))])


def _short_list(draw: Draw) -> Value:
    return draw.input(draw.integers((draw.integer(0, 3),), 0, 9))


@recipe(ops.ConstantOfShape, ranks=(1,), first=_short_list)
def constant_of_shape(draw: Draw, op: type[ops.ConstantOfShape], x: Value) -> Sketch:
    assume(x.dtype == np.int64 and x.sizes[0] < 4 and all(0 <= size < 10 for size in draw.arrays[x]))
    return Sketch(op(draw.one_of(0, 1, 7), np.dtype(draw.one_of("float32", "int32", "int64", "uint8"))), [x])


def _scalar(draw: Draw) -> Value:
    return draw.input(draw.integers((), -9, 9).astype(draw.one_of("float32", "int32", "int64")))


@recipe(ops.Range, ranks=(0,), first=_scalar)
def range_(draw: Draw, op: type[ops.Range], x: Value) -> Sketch:
    assume(not x.quantization and x.dtype.kind in "if" and abs(draw.arrays[x]) < 100)
    limit, step = draw.one_of(-9, 0, 40), draw.one_of(1, 3, -2, -2.5)
    return Sketch(op(), [x, draw.constant(limit, x.dtype), draw.constant(step, x.dtype)])
