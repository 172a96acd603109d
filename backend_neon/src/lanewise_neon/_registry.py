"""Which kernel runs a node. Several may claim one operator, such as a float one and a quantised one."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from lanewise.plugin import KernelTable, Node, Op, Value, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._link import NativeKernel

# A kernel's class, or a function that makes a kernel, and may decline at the node's concrete shapes.
Create: TypeAlias = Callable[[Node[Op], Device], NativeKernel | None]

# Kernels that a small convolutional network does without, and so does not wait to import. Their operators are
# image operators, or have no other kernel.
_RARE = tuple(
    f"lanewise_neon._kernels.{name}"
    for name in (
        "attention",
        "conv.transposed",
        "gemm.format_nbits",
        "gemm.embedding",
        "movement.indexed",
        "recurrent",
        "vision",
    )
)
_ASKED_FOR: set[type[Op]] = set()


def needs_type(names: str, *values: Value | None) -> str | None:
    """A reason to refuse unless each of `values` is absent or has one of the types in `names`."""
    for value in values:
        if value and value.element not in names.split():
            return f"needs {names.replace(' ', ' or ')}, not {value.element}"
    return None


def needs_float32(node: Node[Op], device: Device) -> str | None:
    """The usual `refuses`."""
    return needs_type("float32", *node.inputs, *node.outputs)


class _Kernels(KernelTable[Create]):
    """Each kernel enters itself as its module is imported, which is done when it may first be needed."""

    def find(self, node: Node[Op], device: object = None) -> Create | str:
        _import_kernels_for(type(anchor_of(node).op))
        return super().find(node, device)


KERNELS = _Kernels(refuses=needs_float32)
implements = KERNELS.implements


def create_kernel(node: Node[Op], device: Device) -> NativeKernel | None:
    create = KERNELS.find(node, device)
    kernel = None if isinstance(create, str) else create(node, device)
    if kernel is not None:
        kernel.label = f"{node.name!r} ({node.op.name})" if node.name else node.op.name
    return kernel


@cache
def import_kernels(*, rare: bool, package: str = "lanewise_neon._kernels") -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        if rare or module.name not in _RARE:
            importlib.import_module(module.name)
            if module.ispkg:
                import_kernels(rare=rare, package=module.name)


def _import_kernels_for(op_type: type[Op]) -> None:
    if op_type not in _ASKED_FOR:
        import_kernels(rare=False)
        kernels = KERNELS.kernels_for(op_type)
        if issubclass(op_type, ops.ImageOp) or all(it.__module__.startswith(_RARE) for it in kernels):
            import_kernels(rare=True)
        _ASKED_FOR.add(op_type)
