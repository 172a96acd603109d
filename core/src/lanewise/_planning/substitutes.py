"""Nodes that one plan runs in place of others: a node's parts, or what its backend handed over."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._lowering.lowered import Lowered, Placement, Rewrite
from lanewise._planning.cutting import Cut
from lanewise._planning.stages import Placed, Stage


class Substitute(NamedTuple):
    nodes: Sequence[Placed]
    results: Mapping[Value, Value]  # For each value that is no longer made, the one that stands for it.


class Source(NamedTuple):
    """The lowered node behind a concrete one."""

    node: Node[Op]
    lowered: Lowered

    @property
    def placement(self) -> Placement | None:
        """None for a node that planning made up, such as a cast."""
        return self.lowered.placements.get(self.node.output)

    @property
    def rewrite(self) -> Rewrite | None:
        return self.lowered.rewrites.get(self.node.output)


class Substitutes(dict[Node[Op], Substitute]):
    """By concrete node. A node of a substitute may have a substitute in turn."""

    def __init__(self, stage: Stage, cut: Cut, model: Lowered) -> None:
        self._stage, self._cut, self._model = stage, cut, model
        self._behind: dict[Node[Op], tuple[Source, Cut]] = {}  # For the nodes of the substitutes.

    def add_parts(self, whole: Placed, parts: Substitute) -> None:
        self[whole.node] = parts
        self._behind.update((it.node, (self.source(whole), self.cut_of(whole))) for it in parts.nodes)

    def add_cut(self, refused: Placed, cut: Cut, lowered: Lowered, replaced: Sequence[Value]) -> None:
        """Let a `cut` of another `lowered` program make the `replaced` values."""
        adopted = cut._replace(nodes=[it._replace(origin=refused.origin) for it in cut.nodes])
        self[refused.node] = Substitute(adopted.nodes, dict(zip(replaced, cut.outputs, strict=True)))
        self._behind.update((it.node, (Source(it.origin, lowered), adopted)) for it in cut.nodes)

    def source(self, placed: Placed) -> Source:
        if placed.node in self._behind:
            return self._behind[placed.node][0]
        in_model = Source(self._stage.model_node(placed.origin), self._model)
        if in_model.placement and in_model.placement.backend is placed.backend:
            return in_model
        return Source(placed.origin, self._stage.lowered)

    def cut_of(self, placed: Placed) -> Cut:
        """The concrete nodes among which `placed` stands."""
        return self._behind[placed.node][1] if placed.node in self._behind else self._cut
