"""Chooses the algorithm of a float convolution: depthwise, Winograd's, or a direct GEMM."""

from __future__ import annotations

from lanewise.plugin import Node, Op, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.conv.depthwise import Depthwise, is_depthwise
from lanewise_neon._kernels.conv.winograd import Winograd, best_tile_size
from lanewise_neon._kernels.elementwise.chain import fuses_chain
from lanewise_neon._kernels.gemm.format_f32 import GemmF32
from lanewise_neon._kernels.gemm.layout import layout_of
from lanewise_neon._kernels.sliding import refuses_window
from lanewise_neon._link import NativeKernel
from lanewise_neon._registry import implements


@implements(ops.Conv, refuses=refuses_window, fuses=fuses_chain, priority=2)  # Most convolutions are float.
def create(node: Node[Op], device: Device) -> NativeKernel:
    conv: Node[ops.Conv] = anchor_of(node)
    if is_depthwise(conv):
        return Depthwise(node, device)
    layout = layout_of(conv)
    if size := best_tile_size(conv, device, layout.down, layout.across):
        return Winograd(node, device, layout.down, layout.across, size)
    return GemmF32(node, device, layout)


def create_planar(node: Node[Op], device: Device) -> NativeKernel:
    """For a convolution whose input is channels-first."""
    return GemmF32(node, device, layout_of(anchor_of(node), is_planar=True))
