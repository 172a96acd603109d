"""Records what the passes do to one model, for `explain`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple, TypeAlias

from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op

Outcome: TypeAlias = Literal["changed", "unchanged", "failed", "ran before saving"]


class Event(NamedTuple):
    """A rule fired or declined. It holds only text, so that no replaced node or weight is kept alive."""

    pass_name: str
    rule: str
    node: str
    op: str
    declined: str | None  # The reason, or None if the rule fired.


class PassLog:
    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome] = {}  # By pass, in running order.
        self.events: list[Event] = []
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
        self.events.append(Event(self.running, rule, *_label(node), declined))

    def drop_stale_declines(self, start: int, program: Program) -> None:
        """Forget the declines, from event `start` on, of nodes that `program` no longer has."""
        recent = self.events[start:]
        if any(event.declined is not None for event in recent):
            left = set(map(_label, program.nodes))
            self.events[start:] = [it for it in recent if it.declined is None or (it.node, it.op) in left]


# A context variable reaches the rules through a backend's hook, and keeps threads that compile at once apart.
_current: ContextVar[PassLog | None] = ContextVar("pass_log", default=None)


def current_log() -> PassLog:
    """The log of the model that is being compiled. Outside `compile`, one that nobody reads."""
    return _current.get() or PassLog()


def _label(node: Node[Op]) -> tuple[str, str]:
    return node.name or node.output.name, node.op.parts()[0].name
