"""Lanewise's native CPU backend. Only the hooks are here; the rest is imported when a model needs it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lanewise.plugin import (
    BackendInfo,
    Call,
    Kernel,
    LoopDriver,
    LoopPlan,
    Node,
    Op,
    Program,
    Replay,
    Settings,
    Tape,
    Task,
    TaskTemplate,
    hookimpl,
    run_passes,
)

if TYPE_CHECKING:
    from lanewise_neon._device import Device

LANEWISE_API = 1
__all__: list[str] = []


@hookimpl
def lanewise_backend() -> BackendInfo:
    return BackendInfo(
        id="neon",
        aliases=("CpuAcc",),
        suggested_for=("cpu", "native", "arm", "aarch64", "x86", "avx2", "avx512", "xnnpack", "acl"),
        priority=50,
        channels_last=True,
        options=("cores", "strips"),
    )


@hookimpl
def lanewise_open_device(settings: Settings) -> Device:
    from lanewise_neon._device import Device

    return Device(settings)


@hookimpl
def lanewise_supports(node: Node[Op], device: Device) -> bool | str:
    from lanewise_neon._registry import KERNELS

    return KERNELS.refusal(node, device) or True


@hookimpl
def lanewise_create_kernel(node: Node[Op], device: Device) -> Kernel | None:
    from lanewise_neon._registry import create_kernel

    return create_kernel(node, device)


@hookimpl
def lanewise_optimize_subgraph(subgraph: Program, device: Device) -> Program:
    from lanewise_neon._rewrites import PASSES

    return run_passes(subgraph, PASSES, device)


@hookimpl
def lanewise_link(calls: Sequence[Call], device: Device) -> Task:
    from lanewise_neon._link import link

    return link(calls, device)


@hookimpl
def lanewise_link_template(calls: Sequence[Call], tape: Tape, device: Device) -> TaskTemplate:
    from lanewise_neon._link import link_template

    return link_template(calls, tape, device)


@hookimpl
def lanewise_compile_tape(tape: Tape, device: Device) -> Replay | None:
    from lanewise_neon._tape import compile_tape

    return compile_tape(tape)


@hookimpl
def lanewise_link_loop(plan: LoopPlan, device: Device) -> LoopDriver | None:
    from lanewise_neon._loops import link_loop

    return link_loop(plan)
