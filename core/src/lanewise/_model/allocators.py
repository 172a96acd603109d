"""Finds the allocator that `memory=` names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise import _backends, _discovery
from lanewise._api import answers
from lanewise._api.memory import Allocator, MemoryManager
from lanewise._backends import Backend
from lanewise._errors import BackendError
from lanewise._model.options import Options

_HOOK = "lanewise_memory_managers"


def find_allocator(options: Options, chosen: Sequence[Backend]) -> Allocator | None:
    wanted = options.memory
    if not isinstance(wanted, str):
        return wanted
    failures = [f"{it.name}: {it.failure}" for it in _discovery.plugins() if it.failure]
    installed = []
    for manager in _managers(options, chosen, failures):
        if isinstance(manager, Allocator) and manager.id:
            if str(manager.id).lower() == wanted.lower():
                return manager
            installed.append(str(manager.id))
    unavailable = f". These plugins are not available: {'; '.join(failures)}" if failures else ""
    raise BackendError(
        f"unknown allocator {wanted!r}; installed: {', '.join(installed) or 'none'}{unavailable}"
    )


def _managers(options: Options, chosen: Sequence[Backend], failures: list[str]) -> Iterator[MemoryManager]:
    """Those of the model's own backends come first, as their devices are open already."""
    for backend in chosen:
        yield from backend.managers
    for plugin in _discovery.plugins():
        hook = plugin.hook and plugin.hook.lanewise_memory_managers
        if plugin.failure or not hook.get_hookimpls() or any(it.plugin is plugin for it in chosen):
            continue
        try:
            if plugin.backend:
                (backend,), _ = _backends.select([plugin.id], options.settings(), options.options or {})
                yield from backend.managers
            else:
                yield from answers.checked_list(_HOOK, hook(device=None), answers.MANAGER)
        except Exception as error:  # One that is broken harms no other.
            failures.append(f"{plugin.name}: {error}")
