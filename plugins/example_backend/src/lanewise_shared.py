"""An allocator that puts a model's arenas in shared memory, where another process can read its tensors."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.shared_memory import SharedMemory

from lanewise.plugin import Allocator, hookimpl

LANEWISE_API = 1


class SharedAllocator(Allocator):
    id = "shared"

    def __init__(self) -> None:
        self.segments: dict[int, SharedMemory] = {}  # By the identity of their blocks.

    def acquire(self, size_bytes: int) -> memoryview:
        segment = SharedMemory(create=True, size=size_bytes)
        block = segment.buf
        assert block is not None
        self.segments[id(block)] = segment
        try:
            reserve_pages(segment)
        except OSError:
            self.release(block)
            raise
        return block

    def release(self, block: memoryview) -> None:
        segment = self.segments.pop(id(block))
        with suppress(FileNotFoundError):  # Before Python 3.13, a reader may unlink it as it exits.
            segment.unlink()
        segment.close()


def reserve_pages(segment: SharedMemory) -> None:
    """Linux finds a page when it is first written, and kills the process if /dev/shm is full by then."""
    if sys.platform == "linux":
        with open(f"/dev/shm/{segment.name}", "r+b") as file:
            os.posix_fallocate(file.fileno(), 0, segment.size)


ALLOCATOR = SharedAllocator()


@hookimpl
def lanewise_memory_managers() -> Sequence[Allocator]:
    return [ALLOCATOR]
