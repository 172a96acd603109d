"""Finds plugins. Each has a manager of its own, so one that is broken harms no other."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import pluggy

from lanewise._api import answers
from lanewise._api.files import Fetcher, Importer
from lanewise._api.hookspecs import API_VERSION, BackendInfo, Hooks
from lanewise._entry_points import entry_points, load_target
from lanewise._ir import registry

_HOOKS = frozenset(name for name in vars(Hooks) if name.startswith("lanewise_"))
_VITAL_HOOKS = frozenset({"lanewise_supports", "lanewise_create_kernel"})  # No node runs without these.


class Plugin(NamedTuple):
    name: str  # The entry point's.
    module: Any = None
    hook: Any = None
    backend: BackendInfo | None = None
    formats: tuple[Importer | Fetcher, ...] = ()
    failure: str | None = None  # Why it is listed as unavailable.
    flaw: str | None = None  # A mistake in a backend that works nevertheless.

    @property
    def id(self) -> str:
        return self.backend.id if self.backend else self.name

    @property
    def backend_names(self) -> set[str]:
        """What `backends=` may call it, in lower case."""
        return {name.lower() for name in (self.id, *(self.backend.aliases if self.backend else ()))}


@cache
def plugins() -> list[Plugin]:
    """Every installed plugin, in an order that does not depend on how they were installed."""
    points = sorted(entry_points("lanewise"), key=lambda point: point[1])
    return _without_repeats([load_plugin(name, partial(load_target, target)) for name, target in points])


def load_plugin(name: str, load: Callable[[], Any]) -> Plugin:
    """The plugin that `load` imports, or one that says why it cannot be used."""
    try:
        module = load()
        version = getattr(module, "LANEWISE_API", None)
        if not isinstance(version, int):
            return Plugin(name, failure=f"it does not state its hook API, as LANEWISE_API = {API_VERSION}")
        if version > API_VERSION:
            reason = f"it was written for the newer hook API {version}, and this Lanewise has {API_VERSION}"
            return Plugin(name, failure=reason)
        return _register(name, module)
    except (Exception, SystemExit) as error:
        return Plugin(name, failure=f"loading it raised {type(error).__name__}: {error}")


def formats() -> Iterator[Importer | Fetcher]:
    for plugin in plugins():
        yield from plugin.formats


class _Manager(pluggy.PluginManager):
    """Does not inspect attributes such as `__doc__`, which takes half the time of loading a plugin."""

    def parse_hookspec_opts(self, module_or_class: Any, name: str) -> pluggy.HookspecOpts | None:
        return None if name.endswith("__") else super().parse_hookspec_opts(module_or_class, name)

    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        return None if name.endswith("__") else super().parse_hookimpl_opts(plugin, name)


def _register(name: str, module: Any) -> Plugin:
    manager = _Manager("lanewise")
    manager.add_hookspecs(Hooks)
    manager.register(module, name)
    hook = manager.hook
    marked = {caller.name for caller in manager.get_hookcallers(module) or ()}
    if unknown := [it for it in marked - _HOOKS if not getattr(hook, it).get_hookimpls()[0].optionalhook]:
        from lanewise._hints import describe_unknown_hook

        return Plugin(name, failure=describe_unknown_hook(min(unknown), _HOOKS))
    backend = answers.checked("lanewise_backend", hook.lanewise_backend(), answers.BACKEND)
    formats = answers.checked_list("lanewise_importers", hook.lanewise_importers(), answers.FORMAT)
    registry.offer(answers.checked_list("lanewise_operators", hook.lanewise_operators(), answers.OPERATOR))
    return _noting_unmarked_hooks(Plugin(name, module, hook, backend, formats), marked)


def _noting_unmarked_hooks(plugin: Plugin, marked: set[str]) -> Plugin:
    """Pluggy ignores a function without `@hookimpl`, in silence. What works without it stays in use."""
    strays = [it for it in dir(plugin.module) if it.startswith("lanewise") and it not in marked]
    functions = [it for it in strays if callable(getattr(plugin.module, it))]
    if marked and not functions:
        return plugin
    from lanewise._hints import describe_unmarked_hooks, hooks_meant_by

    meant = hooks_meant_by(functions, _HOOKS, marked)
    if not meant:
        return plugin if marked else plugin._replace(failure="it has no function under @hookimpl")
    reason = describe_unmarked_hooks(meant)
    if plugin.backend and _VITAL_HOOKS.isdisjoint(meant.values()):
        return plugin._replace(flaw=reason)
    return plugin._replace(backend=None, failure=reason)


def _without_repeats(found: list[Plugin]) -> list[Plugin]:
    """Of two backends with one id, the one in the module `lanewise_ID` keeps it, or else the first."""
    taken: set[str] = set()
    for plugin in sorted(found, key=lambda it: getattr(it.module, "__name__", "") != f"lanewise_{it.id}"):
        if plugin.backend is None:
            continue
        if repeated := taken & plugin.backend_names:
            reason = f"it repeats the id {min(repeated)!r}, which another backend already has"
            found[found.index(plugin)] = Plugin(plugin.name, failure=reason)
        else:
            taken |= plugin.backend_names
    return found
