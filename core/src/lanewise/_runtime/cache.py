"""A model's plans, of which only so many are kept."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable

from lanewise._planning.plan import Plan

_MAX_BYTES = 48 << 20
_STEP_BYTES = 4 << 10  # Roughly the memory that one step of a plan holds.
_MIN_PLANS = 32  # However large, so that the stages of one run do not evict each other.
_MAX_REPLAYED = 16


class PlanCache(dict[Hashable, Plan]):
    """Looking a plan up is the dict's own `get`."""

    def __init__(self) -> None:
        self._planned: list[tuple[Hashable, int]] = []  # Each key, with the bytes of its plan.
        self._planned_bytes = 0
        self._replayed: deque[Hashable] = deque()

    def add_planned(self, key: Hashable, plan: Plan, steps: int) -> None:
        """Evicts at random. Dropping the oldest would miss on every turn of a cycle that is too long."""
        size_bytes = (steps + 1) * _STEP_BYTES + sum(form.size_bytes for form in plan.holdings.forms)
        self._planned_bytes += size_bytes
        while self._planned_bytes > _MAX_BYTES and len(self._planned) >= _MIN_PLANS:
            evicted, freed_bytes = self._planned.pop(hash(key) % len(self._planned))
            self._planned_bytes -= freed_bytes
            self.pop(evicted, None)
        self._planned.append((key, size_bytes))
        self[key] = plan

    def add_replayed(self, key: Hashable, plan: Plan) -> None:
        """A template makes it again in microseconds, so only the latest stay. This needs no lock."""
        self[key] = plan
        self._replayed.append(key)
        if len(self._replayed) > _MAX_REPLAYED:
            self.pop(self._replayed.popleft(), None)
