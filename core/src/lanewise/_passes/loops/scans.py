"""Scan as a Loop, for which the other rules are written."""

from __future__ import annotations

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.types import TensorType
from lanewise._ir.value import Value
from lanewise._passes.rules import Decline, Replacement, Rewriter, rule

_BEFORE_THE_FIRST = np.iinfo(np.int64).min


@rule(ops.Scan)
def scan_as_loop(node: Node[ops.Scan], graph: Rewriter) -> Replacement:
    op, end = node.op, node.op.carried + node.op.num_scan_inputs
    sequences, captured = node.inputs[op.carried : end], node.inputs[end:]
    axes = op.scan_input_axes or (0,) * len(sequences)
    if not all(-it.rank <= axis < it.rank for it, axis in zip(sequences, axes, strict=True)):
        return None
    lengths = {it.shape[axis] for it, axis in zip(sequences, axes, strict=True)}
    if len(sequences) > 1 and (len(lengths) > 1 or None in lengths):
        return Decline("its inputs may differ in length")
    if any(it.quantization for it in (*sequences, *node.outputs)):
        return Decline("it scans quantised values")

    body = Builder(node.name)
    turn, flag = Value(TensorType(np.dtype(np.int64), ())), Value(TensorType(np.dtype(np.bool_), ()))
    wholes = [Value(it.type, it.name) for it in sequences]
    for whole, axis, slice in zip(wholes, axes, op.body.inputs[op.carried : end], strict=True):
        body.append(Node(ops.Gather(axis=axis), [whole, turn], [slice], node.name))
    body.nodes += op.body.nodes
    inputs = [turn, flag, *op.body.inputs[: op.carried], *wholes, *op.body.inputs[end:]]
    loop = ops.Loop(body.program(inputs, [flag, *op.body.outputs]), op.carried)

    count = graph.add(ops.Gather(), graph.add(ops.Shape(), sequences[0]), Value.of(axes[0], np.int64))
    directions = op.scan_input_directions or (0,) * len(sequences)
    ordered = [_ordered(graph, *each) for each in zip(sequences, axes, directions, strict=True)]
    results = list(graph.add_all(loop, [count, None, *node.inputs[: op.carried], *ordered, *captured]))
    for at, is_backwards in enumerate(op.scan_output_directions, op.carried):
        results[at] = _ordered(graph, results[at], 0, is_backwards)
    for at, axis in enumerate(op.scan_output_axes, op.carried):
        order = list(range(1, results[at].rank))
        order.insert(axis % results[at].rank, 0)
        results[at] = graph.add(ops.Transpose(tuple(order)), results[at])
    return results


def _ordered(graph: Builder, x: Value, axis: int, is_backwards: int) -> Value:
    if not is_backwards:
        return x
    return graph.add(ops.Slice(), x, *(Value.of([it], np.int64) for it in (-1, _BEFORE_THE_FIRST, axis, -1)))
