"""Takes the host's arenas from a plugin's allocator, and checks each block before a kernel writes to it."""

from __future__ import annotations

import atexit
import os
import weakref
from contextlib import suppress
from typing import Protocol

import numpy as np

from lanewise._api.host import CACHE_LINE_BYTES
from lanewise._api.memory import Allocator, Block, MemoryManager
from lanewise._errors import BackendError
from lanewise._ir.types import Array
from lanewise._system import after_fork


class AllocatedArenas(MemoryManager):
    """Stands in for the host's manager."""

    def __init__(self, allocator: Allocator) -> None:
        self._allocator = allocator

    def acquire(self, size_bytes: int) -> Array:
        allocator = self._allocator
        subject = f"allocator {allocator.id or type(allocator).__name__!r}"
        try:
            block = allocator.acquire(size_bytes)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BackendError(f"{subject} failed to give {size_bytes:,} bytes: {cause}") from error
        if flaw := _flaw(block, size_bytes):
            if block is not None:
                with suppress(Exception):  # The flaw is what the user needs to hear of.
                    allocator.release(block)
            raise BackendError(f"{subject} gave a block that {flaw}")
        start = _address(block)
        if any(start < end and begin < start + size_bytes for begin, end in _IN_USE.copy().items()):
            raise BackendError(f"{subject} gave a block that is still in use")
        return np.asarray(_ArenaOwner(allocator, block, start, size_bytes))

    def release(self, block: Block) -> None:
        """The allocator gets its block back with the array's last reference."""


class _ArenaOwner:
    """The owner of an arena's array. A view of that, as in a traceback, must not outlive the memory.

    The array points to the block by address. Through a buffer, it would keep an `mmap` from being closed.
    """

    def __init__(self, allocator: Allocator, block: Block, start: int, size_bytes: int) -> None:
        self._allocator, self._block, self._start, self._process = allocator, block, start, os.getpid()
        self.__array_interface__ = {
            "version": 3,
            "data": (start, False),
            "shape": (size_bytes,),
            "typestr": "|u1",
        }
        _IN_USE[start] = start + size_bytes

    def __del__(self) -> None:
        _IN_USE.pop(self._start, None)
        if os.getpid() == self._process:  # In a forked child, the block is still the parent's.
            self._allocator.release(self._block)


_IN_USE: dict[int, int] = {}  # The end of each block that an arena has, by its start.


def _flaw(block: Block, size_bytes: int) -> str | None:
    try:
        view = memoryview(block)
    except (TypeError, ValueError):
        return f"is no buffer, such as an mmap or an array, but a {type(block).__name__}"
    with view:
        if view.readonly:
            return "is read-only"
        if not view.c_contiguous:
            return "is not contiguous"
        if view.nbytes < size_bytes:
            return f"is too small: it has {view.nbytes:,} bytes, and {size_bytes:,} were asked for"
    if _address(block) % CACHE_LINE_BYTES:
        return f"is not aligned to {CACHE_LINE_BYTES} bytes"
    return None


def _address(block: Block) -> int:
    return np.frombuffer(block, np.uint8).ctypes.data


class KeepsArenas(Protocol):
    def release_arenas(self) -> None: ...


KEEPERS: weakref.WeakSet[KeepsArenas] = weakref.WeakSet()
"""All that keep an allocator's blocks between runs. Such memory may outlive the process, or be shared with
a forked child, whose runs would then write over the parent's. So they let go at exit, and in the child."""


def _release_kept_arenas() -> None:
    for keeper in list(KEEPERS):
        keeper.release_arenas()


atexit.register(_release_kept_arenas)
after_fork(_release_kept_arenas)
