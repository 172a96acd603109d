"""`precision="float16"`: tensors between layers are stored as halves, and arithmetic stays in float32."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanewise.plugin import Element, Node, Op, Program, Shape, Spatial, Value

_FLOAT16, _FLOAT32 = np.dtype(np.float16), np.dtype(np.float32)


@dataclass(frozen=True)
class InHalves(Op, register=False):
    """`op` on float32 tensors, of which those at these positions are stored as float16."""

    op: Op
    halved_inputs: frozenset[int]
    halved_outputs: frozenset[int]

    def infer_shapes(self, *inputs: Value | None) -> Sequence[Shape | None]:
        return self.op.infer_shapes(*_widened(inputs, self.halved_inputs))

    def flops(self, node: Node[Any]) -> int:
        return self.op.flops(without_halves(node))

    def parts(self) -> Sequence[Op]:
        return self.op.parts()


def _retyped(value: Value, element: Element) -> Value:
    return Value(value.type._replace(element=element), value.name)


def _widened(values: Sequence[Any], positions: frozenset[int]) -> list[Any]:
    return [_retyped(value, _FLOAT32) if at in positions else value for at, value in enumerate(values)]


def without_halves(node: Node[Any]) -> Node[Any]:
    """What `node` computes."""
    op = node.op
    if not isinstance(op, InHalves):
        return node
    return Node(
        op.op, _widened(node.inputs, op.halved_inputs), _widened(node.outputs, op.halved_outputs), node.name
    )


def store_halves(program: Program) -> Program:
    """Halve the results of layers, and copies of them. Statistics and masks may not fit, so they stay."""
    kept = _values_to_keep(program)
    halves: dict[Any, Value] = {}
    nodes = []
    for node in program.nodes:
        op, anchor = node.op, node.op.parts()[0]
        halved_inputs = frozenset(at for at, value in enumerate(node.inputs) if value in halves)
        is_view = op.is_view(*node.inputs)
        if (
            anchor.is_heavy
            or isinstance(anchor, Spatial)
            or (0 in halved_inputs and (is_view or op.moves_data))
        ):
            halved = (value for value in node.outputs if value.element == _FLOAT32 and value not in kept)
            halves.update((value, _retyped(value, _FLOAT16)) for value in halved)
        halved_outputs = frozenset(at for at, value in enumerate(node.outputs) if value in halves)
        if (halved_inputs or halved_outputs) and not (is_view or op.reads_only_shapes):
            op = InHalves(op, halved_inputs, halved_outputs)
        inputs, outputs = (
            [halves.get(value, value) for value in side] for side in (node.inputs, node.outputs)
        )
        nodes.append(Node(op, inputs, outputs, node.name))
    return Program(program.inputs, tuple(nodes), program.outputs)


def _values_to_keep(program: Program) -> set[Value]:
    """The values whose storage is not ours to choose, because core reads them or shares their bytes."""
    kept = set(program.outputs)
    for node in reversed(program.nodes):
        op = node.op
        if op.is_view(*node.inputs):
            if node.output in kept or op.name in ("Cast", "Reinterpret"):
                kept.add(node.inputs[0])
        elif any(value and not value.is_constant for value in map(node.input, op.shape_inputs)):
            kept.update(node.present_inputs, node.outputs)
    return kept
