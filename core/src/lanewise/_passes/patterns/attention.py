"""Attention that exporters write as two MatMuls, a softmax and the transposes around them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import Dim
from lanewise._ir.value import Value
from lanewise._passes.patterns.algebra import as_line, is_plain_float, made_by, number, only_made_by
from lanewise._passes.rules import Decline, Replacement, Rewriter, either_order, if_shared, rule

_SWAP_HEADS = (0, 2, 1, 3)
_NO_SCORES = Decline("the Softmax does not read a scaled q @ k of its own, under at most two masks")


class Mask(NamedTuple):
    numbers: Value
    replaces: bool  # As in `FusedAttention`.


class Scores(NamedTuple):
    """`scale * (q @ keys)`, under each of `masks` in turn."""

    q: Value
    keys: Value
    scale: float
    masks: tuple[Mask, ...] = ()


@rule(ops.MatMul)
def attention(node: Node[Op], graph: Rewriter) -> Replacement:
    """`softmax(scale * q @ keys, masked) @ v`."""
    weights, v = node.inputs
    softmax = _softmax(graph, weights)
    if not (softmax and is_plain_float(node)):
        return None
    scores = _scores(graph, softmax.inputs[0])
    if scores is None:
        shared = if_shared(graph, as_line(graph, softmax.inputs[0], shifts=False).x)
        return None if v.is_constant else shared or _NO_SCORES
    if shared := if_shared(graph, weights):
        return shared
    q, keys, scale, masks = scores
    if {len(value.type.shape or ()) for value in (q, keys, v, weights)} not in ({3}, {4}):
        return Decline("q, k, v and the scores are not all known to have rank 3, or all rank 4")
    if softmax.op.axis not in (-1, weights.rank - 1):
        return Decline(f"the Softmax is along axis {softmax.op.axis}, which is not the last")
    # What looks as if it broadcasts is left alone, since a kernel would only hand it back.
    for sizes in zip(q.shape[:-2], keys.shape[:-2], v.shape[:-2], strict=True):
        if 1 in sizes and set(sizes) != {1}:
            return Decline("q, k and v broadcast along the batch or the heads")
    if not all(mask.rank and _fits(mask, (*q.shape[:-1], keys.shape[-1])) for mask, _ in masks):
        return Decline("a mask is a scalar, or is larger than the scores")
    k = graph.add(ops.Transpose((*range(q.rank - 2), q.rank - 1, q.rank - 2)), keys)
    heads = 1 if q.rank == 3 else None
    numbers = [
        graph.add(ops.Unsqueeze(), mask, Value.of([1], np.int64)) if mask.rank == q.rank == 3 else mask
        for mask, _ in masks
    ]
    replaces, zeroes_nans = tuple(it.replaces for it in masks), softmax.output is not weights
    return graph.add(ops.FusedAttention(scale, replaces, zeroes_nans, heads, heads), q, k, v, *numbers)


def _softmax(graph: Rewriter, weights: Value) -> Node[ops.Softmax] | None:
    """The Softmax that gives `weights`, perhaps through PyTorch's `where(isnan(y), 0, y)`."""
    if guard := made_by(graph, weights, ops.Where):
        is_nan, zero, y = guard.inputs
        test = graph.sole_producer(is_nan, ops.IsNaN)
        is_guard = test and test.inputs[0] is y and number(zero, beside=y) == 0 and graph.reads(y) == 2
        return made_by(graph, y, ops.Softmax) if is_guard else None
    return made_by(graph, weights, ops.Softmax)


def _scores(graph: Rewriter, value: Value, masks: int = 2) -> Scores | None:
    """Reads `value` as a scaled MatMul under up to so many `masks`."""
    inner, scale, _ = as_line(graph, value, shifts=False)
    if matmul := only_made_by(graph, inner, ops.MatMul):
        q, keys = (as_line(graph, operand, shifts=False) for operand in matmul.inputs)
        return Scores(q.x, keys.x, scale * q.slope * keys.slope)
    node = only_made_by(graph, value, ops.Add, ops.Where) if masks else None
    if node is None:
        return None
    adds = is_a(node, ops.Add)
    for unmasked, other in either_order(node) if adds else [node.inputs[1:], node.inputs[:0:-1]]:
        scores = _scores(graph, unmasked, masks - 1) if adds or number(other) else None
        if scores is None:
            continue
        # A mask of the same kind as the one before applies to that one's numbers, which saves a pass.
        earlier = list(scores.masks)
        before = earlier.pop().numbers if earlier and earlier[-1].replaces != adds else None
        if adds and before is None:
            numbers = other
        else:
            before = before or Value.of(0, other.dtype)
            numbers = graph.add(node.op, *(before if it is unmasked else it for it in node.inputs))
        return scores._replace(masks=(*earlier, Mask(numbers, replaces=not adds)))
    return None


def _fits(mask: Value, scores: tuple[Dim, ...]) -> bool:
    """Whether `mask` may keep the shape of the scores."""
    pairs = zip(reversed(mask.shape), reversed(scores), strict=False)
    return mask.rank <= len(scores) and all(size != 1 or dim == 1 for dim, size in pairs)


@rule(ops.Attention, ops.FusedAttention)
def heads_stay_in_place(node: Node[Op], graph: Rewriter) -> Replacement:
    """Attention of rank 3 reads and writes each position's heads side by side, so it needs no transposes."""
    op, (q, k, v) = node.op, node.inputs[:3]
    assert isinstance(op, ops.Attention | ops.FusedAttention)
    if q.rank != 4 or len(node.outputs) > 1 or not is_plain_float(node):
        return None
    heads, shared, width = q.shape[1], k.shape[1], v.shape[3]
    if not (isinstance(heads, int) and isinstance(shared, int) and isinstance(width, int) and heads * width):
        return Decline("the number of heads, or their size, is open or 0")
    if v.shape[1] != shared or node.output.shape[1] != heads:
        return None
    parts: dict[Value, tuple[Value, ...]] = {}
    operands = [_by_position(graph, operand, parts) for operand in (q, k, v)]
    if None in operands:
        return None
    y = graph.add(replace(op, q_num_heads=heads, kv_num_heads=shared), *operands, *node.inputs[3:])
    return graph.add(ops.Transpose(_SWAP_HEADS), _reshaped(graph, y, heads, width))


def _by_position(graph: Rewriter, x: Value, parts: dict[Value, tuple[Value, ...]]) -> Value | None:
    """`x` as (batch, length, heads * size), if it was made from that, or from a tensor that packs several."""
    x, axes = _untransposed(graph, x, _SWAP_HEADS)
    index = 0
    if picked := _picked(graph, x):
        x, axis, index = picked
        batch, length, head, item = (at + (at >= axis) for at in axes)
        x, axes = _untransposed(graph, x, (batch, length, axis, head, item))
    sizes = [dim for dim in x.shape[2:] if isinstance(dim, int) and dim]
    if axes != tuple(range(x.rank)) or len(sizes) != x.rank - 2:
        return None
    if x not in parts:
        joined = _reshaped(graph, x, int(np.prod(sizes)))
        parts[x] = graph.add_all(ops.Split(2, sizes[0]), [joined]) if picked else (joined,)
    return parts[x][index]


def _untransposed(graph: Rewriter, x: Value, axes: tuple[int, ...]) -> tuple[Value, tuple[int, ...]]:
    """What `x` is a transpose of, and where its `axes` lie there."""
    while node := made_by(graph, x, ops.Transpose):
        x, axes = node.inputs[0], tuple(node.op.permutation(x.rank)[axis] for axis in axes)
    return x, axes


def _picked(graph: Rewriter, x: Value) -> tuple[Value, int, int] | None:
    """The tensor, the axis and the index, if `x` is one index along one axis of another."""
    node = made_by(graph, x, ops.Gather, ops.Squeeze)
    if node is None or node.inputs[0].rank != x.rank + 1 or len(node.inputs) < 2:
        return None
    if is_a(node, ops.Gather):
        whole, axis, index = node.inputs[0], node.op.axis % (x.rank + 1), node.inputs[1].ints()[0]
    else:
        cut = made_by(graph, node.inputs[0], ops.Slice, ops.Split)
        axis = node.inputs[1].ints()[0] % (x.rank + 1)
        if cut is None:
            return None
        whole = cut.inputs[0]
        if is_a(cut, ops.Split):
            is_unbind = cut.op.axis % whole.rank == axis and all(it.shape[axis] == 1 for it in cut.outputs)
            index = cut.outputs.index(node.inputs[0]) if is_unbind else -1
        else:
            listed = [at % whole.rank for at in cut.inputs[3].ints()] if cut.input(3) else [0]
            starts = cut.inputs[1].ints()
            index = starts[0] if listed == [axis] and len(starts) == 1 else -1
    count = whole.shape[axis]
    return (whole, axis, index) if isinstance(count, int) and 0 <= index < count <= 3 else None


def _reshaped(graph: Rewriter, x: Value, *sizes: int) -> Value:
    """`x` with its batch and its length, and then `sizes`."""
    return graph.add(ops.Reshape(), x, Value.of([0, 0, *sizes], np.int64))


RULES = (attention, heads_stay_in_place)
