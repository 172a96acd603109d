"""Lanewise's native CPU backend. Only the hooks are here; the rest is imported when a model needs it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lanewise.plugin import BackendInfo, Call, Kernel, Node, Program, Settings, Task, hookimpl
from lanewise_neon import registry

if TYPE_CHECKING:
    from lanewise_neon.device import Device

LANEWISE_API = 1
__all__: list[str] = []


@hookimpl
def lanewise_backend() -> BackendInfo:
    return BackendInfo(id="neon", aliases=("CpuAcc",), priority=50, channels_last=True, options=("strips",))


@hookimpl
def lanewise_open_device(settings: Settings) -> Device:
    from lanewise_neon.device import Device

    return Device(settings)


@hookimpl
def lanewise_supports(node: Node[Any], device: Device) -> bool | str:
    return registry.refusal(node, device) or True


@hookimpl
def lanewise_create_kernel(node: Node[Any], device: Device) -> Kernel | None:
    return registry.create(node, device)


@hookimpl
def lanewise_optimize_subgraph(subgraph: Program, device: Device) -> Program:
    from lanewise_neon.rewrites import optimize

    return optimize(subgraph, device)


@hookimpl
def lanewise_link(calls: Sequence[Call], device: Device) -> Task:
    from lanewise_neon.steps import link

    return link(calls, device)
