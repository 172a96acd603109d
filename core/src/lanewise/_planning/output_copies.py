"""Kernels for the outputs that no kernel can make in the caller's array."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise import _operators as ops
from lanewise._api.host import HOST
from lanewise._backends import Backend
from lanewise._ir.graph import Node
from lanewise._ir.types import TensorType
from lanewise._ir.value import TracedValue, Value
from lanewise._planning.stages import Placed
from lanewise._planning.work import Work, work_for


def copy_outputs(
    inputs: Sequence[Value], outputs: Sequence[Value], roots: dict[Value, Value], backends: Sequence[Backend]
) -> tuple[list[Work], list[Value]]:
    """The work that copies each output whose bytes lie elsewhere, and the outputs with those copies instead.

    Such a kernel joins its backend's task. Without one, the plan gets a `Copy` step, which runs in Python.
    """
    on_host = [backend for backend in backends if backend.factories[0] is HOST]
    taken, works, delivered = set(inputs), [], []
    for value in outputs:
        root = roots.get(value, value)
        in_registers = isinstance(root, TracedValue) and root.dtype == np.int64
        lies_elsewhere = root in taken or root.is_constant or in_registers
        taken.add(root)
        if lies_elsewhere and value.type.size_bytes and (work := _flat_copy(value, on_host)):
            works.append(work)
            value = Value(value.type, value.name)
            roots[work.node.inputs[0]], roots[value] = root, work.node.output
        delivered.append(value)
    return works, delivered


def _flat_copy(value: Value, backends: Sequence[Backend]) -> Work | None:
    """A Concat of one vector, since an Identity would be only a view."""
    flat = TensorType(value.dtype, (math.prod(value.sizes),))
    node = Node(ops.Concat(axis=0), [Value(flat, value.name)], [Value(flat, value.name)], value.name)
    backend = next((it for it in backends if it.traces and it.refusal(node) is None), None)
    return None if backend is None else work_for(Placed(node, backend, node))
