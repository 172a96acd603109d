"""Spares attention the transposes that give its heads an axis of their own."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._passes.patterns.algebra import is_plain_float, made_by
from lanewise._passes.rules import Decline, Replacement, Rewriter, rule

_SWAP_HEADS = (0, 2, 1, 3)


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


RULES = (heads_stay_in_place,)
