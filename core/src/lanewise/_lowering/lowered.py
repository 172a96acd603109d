"""A program whose nodes each have a backend."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanewise._backends import Backend
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.value import Value

_MIN_WORK_ELEMENTS = 1024  # Below this, a node costs the reference little more than calling it does.


class Placement(NamedTuple):
    backend: Backend
    refusals: Mapping[str, str] = {}  # The reason of each backend that was preferred to this one.
    early: bool = False  # Follows from shapes, so the reference computes it when a plan is made.


class Rewrite(NamedTuple):
    """A run of nodes, before and after its backend's own passes."""

    original: Program
    rewritten: Program
    stays_whole: bool = False  # It is planned in one stage, so that the original can stand in for it.
    shape_operands: frozenset[Value] = frozenset()  # The inputs that decide the original's shapes.

    @classmethod
    def of(cls, original: Program, rewritten: Program, backend: Backend) -> Rewrite:
        """A backend that needs concrete shapes may have hidden the nodes in operators of its own."""
        if backend.traces or rewritten is original:
            return cls(original, rewritten)
        operands = frozenset(value for node in original.nodes for value in node.shape_operands)
        return cls(original, rewritten, True, operands.intersection(original.inputs))


class Lowered(NamedTuple):
    program: Program
    placements: dict[Value, Placement]  # By a node's first output, for the nodes of subgraphs too.
    rewrites: Mapping[Value, Rewrite] = {}  # Likewise, for each node that was made of a run.

    def placement(self, node: Node[Op]) -> Placement:
        return self.placements[node.outputs[0]]

    def shape_inputs(self, node: Node[Op]) -> Sequence[int]:
        """The operator's own, and those of the nodes that its backend may have hidden inside it."""
        rewrite = self.rewrites.get(node.outputs[0])
        if rewrite is None or not rewrite.shape_operands:
            return node.op.shape_inputs
        hidden = (at for at, value in enumerate(node.inputs) if value in rewrite.shape_operands)
        return [*node.op.shape_inputs, *hidden]

    def is_fallback(self, node: Node[Op]) -> bool:
        """Whether a node does real work on the reference backend, although another was preferred."""
        backend, refusals, early = self.placement(node)
        if not backend.info.reference or not refusals or early or node.is_view:
            return False
        is_heavy = any(part.is_heavy for part in (node.op, *node.op.parts()))
        return is_heavy or any(map(_may_be_large, (*node.present_inputs, *node.outputs)))


def _may_be_large(value: Value) -> bool:
    return not value.type.is_concrete or math.prod(value.sizes) >= _MIN_WORK_ELEMENTS
