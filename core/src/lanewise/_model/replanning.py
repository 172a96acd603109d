"""Says why a model keeps planning in Python, where a template should have served new shapes."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise._ir.graph import Node
from lanewise._planning.stages import Stage

_MIN_PLANS = 8  # Bands, and sizes of 0 and 1, account for a few.
_MIN_SHARE = 0.25  # Of the new shapes.


def reasons_for_replanning(stages: Iterable[Stage]) -> list[str]:
    reasons = set()
    for stage in stages:
        planned, shapes = stage.history.planned, stage.history.planned + stage.history.replayed
        if stage.program.nodes and planned >= max(_MIN_PLANS, _MIN_SHARE * shapes):
            reasons.add(f"{planned} times for {shapes} new shapes, because {cause_of_replanning(stage)}")
    return sorted(reasons)


def cause_of_replanning(stage: Stage) -> str:
    if not stage.traces:
        node = stage.program.nodes[0]
        backend = stage.lowered.placement(node).backend
        return f"backend {backend.id!r} needs concrete shapes, as for {_label(node)}"
    # The template whose replay gets furthest before it fails is the nearest miss.
    failures = [template.failed_guard(stage.history.last_miss) for template in stage.history.templates]
    causes = [(reached, cause) for reached, cause in failures if cause]
    if not causes:
        names = ", ".join(repr(stage.program.inputs[at].name) for at in stage.keyed)
        return f"shapes depend on the contents of {names}" if names else "the ranks of its inputs change"
    _, (subject, module, line) = max(causes, key=lambda pair: pair[0])
    return f"the plan for {_label(subject)} holds for few sizes ({module}, line {line})"


def _label(subject: object) -> str:
    if isinstance(subject, Node):
        return f"{subject.name or subject.output.name!r} ({subject.op.parts()[0].name})"
    return str(subject or "its memory")
