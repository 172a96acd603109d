"""Reads and writes at indices that come from data."""

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Array, Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw, resized


def _reduction(draw: Draw) -> str:
    """Under "none" a recipe must name each element only once, as backends may write in any order."""
    return draw.one_of("none", draw.one_of("add", "mul", "max", "min"))


def _positions(draw: Draw, shape: Sequence[int], size: int) -> Array:
    assume(size)
    return draw.integers(shape, -size, size - 1)


def _elements(draw: Draw, x: Value, axis: int) -> Array:
    """Indices along `axis`, in a shape that fits within `x` along the others."""
    shape = [draw.one_of(size, draw.integer(min(size, 1), size)) for size in x.sizes]
    return _positions(draw, resized(shape, axis, draw.one_of(1, 3)), x.sizes[axis])


def _tuples(draw: Draw, shape: Sequence[int], addressed: Sequence[int]) -> Value:
    return draw.operand(np.stack([_positions(draw, shape, size) for size in addressed], axis=-1))


@recipe(ops.Gather, ops.GatherElements)
def gather(draw: Draw, op: type[ops.Gather | ops.GatherElements], x: Value) -> Sketch:
    axis, shape = draw.axis(x.rank), draw.one_of((), (1,), (5,), (2, 3))
    indices = _positions(draw, shape, x.sizes[axis]) if op is ops.Gather else _elements(draw, x, axis)
    return Sketch(op(axis), [x, draw.operand(indices.astype(draw.one_of("int32", "int64")))])


@recipe(ops.GatherND)
def gather_nd(draw: Draw, op: type[ops.GatherND], x: Value) -> Sketch:
    shared = draw.one_of(0, draw.integer(0, x.rank - 1))
    shape = (*x.sizes[:shared], *draw.one_of((), (3,), (2, 3)))
    return Sketch(op(shared), [x, _tuples(draw, shape, x.sizes[shared : draw.integer(shared + 1, x.rank)])])


@recipe(ops.ScatterElements)
def scatter_elements(draw: Draw, op: type[ops.ScatterElements], x: Value) -> Sketch:
    axis, reduction = draw.axis(x.rank), _reduction(draw)
    indices = _elements(draw, x, axis)
    if reduction == "none":
        indices = indices.take([0], axis)
    return Sketch(op(axis=axis, reduction=reduction), [x, draw.operand(indices), draw.like(x, indices.shape)])


@recipe(ops.ScatterND)
def scatter_nd(draw: Draw, op: type[ops.ScatterND], x: Value) -> Sketch:
    depth, reduction = draw.integer(1, x.rank), _reduction(draw)
    shape = draw.one_of((), (1,) if reduction == "none" else (2, 3))
    updates = draw.like(x, (*shape, *x.sizes[depth:]))
    return Sketch(op(reduction=reduction), [x, _tuples(draw, shape, x.sizes[:depth]), updates])


@recipe(ops.NonZero)
def non_zero(draw: Draw, op: type[ops.NonZero], x: Value) -> Sketch:
    return Sketch(op(), [x])
