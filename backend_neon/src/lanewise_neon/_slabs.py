"""Memory for packed weights."""

from __future__ import annotations

import contextlib
import mmap

import numpy as np

from lanewise.plugin import Array, aligned_empty

_HUGE_PAGE_BYTES = 2 << 20
_SLAB_BYTES = 64 << 20  # Only the pages that are written become resident.
_SMALL_MODEL_BYTES = 512 << 10  # Below this, a huge page would be mostly waste.


class Slabs:
    """Lays a model's weights end to end on huge pages, in the order of their use.

    That takes fewer page faults to load and fewer TLB misses to run, and a kernel that prefetches past its
    own weights gets the next layer's. A slab is freed with the last array in it. Core plans one set of
    shapes at a time, so this needs no lock.
    """

    def __init__(self) -> None:
        self._given_bytes = 0
        self._free: Array = np.empty(0, np.uint8)

    def take(self, size_bytes: int) -> Array:
        """Uninitialised bytes, aligned to 64."""
        self._given_bytes += size_bytes
        if self._given_bytes < _SMALL_MODEL_BYTES:
            return aligned_empty(size_bytes, np.uint8)
        if size_bytes > self._free.size:
            self._free = _huge_pages(max(size_bytes, _SLAB_BYTES))
        taken, self._free = self._free[:size_bytes], self._free[size_bytes + -size_bytes % 64 :]
        return taken


def _huge_pages(size_bytes: int) -> Array:
    memory = mmap.mmap(-1, size_bytes + _HUGE_PAGE_BYTES, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):  # Only some builds of Linux have them.
        memory.madvise(mmap.MADV_HUGEPAGE)
    array = np.frombuffer(memory, np.uint8)
    return array[-array.ctypes.data % _HUGE_PAGE_BYTES :]
