"""Layers that round their float data to 8 bits as they run. Their expansions leave that rounding out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Builder, Node, Op, Value, is_a
from lanewise.plugin import operators as ops


def with_rounded_data(builder: Builder, node: Node[Op]) -> Sequence[Value | None]:
    """The inputs on which the expansion of `node` gives the node's own results."""
    op = node.op
    if is_a(op, ops.Dynamic):
        x = node.inputs[0]
        row_axes = range(1, x.rank) if is_a(node, ops.DynamicConv) else [-1]
        return [_rounded(builder, x, row_axes if op.per_row else [], op.symmetric), *node.inputs[1:]]
    if is_a(op, ops.MatMulNBits) and op.input_ranges == "rows":
        return [_rounded(builder, node.inputs[0], [-1], symmetric=False), *node.inputs[1:]]
    return node.inputs


def _rounded(builder: Builder, x: Value, axes: Sequence[int], symmetric: bool) -> Value:
    """`x` on the 256 levels that span its range along `axes`. Without any, there is one range in all."""
    if not (axes or symmetric):
        return builder.add(ops.DequantizeLinear(), *builder.add_all(ops.DynamicQuantizeLinear(), [x]))

    def add(op: Op, *operands: Value | int) -> Value:
        return builder.add(op, *(Value.of(it, x.dtype) if isinstance(it, int) else it for it in operands))

    listed = [Value.of(axes, np.int64)] if axes else []
    above = add(ops.Relu(), add(ops.ReduceMax(), x, *listed))
    below = add(ops.Relu(), add(ops.Neg(), add(ops.ReduceMin(), x, *listed)))
    span, steps = (add(ops.Max(), above, below), 127) if symmetric else (add(ops.Add(), above, below), 255)
    scale = add(ops.Div(), span, steps)
    scale = add(ops.Where(), add(ops.Equal(), scale, 0), 1, scale)
    levels = add(ops.Round(), add(ops.Div(), x, scale))
    if not symmetric:  # The zero point is rounded too, which may push the largest number off the end.
        zero_point = add(ops.Round(), add(ops.Div(), below, scale))
        levels = add(ops.Min(), levels, add(ops.Sub(), 255, zero_point))
    return add(ops.Mul(), levels, scale)
