"""Imports each kernel's module, which enters it in the table, when a node may first need it.

All of them take longer to import than a small model takes to load. Those that are listed here wait, and the
rest are imported for the first node. The kernel that a node gets never depends on what was imported earlier.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import numpy as np

from lanewise.plugin import Fused, KernelTable, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device

KernelT = TypeVar("KernelT")

_PACKAGE = "lanewise_neon._kernels"
_FLOAT32 = np.dtype(np.float32)

# These refuse a node that has only float32 operands.
FOR_INTEGERS = (
    "conv.depthwise_i8", "elementwise.binary_i8", "elementwise.convert_i8", "elementwise.integers",
    "gemm.factors", "gemm.format_acc16", "gemm.format_i8", "gemm.integer_formats",
)  # fmt: skip
# Each of these has all the kernels of its operators. They are tried in this order, the commonest first.
SELF_CONTAINED = (
    "reduce.softmax", "movement.pad", "movement.taps", "movement.resample", "reduce.normalize",
    "movement.indexed", "conv.transposed", "reduce.scan", "recurrent", "attention", "gemm.format_nbits",
    "gemm.embedding", "vision",
)  # fmt: skip
_LATE = (*FOR_INTEGERS, *SELF_CONTAINED)


class ImportingTable(KernelTable[KernelT]):
    def __init__(self, *, refuses: Callable[[Node[Op], Device], str | None]) -> None:
        super().__init__(refuses=refuses)
        self._asked_for: set[type[Op]] = set()
        self._has_integers = False

    def find(self, node: Node[Op], device: object = None) -> KernelT | str:
        if not self._has_integers and not _is_all_float32(node):
            self._import_integers()
        op_type = type(node.op.anchor if isinstance(node.op, Fused) else node.op)
        if op_type not in self._asked_for:
            self._import_for(op_type)
        had_integers, found = self._has_integers, super().find(node, device)
        if isinstance(found, str) and not had_integers:  # A refusal gives every kernel's reason.
            self._import_integers()
            return super().find(node, device)
        return found

    def _import_integers(self) -> None:
        import_kernels(*FOR_INTEGERS)
        self._has_integers = True

    def _import_for(self, op_type: type[Op]) -> None:
        import_kernels("")
        awaited: tuple[str, ...] = SELF_CONTAINED
        if issubclass(op_type, ops.ImageOp):  # One that is also pointwise would seem to have its kernels.
            import_kernels("vision")
            awaited = ()
        while awaited and all(is_within(it.__module__, awaited) for it in self.kernels_for(op_type)):
            import_kernels(awaited[0])
            awaited = awaited[1:]
        self._asked_for.add(op_type)


@cache
def import_kernels(*names: str) -> None:
    """Import these modules and folders of `_kernels`, and all within them that is not listed as late."""
    for name in names:
        module = importlib.import_module(f"{_PACKAGE}.{name}".rstrip("."))
        files = (file for folder in getattr(module, "__path__", ()) for file in os.listdir(folder))
        stems = (file.removesuffix(".py") for file in files if not file.startswith(("_", ".")))
        inner = {f"{name}.{stem}".lstrip(".") for stem in stems if stem.isidentifier()}
        import_kernels(*sorted(inner.difference(_LATE)))


def is_within(module: str, names: tuple[str, ...]) -> bool:
    return f"{module}.".startswith(tuple(f"{_PACKAGE}.{name}." for name in names))


def _is_all_float32(node: Node[Op]) -> bool:
    return all(value is None or value.element is _FLOAT32 for value in (*node.inputs, *node.outputs))
