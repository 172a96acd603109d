"""Records what the passes do to one model, for `explain`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, TypeAlias

from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.record import Record

Outcome: TypeAlias = Literal["changed", "unchanged", "failed", "ran before saving"]


class RuleReport(Record):
    """A rule fired or declined. It holds only text, so that no replaced node or weight is kept alive."""

    pass_name: str
    rule: str
    node: str  # The last node of the rule's pattern.
    op: str
    declined: str | None  # The reason, or None if the rule fired.


class PassLog:
    def __init__(self, saved_passes: Iterable[str] = ()) -> None:
        self.outcomes: dict[str, Outcome] = dict.fromkeys(saved_passes, "ran before saving")  # By pass.
        self.rules: list[RuleReport] = []
        self.running = ""  # Such as "backend/neon/epilogues", for a pass that runs inside others.

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Make this the `current_log` of the calling thread."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def note(self, rule: str, node: Node[Op], declined: str | None = None) -> None:
        self.rules.append(RuleReport(self.running, rule, *_label(node), declined and sys.intern(declined)))

    def final_rules(self) -> list[RuleReport]:
        """Where a later pass has tried a rule on a node again, the earlier decline is left out."""
        last = {(it.rule, it.node): it.pass_name for it in self.rules}
        return [it for it in self.rules if it.declined is None or last[it.rule, it.node] == it.pass_name]

    def drop_stale_declines(self, start: int, program: Program) -> None:
        """Forget the declines, from position `start` on, of nodes that `program` no longer has."""
        recent = self.rules[start:]
        if any(it.declined is not None for it in recent):
            left = set(map(_label, program.nodes))
            self.rules[start:] = [it for it in recent if it.declined is None or (it.node, it.op) in left]


# A context variable reaches the rules through a backend's hook, and keeps threads that compile at once apart.
_current: ContextVar[PassLog | None] = ContextVar("pass_log", default=None)


def current_log() -> PassLog:
    """The log of the model that is being compiled. Outside `compile`, one that nobody reads."""
    return _current.get() or PassLog()


def _label(node: Node[Op]) -> tuple[str, str]:
    return node.name or node.output.name, node.op.parts()[0].name
