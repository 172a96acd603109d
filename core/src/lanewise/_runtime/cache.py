"""A model's plans, of which only so many are kept."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable

from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._planning.plan import Plan

_MAX_BYTES = 48 << 20
_STEP_BYTES = 4 << 10  # Roughly the memory that one step of a plan holds.
_MIN_PLANS = 32  # However large, so that the stages of one run do not evict each other.
_MAX_REPLAYED = 16

# Plans that hold blobs, or kernels with something to release, are costly both to make and to keep. So each
# stage has a quota of its own for them, which no other stage can use up.
_MAX_COMPILED_PLANS = 128
_MAX_BLOB_BYTES = 512 << 20
_MIN_COMPILED_PLANS = 4


class PlanCache(dict[Hashable, Plan]):
    """Looking a plan up is the dict's own `get`."""

    def __init__(self) -> None:
        self._planned = _Quota()
        self._compiled: dict[Node[Op], _Quota] = {}  # By the first node of the stage.
        self._replayed: deque[Hashable] = deque()

    def add_planned(self, key: Hashable, plan: Plan, steps: int) -> None:
        holdings = plan.holdings
        size_bytes = (steps + 1) * _STEP_BYTES + sum(form.size_bytes for form in holdings.forms)
        if holdings.first_node is None or not (holdings.answers or holdings.leases):
            quota = self._planned
            while quota.size_bytes + size_bytes > _MAX_BYTES and len(quota) >= _MIN_PLANS:
                self.pop(quota.evict(key), None)
        else:
            quota = self._compiled.setdefault(holdings.first_node, _Quota())
            size_bytes += holdings.new_blob_bytes
            while len(quota) >= _MAX_COMPILED_PLANS or (
                quota.size_bytes + size_bytes > _MAX_BLOB_BYTES and len(quota) >= _MIN_COMPILED_PLANS
            ):
                self.pop(quota.evict(key), None)
        quota.add(key, size_bytes)
        self[key] = plan

    def add_replayed(self, key: Hashable, plan: Plan) -> None:
        """A template makes it again in microseconds, so only the latest stay. This needs no lock."""
        self[key] = plan
        self._replayed.append(key)
        if len(self._replayed) > _MAX_REPLAYED:
            self.pop(self._replayed.popleft(), None)


class _Quota:
    """The keys of some plans that count towards one limit."""

    def __init__(self) -> None:
        self._entries: list[tuple[Hashable, int]] = []  # Each key, with the bytes of its plan.
        self.size_bytes = 0

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, key: Hashable, size_bytes: int) -> None:
        self._entries.append((key, size_bytes))
        self.size_bytes += size_bytes

    def evict(self, newcomer: Hashable) -> Hashable:
        """Picks at random. Dropping the oldest would miss on every turn of a cycle that is too long."""
        key, size_bytes = self._entries.pop(hash(newcomer) % len(self._entries))
        self.size_bytes -= size_bytes
        return key
