"""ONNX's scatters have the reduction "mean" only from opset 29 on, which few runtimes read yet."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Builder, Node, Op, Value, is_a
from lanewise.plugin import operators as ops


def mean_by_sums(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """Each element's sum with its updates, over the number of terms. Narrower types could overflow."""
    op, dtype = node.op, node.outputs[0].dtype
    if not (is_a(op, ops.Scatter) and op.reduction == "mean" and dtype in (np.float32, np.float64)):
        return None

    def ones_like(value: Value) -> Value:
        return builder.add(ops.ConstantOfShape(1, dtype), builder.add(ops.Shape(), value))

    x, indices, updates = node.present_inputs
    adding = dataclasses.replace(op, reduction="add")
    sums = builder.add(adding, x, indices, updates)
    counts = builder.add(adding, ones_like(x), indices, ones_like(updates))
    return [builder.add(ops.Div(), sums, counts)]
