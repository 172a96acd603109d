"""Lists backends, picks those that a model asks for, and calls their hooks."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from lanewise import _discovery
from lanewise._api import answers
from lanewise._api.hookspecs import BackendInfo, Settings
from lanewise._api.host import HOST
from lanewise._api.kernel import Call, Kernel, Task, TaskTemplate
from lanewise._api.loops import LoopDriver, LoopPlan
from lanewise._api.memory import Block, MemoryManager, TensorHandleFactory
from lanewise._api.stop import CURRENT_STOP
from lanewise._discovery import Plugin
from lanewise._errors import BackendError, Error, InputError, UnsupportedError
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.record import replace
from lanewise._ir.tape import Replay, Tape
from lanewise._ir.types import Array
from lanewise._ir.value import Unknown


class _Status(NamedTuple):
    id: str
    available: bool
    reason: str | None  # Why it is not available, or else any mistake that was noticed in it.
    device: str | None  # Such as the instruction set in use.


class BackendStatus(_Status):
    """An installed backend."""

    details: Mapping[str, object] = MappingProxyType({})
    """More facts about the device. It is not a field, since programs unpack the tuple."""


class Backend:
    """A backend with the device that it opened for one model."""

    def __init__(self, plugin: Plugin, info: BackendInfo, device: Any) -> None:
        self.plugin = plugin
        self.info = info
        self.id = info.id
        self.device = device
        self.description = str(getattr(device, "description", ""))
        self._hook = plugin.hook
        self.traces = bool(plugin.hook.lanewise_link_template.get_hookimpls())  # It takes traced sizes.
        # The reference's kernels find their sizes in their arrays, so they need no island either.
        self.joins_templates = self.traces or info.reference
        self.drives_loops = bool(plugin.hook.lanewise_link_loop.get_hookimpls())
        self.factories: Sequence[TensorHandleFactory] = self._listed(
            "lanewise_tensor_handle_factories", answers.FACTORY
        ) or (HOST,)
        self.managers: Sequence[MemoryManager] = self._listed("lanewise_memory_managers", answers.MANAGER)

    def _listed(self, hook: str, expected: answers.Expected) -> tuple[Any, ...]:
        return answers.checked_list(hook, getattr(self._hook, hook)(device=self.device), expected)

    def refusal(self, node: Node[Op]) -> str | None:
        """Why the backend cannot run `node`, or None if it can."""
        try:
            answer = self._hook.lanewise_supports(node=node, device=self.device)
        except Unknown as unknown:
            return str(unknown)
        except Exception as error:
            raise self.blame(error, f"checking {node}") from error
        if isinstance(answer, str):
            return answer
        return None if answer else f"{node.op.name} is not supported"

    def optimize(self, subgraph: Program) -> Program | None:
        rewritten: Program | None = self._hook.lanewise_optimize_subgraph(
            subgraph=subgraph, device=self.device
        )
        return rewritten

    def create_kernel(self, node: Node[Op]) -> Kernel | None:
        kernel: Kernel | str | None = self._hook.lanewise_create_kernel(node=node, device=self.device)
        if isinstance(kernel, str):
            raise UnsupportedError(kernel)
        return kernel

    def evaluator(self, node: Node[Op]) -> Callable[[Sequence[Array | None]], Sequence[Array]] | None:
        """For the reference backend: a function from `node`'s input arrays to its outputs."""
        kernel = self.create_kernel(node) if self.refusal(node) is None else None
        return None if kernel is None else kernel.compute

    def link(self, calls: Sequence[Call]) -> Task:
        def run_each(blocks: Sequence[Block]) -> None:
            stop = CURRENT_STOP.get()
            for kernel, inputs, outputs, scratch in calls:
                if stop is not None:
                    stop.check()
                kernel.run(
                    [operand and operand.handle(blocks) for operand in inputs],
                    [operand.handle(blocks) for operand in outputs],
                    scratch and scratch.handle(blocks),
                )

        task: Task = self._hook.lanewise_link(calls=calls, device=self.device) or run_each
        if not callable(task):
            raise TypeError(f"lanewise_link returned {task!r}, which is not a function")
        return task

    def link_template(self, calls: Sequence[Call], tape: Tape) -> TaskTemplate:
        template: TaskTemplate = self._hook.lanewise_link_template(calls=calls, tape=tape, device=self.device)
        if not callable(template):
            raise TypeError(f"lanewise_link_template returned {template!r}, which is not a function")
        return template

    def compile_tape(self, tape: Tape) -> Replay | None:
        replay: Replay | None = self._hook.lanewise_compile_tape(tape=tape, device=self.device)
        return replay

    def link_loop(self, plan: LoopPlan) -> LoopDriver | None:
        try:
            driver: LoopDriver | None = self._hook.lanewise_link_loop(plan=plan, device=self.device)
        except Exception as error:
            raise self.blame(error, "linking a loop") from error
        return driver

    def blame(self, error: Exception, doing: str) -> Error:
        """What to raise for an exception from the backend's own code."""
        if isinstance(error, Error):
            return type(error)(str(error))
        cause = f"{type(error).__name__}: {error}" + (f"; {self.plugin.flaw}" if self.plugin.flaw else "")
        return BackendError(f"backend {self.id!r} failed while {doing}: {cause}")


def backends() -> list[BackendStatus]:
    """Every installed backend, the preferred first, and every plugin that could not be loaded."""
    statuses = []
    for plugin in _candidates():
        opened = _open(plugin, Settings(), {})
        if isinstance(opened, str):
            statuses.append(BackendStatus(plugin.id, False, opened, None))
        else:
            statuses.append(status := BackendStatus(plugin.id, True, plugin.flaw, opened.description))
            status.details = dict(getattr(opened.device, "details", {}))
    return statuses


def select(
    names: Sequence[str] | None, settings: Settings, options: Mapping[str, Mapping[str, Any]]
) -> tuple[list[Backend], Backend | None]:
    """The backends to place nodes on, in order of preference, and the reference if one is installed."""
    by_id = _checked_options(options)
    names = names or split_names(os.environ.get("LANEWISE_BACKENDS", ""))
    chosen = []
    for plugin in _named(names) if names else _automatic():
        opened = _open(plugin, settings, by_id)
        if isinstance(opened, Backend):
            chosen.append(opened)
        elif names:
            raise BackendError(f"backend {plugin.id!r} is not available: {opened}")
    if not chosen:
        raise BackendError("no backend is available; install one, such as the package lanewise-ref")
    return chosen, next((it for it in chosen if it.info.reference), None) or _reference(settings, by_id)


def all_have_templates(names: Sequence[str] | None) -> bool:
    """Whether each backend that `select` would try takes traced sizes, or is the reference."""
    names = names or split_names(os.environ.get("LANEWISE_BACKENDS", ""))
    plugins = _named(names) if names else _automatic()
    return all(
        it.hook.lanewise_link_template.get_hookimpls()
        for it in plugins
        if not (it.backend and it.backend.reference)
    )


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _candidates() -> list[Plugin]:
    found = [plugin for plugin in _discovery.plugins() if plugin.backend or plugin.failure]
    return sorted(found, key=lambda it: (it.backend is None, -it.backend.priority if it.backend else 0))


def _automatic() -> list[Plugin]:
    return [plugin for plugin in _candidates() if plugin.backend and plugin.backend.automatic]


def _named(names: Sequence[str]) -> list[Plugin]:
    return list({plugin.id: plugin for plugin in map(_find, names)}.values())


def _find(name: str) -> Plugin:
    wanted = str(name).lower()
    for plugin in _candidates():
        if wanted in plugin.backend_names:
            return plugin
    from lanewise._hints import advice_for_backend  # Only an error needs it.

    installed = ", ".join(plugin.id for plugin in _candidates()) or "none"
    advice = advice_for_backend(wanted, [plugin.backend for plugin in _candidates() if plugin.backend])
    raise BackendError(f"unknown backend {name!r}; installed: {installed}. {advice}")


def _reference(settings: Settings, options: Mapping[str, Mapping[str, Any]]) -> Backend | None:
    for plugin in _candidates():
        if plugin.backend and plugin.backend.reference:
            opened = _open(plugin, settings, options)
            return None if isinstance(opened, str) else opened
    return None


def _checked_options(options: Mapping[str, Mapping[str, Any]]) -> dict[str, Mapping[str, Any]]:
    by_id = {}
    for name, given in options.items():
        plugin = _find(name)
        if not isinstance(given, Mapping):
            raise InputError(f"the options of backend {name!r} must be a dict, not {given!r}")
        known = plugin.backend.options if plugin.backend else given
        for key in given:
            if key not in known:
                listed = ", ".join(known) or "none"
                raise InputError(f"unknown option {key!r} for backend {name!r}; its options: {listed}")
        by_id[plugin.id] = given
    return by_id


def _open(plugin: Plugin, settings: Settings, options: Mapping[str, Mapping[str, Any]]) -> Backend | str:
    if plugin.backend is None:
        return str(plugin.failure)
    try:
        device = plugin.hook.lanewise_open_device(
            settings=replace(settings, options=options.get(plugin.id, {}))
        )
        return device if isinstance(device, str) else Backend(plugin, plugin.backend, device)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        return f"opening its device raised {type(error).__name__}: {error}"
