"""Any pointwise function of one 8-bit tensor becomes a table, which constant folding then fills."""

from __future__ import annotations

import math

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op, Pointwise
from lanewise._ir.value import Value
from lanewise._passes.quantize.operands import has_one_scale
from lanewise._passes.rules import Rewriter, rule

_MAX_STEPS = 32


def _is_bytes(x: Value) -> bool:
    return has_one_scale(x) and x.dtype.itemsize == 1


class _Tabulation:
    """Repeats the nodes that lead to a value on all 256 bytes, if they depend on one tensor of bytes."""

    def __init__(self, graph: Rewriter) -> None:
        self.graph = graph
        self.source: Value | None = None
        self.steps: list[Op] = []
        self._visits = 0

    def of_node(self, node: Node[Op]) -> Value | None:
        self._visits += 1
        if self._visits > _MAX_STEPS or not isinstance(node.op, Pointwise) or node.op.is_random:
            return None
        if is_a(node, ops.QuantizedLookup):
            self.steps += node.op.steps
            return node.inputs[1] if self._accepts(node.inputs[0]) else None
        inputs = []
        for value in node.inputs:
            inputs.append(value and self._of_value(value))
            if value and inputs[-1] is None:
                return None
        if not is_a(node, ops.Quantize, ops.Dequantize):
            self.steps.append(node.op)
        return self.graph.add(node.op, *inputs, element=node.output.element)

    def _of_value(self, value: Value) -> Value | None:
        if value.is_constant:
            return Value.of(value.array().reshape(()), value.element) if math.prod(value.sizes) == 1 else None
        producer = self.graph.producer(value)
        if _is_bytes(value) and not is_a(producer, ops.QuantizedLookup):
            every_byte = np.arange(256, dtype=np.uint8).view(value.dtype)
            return Value.of(every_byte, value.element) if self._accepts(value) else None
        return self.of_node(producer) if producer else None

    def _accepts(self, source: Value) -> bool:
        self.source = self.source or source
        return self.source is source


def _is_table(graph: Rewriter, x: Value) -> bool:
    """Whether `x` is on its way to being a constant, as the nodes that this rule adds are.

    The end of a very long chain counts as one. At worst, 256 elements then go without a table.
    """
    for _ in range(_MAX_STEPS):
        if not (x.shape == (256,) and (node := graph.producer(x)) and isinstance(node.op, Pointwise)):
            return x.is_constant
        x = max(node.present_inputs, key=lambda value: (value.rank, not value.is_constant))
    return True


@rule(Pointwise)
def tabulate(node: Node[Op], graph: Rewriter) -> Value | None:
    x = node.inputs[0]
    if not _is_bytes(node.output) or is_a(node, ops.QuantizedLookup):
        return None
    is_clamp = is_a(node, ops.Relu, ops.Clip) and x.element == node.output.element
    requantizes = is_a(node, ops.Quantize) and x.quantization
    if (is_clamp or requantizes) and not graph.producer(x, ops.QuantizedLookup):
        return None  # Backends do these in the kernel before.
    work = _Tabulation(graph)
    table, source = work.of_node(node), work.source
    if table is None or source is None or source.rank != node.output.rank or _is_table(graph, source):
        return None
    return graph.add(ops.QuantizedLookup(tuple(work.steps[-_MAX_STEPS:])), source, table)


RULES = (tabulate,)
