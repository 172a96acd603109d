"""The OpenCL backend. Only the hooks are here: pyopencl is imported when a device is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lanewise.plugin import (
    BackendInfo,
    Call,
    Kernel,
    Node,
    Program,
    Settings,
    Task,
    TensorHandleFactory,
    hookimpl,
)

if TYPE_CHECKING:
    from lanewise_cl._device import Device

__all__: list[str] = []

LANEWISE_API = 1


@hookimpl
def lanewise_backend() -> BackendInfo:
    # Not automatic, because on small boards the GPU often loses to the CPU.
    return BackendInfo(
        id="cl",
        aliases=["GpuAcc"],
        priority=50,
        automatic=False,
        channels_last=True,
        options=["device", "tune"],
    )


@hookimpl
def lanewise_open_device(settings: Settings) -> Device | str:
    from lanewise_cl._device import open_device

    return open_device(settings)


@hookimpl
def lanewise_tensor_handle_factories(device: Device) -> Sequence[TensorHandleFactory]:
    return [device.factory]


@hookimpl
def lanewise_supports(node: Node[Any]) -> bool | str:
    from lanewise_cl._kernels import refusal

    return refusal(node) or True


@hookimpl
def lanewise_optimize_subgraph(subgraph: Program, device: Device) -> Program:
    from lanewise_cl._rewrite import optimize

    return optimize(subgraph, halves=device.halves)


@hookimpl
def lanewise_create_kernel(node: Node[Any], device: Device) -> Kernel | None:
    from lanewise_cl._kernels import create_kernel

    return create_kernel(node, device)


@hookimpl
def lanewise_link(calls: Sequence[Call], device: Device) -> Task:
    from lanewise_cl._kernels import launches_of
    from lanewise_cl._task import LaunchTask

    return LaunchTask([launch for call in calls for launch in launches_of(call)], device)
