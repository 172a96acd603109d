"""Imports each kernel's module, which enters it in the table, when a node may first need it.

All of them take longer to import than a small model takes to load. Those that are listed here wait, and the
rest are imported for the first node. The kernel that a node gets never depends on what was imported earlier.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from lanewise.plugin import Fused, KernelTable, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device

KernelT = TypeVar("KernelT")
_Entered = TypeVar("_Entered", bound=Callable[..., object])
_Refuses: TypeAlias = Callable[[Node[Any], Device], str | None]
_Fuses: TypeAlias = Callable[[Node[Fused], Device], bool]

_PACKAGE = "lanewise_neon._kernels"
_FLOAT32 = np.dtype(np.float32)

# These are not offered a node that has only float32 operands.
FOR_INTEGERS = (
    "conv.depthwise_i8", "elementwise.binary_i8", "elementwise.convert_i8", "elementwise.convert_i16",
    "elementwise.integers", "gemm.factors", "gemm.format_acc16", "gemm.format_i8", "gemm.integer_formats",
)  # fmt: skip
# Each of these has all the kernels of its operators. They are tried in this order, the commonest first.
SELF_CONTAINED = (
    "reduce.softmax", "movement.pad", "movement.taps", "movement.resample", "reduce.normalize",
    "movement.indexed", "conv.transposed", "reduce.scan", "recurrent", "attention", "movement.update",
    "gemm.format_nbits", "gemm.embedding", "detection", "spectral", "movement.reverse_sequence",
    "fixed_point", "random", "vision",
)  # fmt: skip
_LATE = (*FOR_INTEGERS, *SELF_CONTAINED)


class ImportingTable(KernelTable[KernelT]):
    def __init__(self, *, refuses: _Refuses) -> None:
        super().__init__(refuses=refuses)
        self._asked_for: set[type[Op]] = set()
        self._for_floats = KernelTable[KernelT](refuses=refuses)  # All but those `FOR_INTEGERS`.

    def implements(
        self,
        *op_types: type[Op],
        refuses: _Refuses | None = None,
        fuses: _Fuses | None = None,
        priority: int = 0,
    ) -> Callable[[_Entered], _Entered]:
        in_all = super().implements(*op_types, refuses=refuses, fuses=fuses, priority=priority)
        in_floats = self._for_floats.implements(*op_types, refuses=refuses, fuses=fuses, priority=priority)

        def enter(kernel: _Entered) -> _Entered:
            if not is_within(kernel.__module__, FOR_INTEGERS):
                in_floats(kernel)
            return in_all(kernel)

        return enter

    def find(self, node: Node[Op], device: object = None) -> KernelT | str:
        is_float = all(it.dtype == _FLOAT32 for it in (*node.present_inputs, *node.outputs))
        if not is_float:
            import_kernels(*FOR_INTEGERS)
        op_type = type(node.op.anchor if isinstance(node.op, Fused) else node.op)
        if op_type not in self._asked_for:
            self._import_for(op_type)
        return self._for_floats.find(node, device) if is_float else super().find(node, device)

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
    name = module.removeprefix(f"{_PACKAGE}.")
    return name in names or name.partition(".")[0] in names
