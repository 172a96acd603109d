"""Puts back the state that a run had begun to overwrite in place when it was stopped."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from lanewise._api.stop import CURRENT_STOP
from lanewise._ir.types import Array

_COPIED_BYTES_PER_SECOND = 50e6  # Of a run. Memory copies a hundred times as much, so this costs 1%.
_LONGEST_SECONDS = 0.25  # A longer run earns no larger copy, which would show in the memory used.


class Backup:
    """Copies such state aside for a run under a `Stop`, and for Ctrl-C wherever that is cheap.

    The run before tells whether it is. Copying a large cache for each quick token would undo the gain of
    writing it in place.
    """

    def __init__(self) -> None:
        self.was_made = False  # For the latest run.
        self._seconds = _LONGEST_SECONDS

    def run(self, overwritten: Sequence[Array], execute: Callable[[], list[Array]]) -> list[Array]:
        is_cheap = sum([it.nbytes for it in overwritten]) <= self._seconds * _COPIED_BYTES_PER_SECOND
        self.was_made = is_cheap or CURRENT_STOP.get() is not None
        saved = [(array, array.copy()) for array in overwritten] if self.was_made else []
        start = time.perf_counter()
        try:
            results = execute()
        except BaseException:
            for array, copy in saved:
                array[...] = copy
            raise
        self._seconds = min(time.perf_counter() - start, _LONGEST_SECONDS)
        return results
