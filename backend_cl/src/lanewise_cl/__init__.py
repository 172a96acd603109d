"""The OpenCL backend. Only the hooks are here: pyopencl is imported when a device is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from lanewise.plugin import (
    BackendInfo,
    Call,
    Kernel,
    Node,
    Op,
    Program,
    Settings,
    Tape,
    Task,
    TaskTemplate,
    hookimpl,
    run_passes,
)

if TYPE_CHECKING:
    from lanewise_cl._device import Device
    from lanewise_cl._memory import BufferFactory

__all__: list[str] = []

LANEWISE_API = 1


@hookimpl
def lanewise_backend() -> BackendInfo:
    # Not automatic, because on small boards the GPU often loses to the CPU.
    return BackendInfo(
        id="cl",
        aliases=["GpuAcc"],
        suggested_for=["gpu", "opencl", "mali", "adreno", "cuda", "vulkan"],
        priority=50,
        automatic=False,
        channels_last=True,
        options=["device", "tune"],
    )


@hookimpl
def lanewise_open_device(settings: Settings) -> Device | str:
    from lanewise_cl._device import open_device
    from lanewise_cl._registry import import_kernels

    import_kernels()
    return open_device(settings)


@hookimpl
def lanewise_tensor_handle_factories(device: Device) -> Sequence[BufferFactory]:
    return [device.factory]


@hookimpl
def lanewise_supports(node: Node[Op], device: Device) -> bool | str:
    from lanewise_cl._registry import refusal

    return refusal(node, device) or True


@hookimpl
def lanewise_optimize_subgraph(subgraph: Program, device: Device) -> Program:
    from lanewise_cl._rewrites import PASSES

    return run_passes(subgraph, PASSES, device)


@hookimpl
def lanewise_create_kernel(node: Node[Op], device: Device) -> Kernel | None:
    from lanewise_cl._registry import create_kernel

    return create_kernel(node, device)


@hookimpl
def lanewise_link(calls: Sequence[Call], device: Device) -> Task:
    from lanewise_cl._registry import link

    return link(calls, device)


@hookimpl
def lanewise_link_template(calls: Sequence[Call], tape: Tape, device: Device) -> TaskTemplate:
    from lanewise_cl._registry import link

    task = link(calls, device, tape)
    return lambda registers: partial(task, registers=registers)
