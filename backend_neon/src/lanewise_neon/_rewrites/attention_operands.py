"""Gives Attention its operands in the form that its kernel takes, and computes them in fewer steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Decline, Node, Op, Program, Rewriter, TensorType, Value, rewrite, rule
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device


def prepare_attention(program: Program, device: Device) -> Program:
    return rewrite(program, [additive_mask, one_projection], sweeps=2)


@rule(ops.Attention)
def additive_mask(node: Node[ops.Attention], graph: Rewriter) -> Sequence[Value] | None:
    """A boolean mask becomes a bias of 0 or minus infinity."""
    mask = node.input(3)
    if mask is None or mask.dtype != bool:
        return None
    bias = graph.add(ops.Where(), mask, Value.of(0, np.float32), Value.of(-np.inf, np.float32))
    return graph.add_all(node.op, [*node.inputs[:3], bias, *node.inputs[4:]], count=len(node.outputs))


class _Projection(NamedTuple):
    """`x @ weights + bias`, with constant float32 weights."""

    x: Value
    weights: Value
    bias: Value | None


def _projection(graph: Rewriter, y: Value) -> _Projection | None:
    bias = None
    if add := graph.sole_producer(y, ops.Add):
        bias, y = add.inputs if add.inputs[0].is_constant else add.inputs[::-1]
    matmul = graph.sole_producer(y, ops.MatMul)
    if matmul is None or any(value.element != np.float32 for value in matmul.inputs):
        return None
    x, weights = matmul.inputs
    if not (weights.is_constant and weights.rank == 2):
        return None
    if bias and not (bias.is_constant and bias.type == (np.float32, weights.sizes[1:])):
        return None
    return _Projection(x, weights, bias)


def _side_by_side(parts: list[Value]) -> Value:
    shape = (*parts[0].sizes[:-1], sum(part.sizes[-1] for part in parts))
    return Value.derived(TensorType(parts[0].element, shape), lambda *arrays: np.hstack(arrays), parts)


@rule(ops.Attention, ops.FusedAttention)
def one_projection(node: Node[Op], graph: Rewriter) -> Sequence[Value] | Decline:
    """Q, K and V of one input come from one MatMul, and are read where they lie in its result."""
    found = [_projection(graph, operand) for operand in node.inputs[:3]]
    parts = [each for each in found if each and found[0] and each.x is found[0].x]
    if len(parts) < 3:
        return Decline("Q, K and V are not all float32 projections of one input, with constant weights")
    widths = [part.weights.sizes[1] for part in parts]
    y = graph.add(ops.MatMul(), parts[0].x, _side_by_side([part.weights for part in parts]))
    if any(part.bias for part in parts):
        biases = [
            part.bias or Value.of(np.zeros(width, np.float32))
            for part, width in zip(parts, widths, strict=True)
        ]
        y = graph.add(ops.Add(), y, _side_by_side(biases))
    operands = graph.add_all(ops.Split(-1), [y, Value.of(widths, np.int64)])
    return graph.add_all(node.op, [*operands, *node.inputs[3:]], count=len(node.outputs))
