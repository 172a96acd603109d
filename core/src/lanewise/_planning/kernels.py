"""Makes and prepares the kernels of one plan, until each node is with a backend that takes its shapes."""

from __future__ import annotations

from lanewise._errors import BackendError, UnsupportedError
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.tape import Tape
from lanewise._ir.value import Value
from lanewise._planning.cutting import Cut
from lanewise._planning.islands import late_island
from lanewise._planning.plan import Handover, Late
from lanewise._planning.resources import Resources
from lanewise._planning.stages import Placed, Stage, opened_node
from lanewise._planning.substitutes import Substitutes
from lanewise._planning.weights import KernelWeights, PlanWeights
from lanewise._planning.work import Configurer, Work


class PlanKernels:
    """After a handover, `configure` and `prepare` are called again. They then do only what is new."""

    def __init__(self, stage: Stage, cut: Cut, resources: Resources, tape: Tape | None) -> None:
        self._stage, self._cut, self._resources, self._tape = stage, cut, resources, tape
        self._substitutes = Substitutes(stage, cut, resources.lowered)
        self._configurer = Configurer(
            resources.backends, resources.reference, resources.folder, tape, self._substitutes
        )
        self._late = [
            (placed if tape is None else placed._replace(node=opened_node(placed.node)), positions)
            for placed, positions in cut.late
        ]
        self._late_stages: dict[Node[Op], Stage] = {}  # To run in place of late nodes that were refused.
        self._prepared: set[Node[Op]] = set()
        self.handovers: list[Handover] = []

    def configure(self) -> tuple[list[Work], list[Late], dict[Value, Value]]:
        """The work, the late nodes, and for each view the value whose bytes it is."""
        configurer, outputs = self._configurer, self._cut.outputs
        configurer.start()
        works = [*configurer.configure(self._cut.nodes, outputs), *configurer.casts(outputs)]
        return works, [self._configure_late(*late) for late in self._late], configurer.roots

    def _configure_late(self, placed: Placed, positions: list[int | None]) -> Late:
        node, backend, _ = placed
        if node.op.bodies():  # Core runs Loop and Scan itself.
            return Late(placed, None, positions)
        if node in self._late_stages:
            return Late(placed, None, positions, self._late_stages[node])
        if self._tape is None or backend.info.reference or (backend.traces and node.op.sized_by_data):
            try:
                if work := self._configurer.work_for(placed):
                    return Late(placed, work, positions)
            except UnsupportedError as refusal:
                self._configurer.refusals.append((placed, str(refusal)))
                return Late(placed, None, positions)
            if self._tape is None:
                raise BackendError(f"backend {backend.id!r} made no kernel for {node}")
        return Late(placed, None, positions, late_island(placed, self._stage.lowered))

    def prepare(self, work: Work, weights: PlanWeights) -> None:
        if work.node in self._prepared:
            return
        self._prepared.add(work.node)
        if self._tape is not None:
            self._tape.subject = work.origin
        if work.lease:
            work.lease.weights = weights
        placed = work.placed
        source = None if work.backend.traces else self._substitutes.source(placed)
        try:
            work.kernel.prepare(KernelWeights(weights, placed, source))
        except UnsupportedError as refusal:
            self._configurer.refusals.append((placed, str(refusal)))
        except Exception as error:
            raise work.backend.blame(error, f"preparing {work.node}") from error

    def hand_over(self) -> bool:
        """Deal with the refusals since `configure`. False if there were none."""
        if not self._configurer.refusals:
            return False
        from lanewise._planning.handover import Dispatcher  # Few models need it.

        dispatcher = Dispatcher(self._stage, self._substitutes, self._resources)
        late = {placed.node for placed, _ in self._late}
        for placed, reason in self._configurer.refusals:
            node = placed.node
            if node in late and self._tape is not None:  # Its sizes were open. Ask again for each shape.
                self._late_stages[node] = late_island(placed, self._stage.lowered)
            elif node in late:
                handover, self._late_stages[node] = dispatcher.hand_over_late(placed, reason)
                self.handovers.append(handover)
            elif node not in self._substitutes:  # It may have gone with the rest of its run.
                self.handovers.append(dispatcher.hand_over(placed, reason, self._tape))
        return True
