"""Which kernel runs a node."""

from __future__ import annotations

import importlib
import math
import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache

from lanewise import UnsupportedError
from lanewise.plugin import Call, Node, Op, Tape, is_a
from lanewise.plugin import operators as ops
from lanewise_cl import _kernels
from lanewise_cl._device import Device
from lanewise_cl._fp16 import without_fp16
from lanewise_cl._kernels.base import KERNELS, DeviceKernel
from lanewise_cl._kernels.stored_as_fp16 import StoredAsFp16
from lanewise_cl._launch import C_TYPES, Launch
from lanewise_cl._task import LaunchTask

_MAX_ELEMENTS = 2**31 - 2**16  # Kernels index with ints, and their grids are rounded up.


@cache
def import_kernels() -> None:
    """Each kernel enters itself in the table as it is imported."""
    for module in pkgutil.walk_packages(_kernels.__path__, f"{_kernels.__name__}."):
        importlib.import_module(module.name)


def refusal(node: Node[Op], device: Device) -> str | None:
    """The kernels' own reasons, or else a type that OpenCL C lacks."""
    data = (value for index, value in enumerate(node.inputs) if value and index not in node.op.shape_inputs)
    lacking = (value.dtype for value in (*data, *node.outputs) if value.dtype not in C_TYPES)
    if is_a(node, ops.InverseMatrices):  # Its kernel reads float64, even on a device that has none.
        return KERNELS.refusal(node, device)
    return KERNELS.refusal(node, device) or next((f"{dtype} is not implemented" for dtype in lacking), None)


def create_kernel(node: Node[Op], device: Device) -> DeviceKernel[Op] | None:
    for value in (*node.present_inputs, *node.outputs):
        if value.type.is_concrete and math.prod(value.sizes) > _MAX_ELEMENTS:
            raise UnsupportedError(f"{node}: cl takes tensors of at most {_MAX_ELEMENTS:,} elements")
        if value.type.is_concrete and not value.is_constant:  # Constants are checked as they are stored.
            device.factory.manager.check_fits(value.type.size_bytes, node)
    widened = without_fp16(node)
    create = KERNELS.find(widened, device)
    kernel = None if isinstance(create, str) else create(widened, device)
    if kernel is None:
        return None
    device.factory.manager.check_fits(kernel.scratch_bytes, node)
    return kernel if widened is node else StoredAsFp16(node, widened, kernel)


def link(calls: Sequence[Call], device: Device, tape: Tape | None = None) -> LaunchTask:
    launches = [launch for call in calls for launch in launches_of(call)]
    return LaunchTask(launches, device, tape, [operand for call in calls for operand in call.outputs])


def launches_of(call: Call) -> Iterable[Launch]:
    assert isinstance(call.kernel, DeviceKernel)
    return call.kernel.launches(call)
