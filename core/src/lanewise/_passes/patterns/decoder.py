"""What PyTorch's language models spell out around attention: rotary embedding, repeated heads and masks."""

from __future__ import annotations

from dataclasses import asdict, replace

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import Dim
from lanewise._ir.value import Value
from lanewise._operators.checks import replace_dim
from lanewise._passes.patterns.algebra import is_plain_float, made_by, number, only_made_by
from lanewise._passes.rules import Replacement, Rewriter, either_order, rule


@rule(ops.Add)
def rotation(node: Node[Op], graph: Rewriter) -> Value | None:
    """`x * cos + concat(-second half of x, first half of x) * sin`."""
    for straight, crossed in either_order(node):
        with_cos, with_sin = (only_made_by(graph, term, ops.Mul) for term in (straight, crossed))
        if not (with_cos and with_sin and is_plain_float(node)):
            return None
        for swapped, sin in either_order(with_sin):
            x = _before_swap(graph, swapped)
            for factor, cos in either_order(with_cos):
                if factor is x and x.rank == 4:
                    return graph.add(ops.FusedRotation(), x, cos, sin)
    return None


def _before_swap(graph: Rewriter, swapped: Value) -> Value | None:
    """`x`, if `swapped` is its second half, negated, and then its first."""
    concat = only_made_by(graph, swapped, ops.Concat)
    if concat is None or len(concat.inputs) != 2 or concat.op.axis not in (-1, swapped.rank - 1):
        return None
    negation = only_made_by(graph, concat.inputs[0], ops.Neg)
    x = _halved(graph, concat.inputs[1], 0)
    return x if negation and _halved(graph, negation.inputs[0], 1) is x else None


def _halved(graph: Rewriter, half: Value, index: int) -> Value | None:
    """What `half` is the first or the second half of, along the last axis."""
    cut, size = made_by(graph, half, ops.Slice, ops.Split), half.shape[-1]
    if cut is None or not isinstance(size, int) or not size or cut.inputs[0].shape[-1] != 2 * size:
        return None
    last_axis = (-1, half.rank - 1)
    if is_a(cut, ops.Split):
        is_half = cut.op.axis in last_axis and len(cut.outputs) == 2 and cut.outputs[index] is half
    else:
        starts, axes, steps = cut.inputs[1].ints(), cut.input(3), cut.input(4)
        is_along_last = axes is not None and len(starts) == 1 and axes.ints()[0] in last_axis
        is_forward = steps is None or steps.ints() == (1,)
        is_half = is_along_last and is_forward and starts[0] in (index * size, (index - 2) * size)
    return cut.inputs[0] if is_half else None


@rule(ops.Attention, ops.FusedAttention, ops.FusedDecoderAttention)
def shared_heads(node: Node[Op], graph: Rewriter) -> Replacement:
    """Attention reads a head of keys and values for several heads of queries, so none has to be repeated."""
    op, (q, k, v, *others) = node.op, node.inputs
    if len(node.outputs) > 1 or (is_a(op, ops.Attention) and node.input(4)) or not is_plain_float(node):
        return None
    keys, values = _unrepeated(graph, k), _unrepeated(graph, v)
    if not (keys and values and keys.shape[1] == values.shape[1] and k.shape[1] == v.shape[1]):
        return None
    heads, repeats = k.sizes[1], k.sizes[1] // keys.sizes[1]
    if is_a(op, ops.Attention):
        fits = q.shape[1] == heads and op.kv_num_heads in (None, heads)
        return graph.add(replace(op, kv_num_heads=None), q, keys, values, *others) if fits else None
    fields = asdict(op)
    fields["repeats"] = fields.get("repeats", 1) * repeats
    return graph.add(ops.FusedDecoderAttention(**fields), q, keys, values, *others)


def _unrepeated(graph: Rewriter, y: Value) -> Value | None:
    """`(batch, heads, length, size)`, if `y` is that with each head several times in a row.

    It is spelt with a new axis after the heads, which is expanded and then merged into them.
    """
    if (merge := made_by(graph, y, ops.Reshape)) is None:
        return None
    spread = made_by(graph, merge.inputs[0], ops.Expand, ops.Tile)
    insert = made_by(graph, spread.inputs[0], ops.Unsqueeze, ops.Reshape) if spread else None
    if not (spread and insert):
        return None
    x: Value = insert.inputs[0]
    if (x.rank, spread.output.rank, y.rank) != (4, 5, 4) or None in x.shape:
        return None
    (batch, heads, length, size), repeats = x.shape, spread.output.shape[2]
    if not (isinstance(heads, int) and isinstance(repeats, int) and y.shape[1] == heads * repeats > 0):
        return None
    if insert.output.shape != (batch, heads, 1, length, size) or spread.output.shape[1] != heads:
        return None
    merged = y.shape if y.type.is_concrete else _entries(graph, merge.inputs[1])
    kept = (merged[0], *merged[2:])
    if spread.output.shape == (batch, heads, repeats, length, size) and kept == (batch, length, size):
        return x
    expanded = _entries(graph, spread.inputs[1])
    if not is_a(spread, ops.Expand) or len(expanded) != 5 or None in kept:
        return None
    return _fitted(graph, x, heads, merge) if kept == (expanded[0], *expanded[3:]) else None


def _fitted(graph: Rewriter, x: Value, heads: int, merge: Node[ops.Reshape]) -> Value:
    """Sizes from other tensors may broadcast `x`, or not fit it. If they are its own, this adds two views."""
    target, is_heads = merge.inputs[1], Value.of([False, True, False, False])
    shape = graph.add(ops.Where(), is_heads, Value.of(heads, target.dtype), target)
    fitted = graph.add(merge.op, graph.add(ops.Expand(), x, shape), shape)
    fitted.type = fitted.type._replace(shape=replace_dim(merge.output.shape, 1, heads))  # Keeps the names.
    return fitted


def _entries(graph: Rewriter, shape: Value) -> tuple[Dim | Value, ...]:
    """The sizes in `shape`. One that has no name is known by the vector of one item that gave it."""
    dims, concat = shape.dims(), graph.producer(shape, ops.Concat)
    if concat is None or any(part.shape != (1,) for part in concat.inputs):
        return dims
    return tuple(part if dim is None else dim for dim, part in zip(dims, concat.inputs, strict=True))


@rule(ops.Sizes)
def sizes_before_repeating(node: Node[ops.Sizes], graph: Rewriter) -> Value | None:
    """Reads sizes from before the heads were repeated, so that the repeated tensor can be dropped."""
    heads_read = {entry[0] for entry in node.op.entries if isinstance(entry, tuple) and entry[1] == 1}
    sources = [x if at in heads_read else _unrepeated(graph, x) or x for at, x in enumerate(node.inputs)]
    return None if tuple(sources) == node.inputs else graph.add(node.op, *sources)


@rule(ops.Where)
def one_bias_for_all_layers(node: Node[Op], graph: Rewriter) -> Value | None:
    """Each layer slices the mask to its keys, and then turns it into a bias. This swaps the two steps.

    All layers then share one bias. At run time the slice keeps everything, and so is a view.
    """
    shown, *numbers = node.inputs
    cut = graph.sole_producer(shown, ops.Slice)
    if cut is None or shown.rank != 4 or any(number(it, beside=shown) is None for it in numbers):
        return None
    mask, starts, ends, *others = cut.inputs
    if mask.is_constant or ends.is_constant or any(starts.ints()) or not is_plain_float(node):
        return None
    return graph.add(cut.op, graph.add(node.op, mask, *numbers), starts, ends, *others)


RULES = (rotation, shared_heads, sizes_before_repeating, one_bias_for_all_layers)
