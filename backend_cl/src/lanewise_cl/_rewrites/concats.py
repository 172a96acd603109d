"""Lets core write the parts of Concats in place, where each Concat extends the one before, as in DenseNet."""

from __future__ import annotations

from lanewise.plugin import Node, Op, Program, Value, is_a
from lanewise.plugin import operators as ops


def nest_concats(program: Program, device: object) -> Program:
    """After `ab = concat(a, b)`, turns `concat(a, b, c)` into `concat(ab, c)`.

    A tensor can lie in only one Concat, but that Concat can lie in the next.
    """
    by_first_part: dict[tuple[Op, Value], list[Node[Op]]] = {}
    nodes = []
    for node in program.nodes:
        if is_a(node, ops.Concat):
            parts, earlier = node.inputs, by_first_part.setdefault((node.op, node.inputs[0]), [])
            start = next((it for it in reversed(earlier) if it.inputs == parts[: len(it.inputs)]), None)
            earlier.append(node)
            if start:
                node = Node(node.op, [start.output, *parts[len(start.inputs) :]], node.outputs, node.name)
        nodes.append(node)
    return (
        program if tuple(nodes) == program.nodes else Program(program.inputs, tuple(nodes), program.outputs)
    )
