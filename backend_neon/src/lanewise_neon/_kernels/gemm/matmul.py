"""Chooses the kernel of a float matrix product."""

from __future__ import annotations

from lanewise.plugin import Node, Op, anchor_of, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.epilogue import fuses_epilogue
from lanewise_neon._kernels.gemm.few_columns import FewColumns, has_few_columns
from lanewise_neon._kernels.gemm.format_f32 import GemmF16, GemmF32, may_halve
from lanewise_neon._kernels.gemm.format_fp16 import GemmFp16, takes_fp16
from lanewise_neon._kernels.gemm.layout import layout_of
from lanewise_neon._kernels.gemm.matvec import Matvec, is_matvec
from lanewise_neon._link import NativeKernel
from lanewise_neon._registry import implements, needs_float32


def _refuses_gemm(node: Node[ops.Gemm], device: Device) -> str | None:
    """Core then offers the expansion, whose scaling and sum become an epilogue."""
    op = node.op
    is_plain = op.alpha == 1 and not op.trans_a and (op.beta == 1 or not node.input(2))
    return needs_float32(node, device) or (None if is_plain else "takes no alpha, beta or trans_a")


@implements(ops.MatMul, fuses=fuses_epilogue, priority=1)
@implements(ops.Gemm, refuses=_refuses_gemm, fuses=fuses_epilogue, priority=1)
def create(node: Node[Op], device: Device) -> NativeKernel | None:
    product, weights = anchor_of(node), node.inputs[1]
    if product is not node and weights.rank == 1:
        return None  # The result has no axis of columns, which the epilogue needs.
    if is_a(product, ops.MatMul) and is_matvec(product, device):
        return Matvec(node, device)
    layout = layout_of(product)
    if weights.is_constant and not layout.stack and has_few_columns(layout, device):
        return FewColumns(node, device, layout)
    if takes_fp16(node, device, layout):
        return GemmFp16(node, device, layout)
    return (GemmF16 if may_halve(weights) else GemmF32)(node, device, layout)
