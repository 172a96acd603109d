"""What `explain` reports of a model's plans."""

from __future__ import annotations

from collections import deque

from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._lowering.lowered import Lowered
from lanewise._planning.plan import Handover, KernelStep, Late, Plan
from lanewise._planning.stages import Stage

_MAX_HANDOVERS = 256


class PlanNotes:
    def __init__(self, lowered: Lowered) -> None:
        self._lowered = lowered
        self.kernel_names: dict[Node[Op], str] = {}  # For each lowered node, in the latest plan.
        self._handed_over: dict[Node[Op], Handover] = {}  # Likewise.
        self.handovers: deque[Handover] = deque(maxlen=_MAX_HANDOVERS)  # Of the latest plans that had any.

    def add(self, stage: Stage, plan: Plan) -> None:
        works = [step.work for step in (*plan.steps, *plan.late) if isinstance(step, KernelStep | Late)]
        for work in filter(None, reversed(works)):
            node = stage.model_node(work.origin)
            self.kernel_names[node] = work.kernel.name
            if node in self._handed_over and work.backend is self._lowered.placement(node).backend:
                del self._handed_over[node]
        moved: dict[Node[Op], Handover] = {}
        for handover in plan.handovers:
            last = handover.nodes[-1]  # It is the origin of all that runs instead.
            nodes = moved[last].nodes if last in moved else handover.nodes  # They may move again.
            moved.update(dict.fromkeys(nodes, handover._replace(nodes=nodes)))
            self.kernel_names.update(dict.fromkeys(nodes, self.kernel_names.get(last, "")))
        self._handed_over.update(moved)
        self.handovers.extend(plan.handovers)

    def latest_lowering(self) -> Lowered:
        """The model's, with each node on the backend that its latest plan gave it."""
        moved = {node.output: it.placement for node, it in self._handed_over.copy().items()}
        return self._lowered._replace(placements=self._lowered.placements | moved)
