"""Runs float16 nodes in float32, for backends without float16 kernels."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lanewise import _operators as ops
from lanewise._errors import ModelError
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.infer import make_node
from lanewise._ir.op import Op
from lanewise._ir.value import Value

_FLOAT16, _FLOAT32 = np.dtype(np.float16), np.dtype(np.float32)


def widen_float16(program: Program, prefers_float32: Callable[[Node[Op], Node[Op]], bool]) -> Program:
    """Values stay in float32 from one widened node to the next, and are narrowed only for other readers."""
    builder = Builder()
    wide: dict[Value, Value] = {}
    widened: set[Value] = set()

    def as_float32(value: Value | None) -> Value | None:
        if value is None or value.dtype != _FLOAT16:
            return value
        if value not in wide:
            wide[value] = builder.add(ops.Cast(to=_FLOAT32), value, name=value.name)
        return wide[value]

    for node in program.nodes:
        reads_float16 = any(value is not None and value.dtype == _FLOAT16 for value in node.inputs)
        candidate = _in_float32(node, [*map(as_float32, node.inputs)]) if reads_float16 else None
        only_passes_on = node.op.moves_data or node.op.reads_only_shapes
        if candidate is None or not (
            (only_passes_on and node.inputs[0] in widened) or prefers_float32(node, candidate)
        ):
            builder.append(node)
            continue
        for old, new in zip(node.outputs, builder.append(candidate), strict=True):
            new.name, new.type, wide[old] = old.name, new.type._replace(shape=old.type.shape), new
            widened.add(old)
            narrow = ops.Cast(to=_FLOAT16) if old.element == _FLOAT16 else ops.Identity()
            builder.append(Node(narrow, [new], [old], node.name))
    return builder.program(program.inputs, program.outputs) if widened else program


def _in_float32(node: Node[Op], inputs: list[Value | None]) -> Node[Op] | None:
    """`node` on widened inputs, unless its meaning is tied to the type, as a cast's is."""
    op = node.op
    # No trait says that an operator has a `dtype`, and a custom one may.
    if op.bodies() or is_a(op, ops.BitCast) or getattr(op, "dtype", None) == _FLOAT16:
        return None
    try:
        candidate = make_node(op, inputs, name=node.name, count=len(node.outputs))
    except ModelError:
        return None
    expected = [_FLOAT32 if value.element == _FLOAT16 else value.element for value in node.outputs]
    return candidate if [value.element for value in candidate.outputs] == expected else None
