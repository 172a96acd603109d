"""The factories and memory managers of one model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NoReturn, SupportsIndex

from lanewise._api.memory import Block, MemoryManager, TensorHandleFactory


class TensorHandleFactoryRegistry:
    """Finds factories by id, and acquires and releases one arena from each manager."""

    def __init__(self) -> None:
        self._factories: dict[str, TensorHandleFactory] = {}
        self._managers: dict[MemoryManager, None] = {}

    def register_factory(self, factory: TensorHandleFactory) -> None:
        """Add `factory` and its manager, unless its id is taken: the first one stays."""
        if self._factories.setdefault(factory.id, factory) is factory:
            self.register_memory_manager(factory.manager)

    def register_memory_manager(self, manager: MemoryManager) -> None:
        """Add `manager`, unless it is there already."""
        self._managers[manager] = None

    @property
    def memory_managers(self) -> list[MemoryManager]:
        """In registration order."""
        return list(self._managers)

    def get_factory(self, id: str) -> TensorHandleFactory | None:
        """The factory that was registered with this id, if any."""
        return self._factories.get(id)

    def acquire_memory(self, sizes_bytes: Mapping[MemoryManager, int]) -> dict[MemoryManager, Block]:
        """An arena from every manager, in registration order. If one fails, the others get theirs back."""
        arenas: dict[MemoryManager, Block] = {}
        try:
            for manager in self._managers:
                arenas[manager] = manager.acquire(max(sizes_bytes.get(manager, 0), 1))
        except BaseException:
            self.release_memory(arenas)
            raise
        return arenas

    def release_memory(self, arenas: dict[MemoryManager, Block]) -> None:
        """Give each arena back to its manager, and empty `arenas`."""
        for manager in list(arenas):
            manager.release(arenas.pop(manager))

    def __reduce_ex__(self, protocol: SupportsIndex) -> NoReturn:
        raise TypeError("a TensorHandleFactoryRegistry stands for device memory, and cannot be copied")
