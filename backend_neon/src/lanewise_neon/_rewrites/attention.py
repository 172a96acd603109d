"""Prepares Attention for its kernel."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import Array, Node, Program, Rewriter, TensorType, Value, operators, rewrite, rule
from lanewise_neon._device import Device


def optimize(program: Program, device: Device) -> Program:
    return rewrite(program, [additive_mask, one_projection], sweeps=2)


@rule("Attention")
def additive_mask(node: Node[Any], graph: Rewriter) -> Value | None:
    mask = node.input(3)
    if mask is None or mask.dtype != bool:
        return None
    bias = graph.add(operators.Where(), mask, Value.of(0, np.float32), Value.of(-np.inf, np.float32))
    return graph.add(node.op, *node.inputs[:3], bias)


class Projection(NamedTuple):
    """`x @ weights + bias`, with constant float32 weights."""

    x: Value
    weights: Value
    bias: Value | None


def _projection(graph: Rewriter, y: Value) -> Projection | None:
    bias = None
    if add := graph.sole_producer(y, "Add"):
        bias, y = add.inputs if add.inputs[0].is_constant else add.inputs[::-1]
    product = graph.sole_producer(y, "MatMul")
    if product is None or any(value.element != np.float32 for value in product.inputs):
        return None
    x, weights = product.inputs
    if not (weights.is_constant and weights.rank == 2):
        return None
    if bias and not (bias.is_constant and bias.type == (np.float32, weights.sizes[1:])):
        return None
    return Projection(x, weights, bias)


def _side_by_side(parts: list[Value]) -> Value:
    def join(*arrays: Array) -> Array:
        return np.concatenate(arrays, axis=-1)

    shape = (*parts[0].sizes[:-1], sum(part.sizes[-1] for part in parts))
    return Value.derived(TensorType(parts[0].element, shape), join, parts)


@rule("Attention", "FusedAttention")
def one_projection(node: Node[Any], graph: Rewriter) -> Value | None:
    """Q, K and V of one input come from one product, and are read where they lie in its result."""
    found = [_projection(graph, operand) for operand in node.inputs[:3]]
    parts = [each for each in found if each and found[0] and each.x is found[0].x]
    if len(parts) < 3:
        return None
    widths = [part.weights.sizes[1] for part in parts]
    y = graph.add(operators.MatMul(), parts[0].x, _side_by_side([part.weights for part in parts]))
    if any(part.bias for part in parts):
        biases = [
            part.bias or Value.of(np.zeros(width, np.float32))
            for part, width in zip(parts, widths, strict=True)
        ]
        y = graph.add(operators.Add(), y, _side_by_side(biases))
    operands = graph.add_all(operators.Split(-1), [y, Value.of(widths, np.int64)])
    return graph.add(node.op, *operands, *node.inputs[3:])
