"""Chooses the format of a GEMM that multiplies bytes."""

from __future__ import annotations

from lanewise.plugin import Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm import factors
from lanewise_neon._kernels.gemm.epilogue import fuses_epilogue
from lanewise_neon._kernels.gemm.format_acc16 import GemmAcc16
from lanewise_neon._kernels.gemm.format_i8 import GemmI8
from lanewise_neon._registry import implements


class _GemmNarrow(GemmI8):
    """Keeps weights as bytes, on instruction sets where the int8 format would widen them."""

    format = "narrow"

    @classmethod
    def absorbs_zero_point(cls, device: Device) -> bool:
        return False

    @classmethod
    def may_replace(cls, kernel: GemmI8) -> bool:
        """A convolution uses each weight so often that it had better not widen it each time."""
        device = kernel.device
        is_product = not isinstance(kernel.op, ops.Conv)
        return is_product and kernel.factor_bytes(device) > 1 and device.has_format(cls.format)


@implements(
    *(ops.Conv, ops.Gemm, ops.MatMul, ops.DynamicConv, ops.DynamicMatMul, ops.ConvInteger, ops.MatMulInteger),
    refuses=factors.refuses,
    fuses=fuses_epilogue,
)
def create(node: Node[Op], device: Device) -> GemmI8 | None:
    """None where an addend has turned out to be broadcast, as the kernel reads one for each result."""
    kernel = GemmI8(node, device)
    addend = kernel.epilogue.addend
    if addend is not None and node.inputs[addend].sizes != node.output.sizes:
        return None
    if _GemmNarrow.may_replace(kernel):
        kernel = _GemmNarrow(node, device)
    return GemmAcc16(kernel) if GemmAcc16.may_replace(kernel) else kernel
