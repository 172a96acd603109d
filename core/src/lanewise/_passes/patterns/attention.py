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
from lanewise._passes.patterns.windows import WindowMask, for_each_image, window_mask
from lanewise._passes.rules import Decline, Replacement, Rewriter, either_order, if_shared, rule

_MAX_STEPS_FROM_SCORES = 8  # A scale, a cap, two masks, the Softmax, a guard against NaN and the MatMul.
_NO_SCORES = Decline("the Softmax does not read a scaled q @ k of its own, under at most two masks")


class Mask(NamedTuple):
    numbers: Value
    replaces: bool  # As in `FusedAttention`.


class Scores(NamedTuple):
    """`scale * (q @ keys)`, capped as in `FusedDecoderAttention`, and under each of `masks` in turn."""

    q: Value
    keys: Value
    scale: float
    masks: tuple[Mask, ...] = ()
    softcap: float = 0.0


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
    q, keys, scale, masks, softcap = scores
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
    if softcap and q.rank != 4:
        return Decline("capped scores need an axis for the heads")
    k = graph.add(ops.Transpose((*range(q.rank - 2), q.rank - 1, q.rank - 2)), keys)
    heads = 1 if q.rank == 3 else None
    numbers = [
        graph.add(ops.Unsqueeze(), mask, Value.of([1], np.int64)) if mask.rank == q.rank == 3 else mask
        for mask, _ in masks
    ]
    replaces, zeroes_nans = tuple(it.replaces for it in masks), softmax.output is not weights
    if softcap:
        return graph.add(
            ops.FusedDecoderAttention(scale, replaces, zeroes_nans, softcap=softcap), q, k, v, *numbers
        )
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
    if tanh := only_made_by(graph, inner, ops.Tanh):
        plain = _scores(graph, tanh.inputs[0], masks=0) if scale > 0 else None
        return (
            plain._replace(scale=plain.scale * scale, softcap=scale) if plain and not plain.softcap else None
        )
    if masks and (by_window := window_mask(graph, value)):
        return _scores_in_windows(graph, by_window)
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


def _scores_in_windows(graph: Rewriter, mask: WindowMask) -> Scores | None:
    """Before the mask of each window, the scores may have had a bias that all windows share."""
    scores = _scores(graph, mask.scores, masks=1)
    if scores is None or scores.q.rank != 4 or scores.q.shape[0] != mask.scores.shape[0]:
        return None
    bias, replaces = scores.masks[0] if scores.masks else (None, False)
    if replaces or (bias and not _fits(bias, (1, *mask.scores.shape[1:]))):
        return None
    return scores._replace(masks=(Mask(for_each_image(graph, mask, bias, scores.q), replaces=False),))


def _fits(mask: Value, scores: tuple[Dim, ...]) -> bool:
    """Whether `mask` may keep the shape of the scores."""
    pairs = zip(reversed(mask.shape), reversed(scores), strict=False)
    return mask.rank <= len(scores) and all(size != 1 or dim == 1 for dim, size in pairs)


@rule(ops.Sizes)
def sizes_after_attention(node: Node[ops.Sizes], graph: Rewriter) -> Value | None:
    """A size that first shows in the scores is read from the result, so that they need not be kept."""
    sources: dict[Value, int] = {}
    entries: list[int | tuple[int, int]] = []
    for entry in node.op.entries:
        if isinstance(entry, tuple):
            x, axis = node.inputs[entry[0]], entry[1]
            y = _weighted_values(graph, x)
            if y and y.rank == x.rank and x.shape[axis] is not None and y.shape[axis] == x.shape[axis]:
                x = y
            entry = sources.setdefault(x, len(sources)), axis
        entries.append(entry)
    return (
        None
        if tuple(sources) == node.inputs
        else graph.add(replace(node.op, entries=tuple(entries)), *sources)
    )


def _weighted_values(graph: Rewriter, scores: Value) -> Value | None:
    """The product that `scores` become the weights of, if it has been computed by now."""
    value, has_softmax = scores, False
    for _ in range(_MAX_STEPS_FROM_SCORES):
        readers = [it for it in graph.original.readers.get(value, ()) if not is_a(it, ops.Sizes, ops.IsNaN)]
        if len(readers) != 1:
            break
        value, has_softmax = readers[0].output, has_softmax or is_a(readers[0], ops.Softmax)
        if is_a(readers[0], ops.MatMul):
            return value if has_softmax and graph.producer(value) else None
    return None


RULES = (attention, sizes_after_attention)
