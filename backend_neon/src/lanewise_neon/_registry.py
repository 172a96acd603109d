"""Which kernel runs a node. Several may claim one operator, such as a float one and a quantised one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from lanewise.plugin import Node, Op, Value
from lanewise_neon._device import Device
from lanewise_neon._kernel_imports import ImportingTable
from lanewise_neon._link import NativeKernel

# A kernel's class, or a function that makes a kernel, and may decline at the node's concrete shapes.
Create: TypeAlias = Callable[[Node[Op], Device], NativeKernel | None]


def needs_type(names: str, *values: Value | None) -> str | None:
    """A reason to refuse unless each of `values` is absent or has one of the types in `names`."""
    for value in values:
        if value and value.element not in names.split():
            return f"needs {names.replace(' ', ' or ')}, not {value.element}"
    return None


def needs_float32(node: Node[Op], device: Device) -> str | None:
    """The usual `refuses`."""
    return needs_type("float32", *node.inputs, *node.outputs)


KERNELS = ImportingTable[Create](refuses=needs_float32)
implements = KERNELS.implements


def create_kernel(node: Node[Op], device: Device) -> NativeKernel | None:
    create = KERNELS.find(node, device)
    kernel = None if isinstance(create, str) else create(node, device)
    if kernel is not None:
        kernel.label = f"{node.name!r} ({node.op.name})" if node.name else node.op.name
    return kernel
