"""Operators that join, cut and pad tensors."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import Draw, resized


@recipe(ops.Concat)
def concat(draw: Draw, op: type[ops.Concat], x: Value) -> Sketch:
    axis = draw.axis(x.rank)
    sizes = draw.several(draw.one_of(0, 1, 1, 2, 2, 3, 3), x.sizes[axis], x.sizes[axis], 0, 1, 3, 16)
    parts = [draw.like(x, resized(x.sizes, axis, size), constant_chance=0.2) for size in sizes]
    parts.insert(draw.integer(0, len(parts)), x)
    return Sketch(op(axis), parts)


@recipe(ops.Split)
def split(draw: Draw, op: type[ops.Split], x: Value) -> Sketch:
    axis, count = draw.axis(x.rank), draw.one_of(1, 2, 2, 3, 3, 4)
    if draw.flag(0.3):
        return Sketch(op(axis, num_outputs=count), [x])
    cuts = sorted(draw.integer(0, x.sizes[axis]) for _ in range(count - 1))
    return Sketch(op(axis), [x, draw.ints(np.diff([0, *cuts, x.sizes[axis]]).tolist())], outputs=count)


@recipe(ops.Slice)
def slice_(draw: Draw, op: type[ops.Slice], x: Value) -> Sketch:
    listed, stepped, ranges = draw.flag(0.85), draw.flag(0.85), []
    for axis in draw.axes(x.rank) if listed else range(draw.integer(1, x.rank)):
        size, step = x.sizes[axis], draw.one_of(1, 1, 1, 1, 2, 3, -1, -2, -3, 2**40) if stepped else 1
        low, high = draw.integer(0, size // 2), draw.integer(size // 2, size + 1)
        if draw.flag(0.2):  # Bounds that are crossed, negative, or far outside the axis.
            start, end = (draw.one_of(0, draw.integer(-6, 6), 2**62, -(2**63)) for _ in range(2))
        else:
            start, end = (low, high) if step > 0 else (high, low - size - 1)
        ranges.append((start, end, axis, step))
    starts, ends, axes, steps = map(draw.ints, zip(*ranges, strict=True))
    return Sketch(op(), [x, starts, ends, axes if listed else None, steps if stepped else None])


@recipe(ops.Pad)
def pad(draw: Draw, op: type[ops.Pad], x: Value) -> Sketch:
    mode = draw.one_of("constant", "constant", "reflect", "edge", "wrap")
    axes, amounts = draw.maybe(draw.axes(x.rank), 0.3), draw.one_of((0, 0, 1, 2), (0, 0, 1, 2), (-1, 0, 1, 2))
    sizes = [x.sizes[axis] for axis in axes or range(x.rank)]
    widths = [min(draw.one_of(*amounts), size - 1) if size > 1 else 0 for size in sizes * 2]
    fill = draw.maybe(draw.constant(draw.array((), x.element), x.element))
    return Sketch(op(mode), [x, draw.ints(widths), fill, draw.ints(axes) if axes else None])
