"""ONNX's Loop wants scalars where ours takes any tensor of one element, as TFLite's conditions are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Builder, Node, Program, Rewriter, Value, rewrite, rule
from lanewise.plugin import operators as ops


def with_scalar_conditions(program: Program) -> Program:
    return rewrite(program, [_reshape_conditions], sweeps=1)


@rule(ops.Loop)
def _reshape_conditions(node: Node[ops.Loop], graph: Rewriter) -> Sequence[Value]:
    body, inner = node.op.body, Builder(node.name)
    inner.nodes += body.nodes
    body = inner.program(body.inputs, [_scalar(inner, body.outputs[0]), *body.outputs[1:]])
    count_and_condition = [value and _scalar(graph, value) for value in node.inputs[:2]]
    return graph.add_all(ops.Loop(body, node.op.carried), [*count_and_condition, *node.inputs[2:]])


def _scalar(builder: Builder, x: Value) -> Value:
    return x if x.type.shape == () else builder.add(ops.Reshape(), x, Value.of([], np.int64))
