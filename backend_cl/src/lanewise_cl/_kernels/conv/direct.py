"""Convolutions as GEMMs that read the image directly, and the choice of another kernel where one suits."""

from __future__ import annotations

import math

from lanewise.plugin import Needs, Node, Op, anchor_of, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._kernels.base import DeviceKernel, fuses_chain, implements
from lanewise_cl._kernels.conv.depthwise import Depthwise
from lanewise_cl._kernels.conv.winograd import Winograd
from lanewise_cl._kernels.gemm.driver import Addressing, BatchStep, GemmShape
from lanewise_cl._kernels.gemm.matmul import GemmKernel
from lanewise_cl._kernels.gemm.sums import refuses_factors
from lanewise_cl._kernels.sliding import axes_of, refuses_rank


def _refuses(node: Node[ops.Convolution], device: Device) -> str | None:
    channel_axis = 0 if is_a(node.op, ops.Conv) else 1 if node.op.group == 1 else None
    return refuses_rank(node) or refuses_factors(node, channel_axis)


@implements(ops.Conv, ops.ConvTranspose, refuses=_refuses, fuses=fuses_chain)
def _choose(node: Node[Op], device: Device) -> DeviceKernel[Op]:
    anchor = anchor_of(node)
    if is_a(anchor, ops.Conv):
        if Depthwise.suits(anchor, device.hardware):
            return Depthwise(node, device)
        if Winograd.pays_for(anchor, device.hardware):
            return Winograd(node, device)
    return Direct(node, device)


class Direct(GemmKernel[ops.Convolution]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        op, (x, weights), y = self.node.op, self.node.inputs[:2], self.node.output
        axes, groups, taps = axes_of(op.geometry(x, weights)), op.group, math.prod(weights.sizes[2:])
        channels, cols = x.sizes[-1] // groups, y.sizes[-1] // groups
        if is_a(op, ops.Conv):
            is_pointwise = all(axis.kernel == axis.stride == 1 and not axis.is_padded for axis in axes)
            addressing = Addressing.MATRIX if is_pointwise else Addressing.CONVOLUTION
            self.arrange_weights((groups, cols, channels, taps), (0, 3, 2, 1))
        else:
            addressing = Addressing.TRANSPOSED_CONVOLUTION
            self.arrange_weights((groups, channels, cols, taps), (0, 3, 1, 2))
        rows, depth = math.prod(y.sizes[:-1]), taps * channels
        step = BatchStep(x=channels, w=depth * cols, col=cols) if groups > 1 else BatchStep()
        self.plan(GemmShape(rows, cols, depth, groups, step, addressing, axes), row_axes=y.rank - 1)

    def configure(self) -> Needs:
        return self.needs_with_pixel_gaps()
