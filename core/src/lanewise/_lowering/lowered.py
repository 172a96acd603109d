"""A program whose nodes each have a backend."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from lanewise._backends import Backend
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.value import Value


class Placement(NamedTuple):
    backend: Backend
    refusals: Mapping[str, str] = {}  # The reason of each backend that was preferred to this one.
    early: bool = False  # Follows from shapes, so the reference computes it when a plan is made.


class Lowered(NamedTuple):
    program: Program
    placements: dict[Value, Placement]  # By a node's first output, for the nodes of subgraphs too.

    def placement(self, node: Node[Op]) -> Placement:
        return self.placements[node.outputs[0]]
