"""The arenas of running calls. Each call takes a set of its own from a free list."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lanewise._api.host import HOST
from lanewise._api.memory import Allocator, MemoryManager
from lanewise._api.registry import TensorHandleFactoryRegistry
from lanewise._backends import Backend

if TYPE_CHECKING:
    from lanewise._runtime.allocation import KeepsArenas


class Arenas:
    """One block from each manager, given back when this is released or dropped."""

    __slots__ = ("__weakref__", "blocks", "fitted", "release", "sizes")

    def __init__(self, registry: TensorHandleFactoryRegistry, sizes: tuple[int, ...]) -> None:
        acquired = registry.acquire_memory(dict(zip(registry.memory_managers, sizes, strict=True)))
        self.release = weakref.finalize(self, registry.release_memory, acquired)
        self.release.atexit = False  # Another thread may still be running in them.
        self.blocks = list(acquired.values())
        self.sizes = sizes
        self.fitted = sizes  # The last request that they were found large enough for.


class ArenaPool:
    def __init__(self, backends: Sequence[Backend], allocator: Allocator | None = None) -> None:
        self.managers = _managers_of(backends)  # A plan has an arena's size for each. The host's is first.
        self.idle: list[Arenas] = []  # Appending and popping are atomic, so it needs no lock.
        self._has_allocator = allocator is not None
        host, *others = self.managers
        if allocator is not None:
            from lanewise._runtime.allocation import AllocatedArenas  # Few models need it.

            host = AllocatedArenas(allocator)
        self.registry = TensorHandleFactoryRegistry()
        for manager in (host, *others):
            self.registry.register_memory_manager(manager)
        self.note_keeper(self)

    def note_keeper(self, keeper: KeepsArenas) -> None:
        """For anything that keeps arenas of this pool between runs."""
        if self._has_allocator:
            from lanewise._runtime.allocation import KEEPERS

            KEEPERS.add(keeper)

    def take(self, sizes: tuple[int, ...]) -> Arenas:
        """Arenas of at least `sizes`. Append them to `idle` afterwards."""
        try:
            arenas = self.idle.pop()
        except IndexError:
            arenas = None
        if arenas is None:  # Outside the handler, or the IndexError would show in a manager's traceback.
            return Arenas(self.registry, sizes)
        if arenas.fitted is not sizes:
            largest = tuple(map(_grown, arenas.sizes, sizes))
            if largest != arenas.sizes:
                arenas.blocks.clear()
                arenas.release()
                arenas = Arenas(self.registry, largest)
            arenas.fitted = sizes
        return arenas

    def release_arenas(self) -> None:
        """Give back the arenas that no call is using."""
        self.idle.clear()


def _managers_of(backends: Sequence[Backend]) -> list[MemoryManager]:
    managers: list[MemoryManager] = [HOST.manager]
    for backend in backends:
        managers += [factory.manager for factory in backend.factories]
        managers += [it for it in backend.managers if not isinstance(it, Allocator)]
    return list(dict.fromkeys(managers))


def _grown(held_bytes: int, wanted_bytes: int) -> int:
    """By a quarter at least, or a decoder would need a new arena for every token."""
    return held_bytes if wanted_bytes <= held_bytes else max(wanted_bytes, held_bytes + held_bytes // 4)
