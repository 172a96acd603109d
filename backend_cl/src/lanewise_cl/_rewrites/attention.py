"""Gives attention its operands in fewer launches."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanewise.plugin import Node, Op, Program, Rewriter, TensorType, Value, rewrite, rule
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.attention.meaning import OPERATORS
from lanewise_cl._kernels.attention.repeated_mask import WithRepeatedMask


class _Projection(NamedTuple):
    """`x @ weights + bias`, on constants."""

    x: Value
    weights: Value
    bias: Value | None


@rule(*OPERATORS)
def one_projection(node: Node[Op], graph: Rewriter) -> tuple[Value, ...] | None:
    """Queries, keys and values that are projections of one tensor come from one GEMM, side by side."""
    found = [it for operand in node.inputs[:3] if (it := _projection(graph, operand))]
    if len(found) < 3 or any(it.x is not found[0].x for it in found):
        return None
    widths = [it.weights.sizes[1] for it in found]
    packed = graph.add(ops.MatMul(), found[0].x, _side_by_side([it.weights for it in found]))
    if any(it.bias for it in found):
        biases = [it.bias or Value.of(np.zeros(it.weights.sizes[1], np.float32)) for it in found]
        packed = graph.add(ops.Add(), packed, _side_by_side(biases))
    parts = graph.add_all(ops.Split(-1), [packed, Value.of(widths, np.int64)])
    return graph.add_all(node.op, [*parts, *node.inputs[3:]], count=len(node.outputs))


def _projection(graph: Rewriter, y: Value) -> _Projection | None:
    bias = None
    if add := graph.sole_producer(y, ops.Add):
        y, bias = sorted(add.inputs, key=lambda value: value.is_constant)
    product = graph.sole_producer(y, ops.MatMul)
    if product is None:
        return None
    x, weights = product.inputs
    if (
        not weights.is_constant
        or weights.rank != 2
        or any(it.element != np.float32 for it in (x, weights, y))
    ):
        return None
    if bias and not (bias.is_constant and bias.type == TensorType(y.element, weights.sizes[1:])):
        return None
    return _Projection(x, weights, bias)


def _side_by_side(constants: list[Value]) -> Value:
    first = constants[0]
    type = TensorType(first.element, (*first.sizes[:-1], sum(it.sizes[-1] for it in constants)))
    return Value.derived(type, lambda *arrays: np.concatenate(arrays, axis=-1), constants)


@rule(*OPERATORS)
def repeated_mask(node: Node[Op], graph: Rewriter) -> tuple[Value, ...] | None:
    tile = graph.producer(node.input(3), ops.Tile)
    if tile is None or tile.output.rank != 4 or tile.output in node.inputs[:3]:
        return None
    attention = Node(node.op, node.inputs, [Value(node.output.type)], node.name)
    return graph.append(WithRepeatedMask.wrap([tile, attention], attention.outputs, node.name))


def prepare_attention(program: Program, device: object) -> Program:
    return rewrite(program, [one_projection, repeated_mask])
