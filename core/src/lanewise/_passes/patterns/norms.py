"""Softmax and the normalisations that exporters write as reductions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._passes.patterns.algebra import is_plain_float, made_by, number
from lanewise._passes.rules import Decline, Replacement, Rewriter, either_order, if_shared, rule

Axes = tuple[int, ...]


def _reduction(graph: Rewriter, value: Value, kind: type[ops.Reduce]) -> tuple[Value | None, Axes]:
    """What `value` is a reduction of, and along which axes, where they are kept with size 1."""
    node = made_by(graph, value, kind)
    if node is None or not node.op.keepdims:
        return None, ()
    return node.inputs[0], node.op.reduced_axes(*node.inputs)


def _less_its(graph: Rewriter, value: Value, kind: type[ops.Reduce], axes: Axes) -> Value | None:
    """`x`, if `value` is `x - reduction(x)` along `axes`."""
    sub = made_by(graph, value, ops.Sub)
    return sub.inputs[0] if sub and _reduction(graph, sub.inputs[1], kind) == (sub.inputs[0], axes) else None


@rule(ops.Div)
def softmax(node: Node[Op], graph: Rewriter) -> Replacement:
    """`exp(x) / sum(exp(x))`, with or without the maximum taken off first."""
    exp = made_by(graph, node.inputs[0], ops.Exp)
    if exp is None or not is_plain_float(node):
        return None
    summed, axes = _reduction(graph, node.inputs[1], ops.ReduceSum)
    if summed is not exp.output:
        return None
    if len(axes) != 1:
        return Decline(f"Softmax sums along one axis, not along {list(axes)}")
    x = _less_its(graph, exp.inputs[0], ops.ReduceMax, axes) or exp.inputs[0]
    return graph.add(ops.Softmax(axes[0]), x)


@rule(ops.Softmax)
def softmax_needs_no_shift(node: Node[ops.Softmax], graph: Rewriter) -> Value | None:
    x = _less_its(graph, node.inputs[0], ops.ReduceMax, (node.op.axis % node.output.rank,))
    return graph.add(node.op, x) if x and is_plain_float(node) else None


class Spread(NamedTuple):
    """`mean(x * x) + epsilon` along `axes`."""

    x: Value
    axes: Axes
    epsilon: float


def _spread(graph: Rewriter, value: Value) -> Spread | None:
    add = made_by(graph, value, ops.Add)
    for mean, other in either_order(add) if add else ():
        squares, axes = _reduction(graph, mean, ops.ReduceMean)
        square, epsilon = made_by(graph, squares, ops.Pow, ops.Mul), number(other, beside=mean)
        if square and axes and epsilon is not None:
            x, second = square.inputs
            if number(second, beside=x) == 2 if is_a(square, ops.Pow) else second is x:
                return Spread(x, axes, epsilon)
    return None


def _root(graph: Rewriter, value: Value, exponent: float) -> Spread | None:
    """The spread that `value` is the power `exponent` of, which is 0.5 or -0.5."""
    node = made_by(graph, value, ops.Sqrt, ops.Pow, ops.Reciprocal, ops.Div)
    if node is None:
        return None
    first, last = node.inputs[0], node.inputs[-1]
    if is_a(node, ops.Sqrt, ops.Pow):
        power = 0.5 if is_a(node, ops.Sqrt) else number(last, beside=first)
        return _spread(graph, first) if power == exponent else None
    is_inverse = is_a(node, ops.Reciprocal) or number(first, beside=last) == 1
    return _root(graph, last, 0.5) if is_inverse and exponent < 0 else None


def _normalized(graph: Rewriter, spread: Spread) -> Value | Decline:
    """`spread.x / sqrt(spread)` as a normalisation, whose scale is 1 for now."""
    uncentred = _less_its(graph, spread.x, ops.ReduceMean, spread.axes)
    x, axes = uncentred or spread.x, spread.axes
    sizes = [dim for axis, dim in enumerate(x.shape) if axis in axes and isinstance(dim, int)]
    order = (*(axis for axis in range(x.rank) if axis not in axes), *axes)
    is_trailing = order == tuple(range(x.rank))
    if len(sizes) != len(axes):
        return Decline(f"a size along the normalised axes {list(axes)} is open")
    if not (is_trailing or len(axes) == 1):
        return Decline(f"the normalised axes {list(axes)} are neither one axis nor the last ones")
    op = (ops.LayerNormalization if uncentred else ops.RMSNormalization)(-len(axes), spread.epsilon)
    ones = Value.of(np.broadcast_to(np.ones((), x.dtype), sizes))
    if is_trailing:
        return graph.add(op, x, ones)
    # Normalised channels: on a channels-last backend, the layout pass cancels these transposes.
    y = graph.add(op, graph.add(ops.Transpose(order), x), ones)
    return graph.add(ops.Transpose(tuple(map(order.index, range(x.rank)))), y)


@rule(ops.Div, ops.Mul)
def normalization(node: Node[Op], graph: Rewriter) -> Replacement:
    """`x / sqrt(mean(x * x) + epsilon)`. That is layer normalisation where `x` has had its mean taken off."""
    divides = is_a(node, ops.Div)
    for x, other in [node.inputs] if divides else either_order(node):
        spread = _root(graph, other, 0.5 if divides else -0.5)
        if spread and spread.x is x and is_plain_float(node):
            return _normalized(graph, spread)
    return None


def _factors(graph: Rewriter, value: Value) -> Sequence[tuple[Value, Value]]:
    node = made_by(graph, value, ops.Mul)
    return either_order(node) if node else ()


@rule(ops.Add)
def keras_layer_norm(node: Node[Op], graph: Rewriter) -> Replacement:
    """`x * factor + (bias - mean * factor)`, where `factor = scale / sqrt(variance + epsilon)`."""
    for scaled, shift in either_order(node):
        sub = made_by(graph, shift, ops.Sub)
        for mean, factor in _factors(graph, sub.inputs[1]) if sub and is_plain_float(node) else ():
            x, axes = _reduction(graph, mean, ops.ReduceMean)
            if sub is None or x is None or (x, factor) not in _factors(graph, scaled):
                continue
            for root, scale in [(factor, None), *_factors(graph, factor)]:
                spread = _root(graph, root, -0.5)
                if spread and spread.axes == axes and _less_its(graph, spread.x, ops.ReduceMean, axes) is x:
                    if isinstance(y := _normalized(graph, spread), Decline):
                        return y
                    return graph.add(ops.Add(), graph.add(ops.Mul(), y, scale) if scale else y, sub.inputs[0])
    return None


@rule(ops.Mul, ops.Add)
def scale_and_bias(node: Node[Op], graph: Rewriter) -> Replacement:
    """A constant row that scales or shifts a normalisation becomes its `scale` or its `bias`."""
    for y, row in either_order(node):
        norm = made_by(graph, y, ops.LayerNormalization, ops.RMSNormalization)
        if not (norm and len(norm.inputs) == 2 and len(norm.outputs) == 1 and is_plain_float(node)):
            continue
        x, scale = norm.inputs
        if not (row.is_constant and scale.is_constant and row.rank <= x.rank and row.dtype == scale.dtype):
            continue
        if is_a(node, ops.Add) and is_a(norm, ops.RMSNormalization):
            return Decline("RMSNormalization has no bias")
        if row.sizes != (1,) * (row.rank - scale.rank) + scale.sizes:
            return Decline("the constant does not have the shape of the normalised axes")
        if shared := if_shared(graph, y):
            return shared
        if is_a(node, ops.Add):
            return graph.add(norm.op, x, scale, row)
        scale = Value.derived(scale.type, lambda a, b: a * b.reshape(a.shape), [scale, row])
        return graph.add(norm.op, x, scale)
    return None


@rule(ops.Reshape)
def group_norm(node: Node[ops.Reshape], graph: Rewriter) -> Value | None:
    """PyTorch exports it as an InstanceNormalization of `(batch, groups, -1)`, which needs channels first."""
    norm = graph.sole_producer(node.inputs[0], ops.InstanceNormalization)
    split = graph.producer(norm.inputs[0], ops.Reshape) if norm and not norm.op.channels_last else None
    if norm is None or split is None or not all(map(is_plain_float, (split, norm, node))):
        return None
    x, (_, *terms), grouped = split.inputs[0], norm.inputs, split.output.shape
    if x.rank < 3 or not _has_shape_of(graph, node, x) or not all(term.is_constant for term in terms):
        return None
    channels, groups, asked = x.shape[1], grouped[1], split.inputs[1].dims()
    keeps_batch = (asked[0] == 0 and not split.op.allowzero) or grouped[0] == x.shape[0] is not None
    if not (keeps_batch and asked[2:] == (-1,) and isinstance(channels, int) and isinstance(groups, int)):
        return None
    if not 0 < groups <= channels or channels % groups:
        return None
    scale, bias = (Value.of(term.array().repeat(channels // groups)) for term in terms)
    return graph.add(ops.GroupNormalization(num_groups=groups, epsilon=norm.op.epsilon), x, scale, bias)


def _has_shape_of(graph: Rewriter, reshape: Node[ops.Reshape], x: Value) -> bool:
    if None not in x.shape and x.shape in (reshape.output.shape, reshape.inputs[1].dims()):
        return True
    target = graph.producer(reshape.inputs[1], ops.Sizes)
    if target is None or target.inputs != (x,) or len(target.op.entries) != x.rank:
        return False
    return all(entry in ((0, axis), x.shape[axis]) for axis, entry in enumerate(target.op.entries))


RULES = (softmax, softmax_needs_no_shift, normalization, keras_layer_norm, scale_and_bias, group_norm)
