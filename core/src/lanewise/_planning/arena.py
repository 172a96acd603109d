"""Turns lifetimes into offsets within one arena."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import NamedTuple

from lanewise._ir.size import max_size, tape_of, traced_value


class Lifetime(NamedTuple):
    first: int  # Steps, both inclusive.
    last: int
    size_bytes: int


def assign_offsets(lifetimes: Sequence[Lifetime], alignment_bytes: int) -> tuple[list[int], int]:
    """Offsets at which no two live tensors overlap, and the arena's size.

    Walks the steps in order and puts each tensor in the smallest gap that holds it, which takes near-linear
    time and tends to reuse memory that is still in cache.
    """
    sizes = _aligned_sizes(lifetimes, alignment_bytes)
    if tape_of(sizes):
        return _stacked(lifetimes, sizes, alignment_bytes)
    events = [(it.first, False, -sizes[index], index) for index, it in enumerate(lifetimes) if sizes[index]]
    events += [(lifetimes[index].last, True, 0, index) for *_, index in events]
    offsets, gaps = [0] * len(lifetimes), _Gaps()
    for _, ends, _, index in sorted(events):
        if ends:
            gaps.give(offsets[index], offsets[index] + sizes[index])
        else:
            offsets[index] = gaps.take(sizes[index])
    return offsets, gaps.top


def assign_offsets_in_segments(
    lifetimes: Sequence[Lifetime], alignment_bytes: int, segment_bytes: int
) -> tuple[list[int], int]:
    """Like `assign_offsets`, where no tensor may cross a multiple of `segment_bytes`."""
    return _stacked(lifetimes, _aligned_sizes(lifetimes, alignment_bytes), alignment_bytes, segment_bytes)


def _aligned_sizes(lifetimes: Sequence[Lifetime], alignment_bytes: int) -> list[int]:
    return [-(-lifetime.size_bytes // alignment_bytes) * alignment_bytes for lifetime in lifetimes]


def _stacked(
    lifetimes: Sequence[Lifetime], sizes: Sequence[int], alignment_bytes: int, segment_bytes: int = 0
) -> tuple[list[int], int]:
    """Offsets for traced sizes. The tensors keep the order that suits the shapes at hand, with no guard.

    Each starts at the greatest end of those below it that are alive with it, which is right for any sizes.
    """
    at_hand = [
        it._replace(size_bytes=max(traced_value(size), 1)) for it, size in zip(lifetimes, sizes, strict=True)
    ]
    order, _ = assign_offsets(at_hand, alignment_bytes)
    # For each step, `ends` has the end of the highest tensor so far that is alive in it.
    offsets, ends = [0] * len(lifetimes), [0] * (1 + max(it.last for it in lifetimes))
    for index in sorted(range(len(lifetimes)), key=order.__getitem__):
        first, last, _ = lifetimes[index]
        offsets[index] = _greatest(ends[first : last + 1])
        if segment_bytes:  # Move up to the segment that the tensor would end in, unless it starts there.
            last_segment = (offsets[index] + sizes[index] - 1) // segment_bytes
            offsets[index] = max_size(offsets[index], last_segment * segment_bytes)
        ends[first : last + 1] = [offsets[index] + sizes[index]] * (last + 1 - first)
    return offsets, _greatest(ends)


def _greatest(sizes: Sequence[int]) -> int:
    return max_size(*{id(size): size for size in sizes}.values())  # Hashing a size would pin it.


class _Gaps:
    def __init__(self) -> None:
        self.top = 0
        self._by_size: list[tuple[int, int]] = []  # Sorted (size, start).
        self._ends: dict[int, int] = {}  # By start.
        self._starts: dict[int, int] = {}  # By end.

    def take(self, size: int) -> int:
        at = bisect.bisect_left(self._by_size, (size, 0))
        # With no gap large enough, the arena grows, from the start of a gap at its end if there is one.
        start = self._by_size[at][1] if at < len(self._by_size) else self._starts.get(self.top, self.top)
        if start in self._ends and (end := self._remove(start)) > start + size:
            self.give(start + size, end)
        self.top = max(self.top, start + size)
        return start

    def give(self, start: int, end: int) -> None:
        if end in self._ends:
            end = self._remove(end)
        if start in self._starts:
            start = self._starts[start]
            self._remove(start)
        self._ends[start], self._starts[end] = end, start
        bisect.insort(self._by_size, (end - start, start))

    def _remove(self, start: int) -> int:
        end = self._ends.pop(start)
        del self._starts[end]
        del self._by_size[bisect.bisect_left(self._by_size, (end - start, start))]
        return end
