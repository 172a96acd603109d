"""A model's plans, of which only so many are kept."""

from __future__ import annotations

from collections.abc import Hashable

from lanewise._planning.plan import Plan

_MAX_PLANS = 128
_MAX_BYTES = 48 << 20
_STEP_BYTES = 4 << 10  # About what a step's Python objects weigh.
_MIN_PLANS = 32  # However large, so that the stages of one run do not evict each other.


class PlanCache(dict[Hashable, Plan]):
    """Looking a plan up is the dict's own `get`. The caller then sets `was_used`."""

    def add(self, key: Hashable, plan: Plan) -> None:
        """Evicts the oldest plans, but gives one that was used since the last look a second chance."""
        size_bytes = sum(map(_weight, self.values())) + _weight(plan)
        while len(self) >= _MAX_PLANS or (size_bytes > _MAX_BYTES and len(self) >= _MIN_PLANS):
            oldest = next(iter(self))
            evicted = self.pop(oldest)
            if evicted.was_used:
                evicted.was_used = False
                self[oldest] = evicted
            else:
                size_bytes -= _weight(evicted)
        self[key] = plan


def _weight(plan: Plan) -> int:
    return len(plan.steps) * _STEP_BYTES + sum(form.size_bytes for form in plan.forms)
