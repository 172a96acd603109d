"""How each operator that names axes can work on a tensor whose transpose is still pending."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op, Pointwise
from lanewise._ir.record import replace
from lanewise._ir.registry import is_built_in
from lanewise._ir.value import Value

Permutation: TypeAlias = tuple[int, ...]


class Moved(NamedTuple):
    """An operator and its inputs, whose results are those of the original once transposed by `perm`."""

    op: Op
    inputs: Sequence[Value | None]
    perm: Permutation


def to_last(rank: int) -> Permutation:
    return (0, *range(2, rank), 1)


def to_first(rank: int) -> Permutation:
    return (0, rank - 1, *range(1, rank - 1))


def inverse(perm: Permutation) -> Permutation:
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


def on_stored_axes(node: Node[Op], inputs: Sequence[Value | None], perm: Permutation) -> Moved | None:
    """`node` for `inputs`, in which the data has yet to be transposed by `perm`. May raise `Unknown`."""
    op = node.op
    if is_a(op, Pointwise, ops.Reinterpret):
        return Moved(op, inputs, perm)
    if not is_built_in(type(op)):  # A custom subclass of one of these may use its axes otherwise.
        return None
    match op:
        case ops.Concat() | ops.Split() | ops.Softmax() | ops.LogSoftmax():
            return Moved(replace(op, axis=perm[op.axis]), inputs, perm)
        case ops.ArgExtreme():
            axis = perm[op.axis]
            return Moved(replace(op, axis=axis), inputs, perm if op.keepdims else _without(perm, [axis]))
        case ops.Reduce():
            axes = sorted(perm[axis] for axis in op.reduced_axes(*node.inputs))
            return Moved(op, [inputs[0], _indices(axes)], perm if op.keepdims else _without(perm, axes))
        case ops.Slice() | ops.Pad():  # Input 3 lists their axes.
            given, is_pad = node.input(3), isinstance(op, ops.Pad)
            listed = given.ints() if given else range(len(perm if is_pad else node.inputs[1].dims()))
            moved = _indices(perm[axis] for axis in listed)
            return Moved(op, [*[*inputs, None][:3], moved, *inputs[4:]], perm)
        case ops.Resize():
            resized = tuple(perm[axis] for axis in op.resized_axes(len(perm)))
            return Moved(replace(op, axes=resized), inputs, perm)
        case ops.Reshape() | ops.Squeeze() | ops.Unsqueeze():
            return _reshape(node, inputs[0], perm)
    return None


def _reshape(node: Node[Op], x: Value | None, perm: Permutation) -> Moved | None:
    """One that only regroups the spatial axes, as after a patch embedding."""
    before, after = node.inputs[0].shape, node.output.shape
    if perm != to_first(len(perm)) or len(after) < 3 or before[:2] != after[:2] or None in before[:2]:
        return None
    target = [dim if isinstance(dim, int) else -1 for dim in (*after[2:], after[1])]
    had_wildcard = is_a(node, ops.Reshape) and -1 in node.inputs[1].dims()
    if 0 in target or target.count(-1) > had_wildcard:
        return None
    return Moved(ops.Reshape(), [x, _indices([0, *target])], to_first(len(after)))


def regrouped_channels(node: Node[Op], perm: Permutation) -> tuple[Permutation, Value, Permutation] | None:
    """For a Reshape that keeps the batch and the spatial axes, of a tensor that stores those first.

    Gives the transpose that puts its groups of channels in order, the new target, and the result's `perm`.
    """
    before, after, count = node.inputs[0].shape, node.output.shape, perm[-1] if perm else 0
    spatial = tuple(range(1, count + 1))
    if not 0 < count < min(len(before), len(after)) - 1 or (perm[0], *perm[-count:]) != (0, *spatial):
        return None
    kept = before[0], *before[-count:]
    old, new = ([dim if isinstance(dim, int) else 0 for dim in it[1:-count]] for it in (before, after))
    if None in kept or kept != (after[0], *after[-count:]) or not math.prod(old) == math.prod(new) > 0:
        return None
    order, target = (0, *spatial, *perm[1:-count]), _indices([0] * len(kept) + new)
    return order, target, (0, *range(count + 1, len(after)), *spatial)


def _without(perm: Permutation, removed: Sequence[int]) -> Permutation:
    kept = [axis for axis in perm if axis not in removed]
    return tuple(sorted(kept).index(axis) for axis in kept)


def _indices(numbers: Iterable[int]) -> Value:
    return Value.of(list(numbers), np.int64)
