"""Hands the nodes that a backend has refused at one set of shapes to the backends after it."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise._errors import UnsupportedError
from lanewise._ir.size import traced_value
from lanewise._ir.tape import Tape
from lanewise._ir.types import format_shape
from lanewise._ir.value import Value
from lanewise._lowering.lower import lower
from lanewise._lowering.lowered import Lowered, Placement
from lanewise._planning.cutting import cut
from lanewise._planning.originals import Originals, originals_of
from lanewise._planning.plan import Handover
from lanewise._planning.resources import Resources
from lanewise._planning.stages import Arguments, Placed, Stage
from lanewise._planning.substitutes import Substitute, Substitutes


class Dispatcher:
    """Lowers refused nodes again, for one plan. Each goes only down the list of backends, so this ends."""

    def __init__(self, stage: Stage, substitutes: Substitutes, resources: Resources) -> None:
        self._stage, self._substitutes = stage, substitutes
        self._backends, self._reference = resources.backends, resources.reference
        self._folder = resources.folder

    def hand_over(self, refused: Placed, reason: str, tape: Tape | None) -> Handover:
        """Give `refused` a substitute."""
        originals, lowered = self._lowered_again(refused, reason)
        arguments = Arguments(originals.inputs, {}, {}, tape)
        taken = cut(Stage(lowered.program, lowered), arguments, self._folder, self._backends)
        if taken.rest is not None:
            raise _stranded(refused, {refused.backend.id: reason}, "Its parts are sized by data.")
        for placed in originals.replaced[:-1]:
            self._substitutes[placed.node] = Substitute((), {})
        self._substitutes.add_cut(originals.replaced[-1], taken, lowered, originals.outputs)
        return self._record(refused, reason, originals, lowered)

    def hand_over_late(self, refused: Placed, reason: str) -> tuple[Handover, Stage]:
        """For a node that is sized by data, a stage to run instead."""
        originals, lowered = self._lowered_again(refused, reason)
        origins = dict.fromkeys(lowered.program.nodes, self._stage.model_node(refused.origin))
        stage = Stage(lowered.program, lowered, origins=origins)
        return self._record(refused, reason, originals, lowered), stage

    def _lowered_again(self, refused: Placed, reason: str) -> tuple[Originals, Lowered]:
        backend, placement = refused.backend, self._substitutes.source(refused).placement
        refusals = {**(placement.refusals if placement else {}), backend.id: reason}
        later = self._backends[self._backends.index(backend) + 1 :] if backend in self._backends else []
        if not later or placement is None:
            raise _stranded(refused, refusals, self._advice())
        originals = originals_of(refused, self._substitutes)
        if originals is None:
            raise _stranded(
                refused, refusals, "Other backends could take it if its operator had an `expand`."
            )
        program = self._folder.specialize(originals.program, [it.type for it in originals.program.inputs])
        return originals, lower(program, later, self._reference, self._folder, refusals=refusals)

    def _advice(self) -> str:
        if self._reference is None or self._reference in self._backends:
            return "No backend is left to hand it to."
        ids = [backend.id for backend in (*self._backends, self._reference)]
        return f"No backend is left to hand it to. The reference backend is slow: pass backends={ids}."

    def _record(self, refused: Placed, reason: str, originals: Originals, lowered: Lowered) -> Handover:
        working = [it for it in lowered.program.nodes if not (it.is_view or lowered.placement(it).early)]
        placements = [lowered.placement(it) for it in sorted(working, key=lambda it: not it.op.is_heavy)]
        return Handover(
            nodes=tuple(self._stage.model_node(it.origin) for it in originals.replaced),
            backend=refused.backend.id,
            shapes=", ".join(map(_shape, originals.inputs)),
            reason=reason,
            takers=tuple(dict.fromkeys(it.backend.id for it in placements)),
            placement=placements[0] if placements else Placement(refused.backend),
        )


def _shape(value: Value) -> str:
    """Without pinning a traced size."""
    return format_shape(tuple(map(traced_value, value.sizes)))


def _stranded(refused: Placed, refusals: Mapping[str, str], advice: str) -> UnsupportedError:
    reasons = (f"  {backend}: {reason}" for backend, reason in refusals.items())
    return UnsupportedError("\n".join([f"no selected backend can run {refused.node}", *reasons, advice]))
