"""The arenas of running calls. Each call takes a set of its own from a free list."""

from __future__ import annotations

import weakref
from collections.abc import Sequence

from lanewise._api.host import HOST
from lanewise._api.registry import TensorHandleFactoryRegistry
from lanewise._backends import Backend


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
    def __init__(self, backends: Sequence[Backend]) -> None:
        self.registry = TensorHandleFactoryRegistry()
        self.registry.register_factory(HOST)
        for backend in backends:
            for factory in backend.factories:
                self.registry.register_factory(factory)
                self.registry.register_memory_manager(factory.manager)
            for manager in backend.managers:
                self.registry.register_memory_manager(manager)
        self.idle: list[Arenas] = []  # Appending and popping are atomic, so it needs no lock.

    def take(self, sizes: tuple[int, ...]) -> Arenas:
        """Arenas of at least `sizes`. Append them to `idle` afterwards."""
        try:
            arenas = self.idle.pop()
        except IndexError:
            return Arenas(self.registry, sizes)
        if arenas.fitted is not sizes:
            largest = tuple(map(_grown, arenas.sizes, sizes))
            if largest != arenas.sizes:
                arenas.blocks.clear()
                arenas.release()
                arenas = Arenas(self.registry, largest)
            arenas.fitted = sizes
        return arenas

    def release(self) -> None:
        """Give back the arenas that no call is using."""
        self.idle.clear()


def _grown(held_bytes: int, wanted_bytes: int) -> int:
    """By a quarter at least, or a decoder would need a new arena for every token."""
    return held_bytes if wanted_bytes <= held_bytes else max(wanted_bytes, held_bytes + held_bytes // 4)
