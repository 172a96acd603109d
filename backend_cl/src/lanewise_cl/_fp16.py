"""`precision="float16"`: tensors between layers are stored as fp16, and arithmetic stays in float32."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Builder, Composite, DType, Node, Op, Program, Spatial, Value, is_a
from lanewise.plugin import operators as ops

_FLOAT16, _FLOAT32 = np.dtype(np.float16), np.dtype(np.float32)


class InFp16(Composite, domain="cl", register=False):
    """`op` on float32 tensors, of which those at these positions are stored as float16."""

    op: Op
    fp16_inputs: frozenset[int]
    fp16_outputs: frozenset[int]
    output_count: int

    def add_inner_nodes(self, builder: Builder, inputs: Sequence[Value | None]) -> Sequence[Value]:
        def cast(values: Sequence[Any], positions: frozenset[int], dtype: DType) -> list[Any]:
            op = ops.Cast(dtype)
            return [builder.add(op, value) if at in positions else value for at, value in enumerate(values)]

        outputs = builder.add_all(self.op, cast(inputs, self.fp16_inputs, _FLOAT32), count=self.output_count)
        return cast(outputs, self.fp16_outputs, _FLOAT16)

    def flops(self, node: Node[Op]) -> int:
        return self.op.flops(without_fp16(node))  # The casts are part of loading and storing.

    def parts(self) -> Sequence[Op]:
        return self.op.parts()


def _retyped(value: Value, dtype: DType) -> Value:
    return Value(value.type._replace(element=dtype), value.name)


def _widened(values: Sequence[Any], positions: frozenset[int]) -> list[Any]:
    return [_retyped(value, _FLOAT32) if at in positions else value for at, value in enumerate(values)]


def without_fp16(node: Node[Op]) -> Node[Op]:
    """`node` as it was before `store_as_fp16`, with new values in place of the fp16 ones."""
    op = node.op
    if not isinstance(op, InFp16):
        return node
    inputs, outputs = _widened(node.inputs, op.fp16_inputs), _widened(node.outputs, op.fp16_outputs)
    return Node(op.op, inputs, outputs, node.name)


def store_as_fp16(program: Program) -> Program:
    """Store the results of layers, and copies of them, as fp16. Statistics and masks might overflow it."""
    kept = _values_to_keep(program)
    narrowed: dict[Any, Value] = {}
    nodes = []
    for node in program.nodes:
        anchor, copies = node.op.parts()[0], node.op.moves_data or node.is_view
        if anchor.is_heavy or is_a(anchor, Spatial) or (copies and node.input(0) in narrowed):
            results = (value for value in node.outputs if value.element == _FLOAT32 and value not in kept)
            narrowed.update((value, _retyped(value, _FLOAT16)) for value in results)
        nodes.append(_stored_as(node, narrowed, copies=copies))
    return Program(program.inputs, tuple(nodes), program.outputs)


def _stored_as(node: Node[Op], narrowed: Mapping[Any, Value], *, copies: bool) -> Node[Op]:
    sides = (node.inputs, node.outputs)
    before, after = (frozenset(at for at, value in enumerate(side) if value in narrowed) for side in sides)
    inputs, outputs = ([narrowed.get(value, value) for value in side] for side in sides)
    # A copy from fp16 to fp16 keeps its own operator, so that core can still make it a view or a sub-tensor.
    is_plain = copies and not any(value and value.element == _FLOAT32 for value in (*inputs, *outputs))
    op = node.op if is_plain or not (before or after) else InFp16(node.op, before, after, len(outputs))
    return Node(op, inputs, outputs, node.name)


def _values_to_keep(program: Program) -> set[Value]:
    """The values whose storage is not ours to choose, because core reads them or shares their bytes."""
    kept = set(program.outputs)
    for node in reversed(program.nodes):
        if node.is_view:
            if node.output in kept or not node.op.moves_data:
                kept.add(node.inputs[0])
        elif not all(value.is_constant for value in node.shape_operands):
            kept.update(node.present_inputs, node.outputs)
    return kept
