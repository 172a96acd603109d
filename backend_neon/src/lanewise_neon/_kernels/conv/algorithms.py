"""Chooses the algorithm of a float convolution: depthwise, Winograd's, or one of the direct GEMMs."""

from __future__ import annotations

from lanewise.plugin import Node, Op, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.conv.by_taps import ConvByTaps, reads_much_padding
from lanewise_neon._kernels.conv.depthwise import Depthwise, is_depthwise
from lanewise_neon._kernels.conv.winograd import Winograd, best_tile_size
from lanewise_neon._kernels.elementwise.chain import fuses_chain
from lanewise_neon._kernels.gemm.few_columns import FewColumns, has_few_columns
from lanewise_neon._kernels.gemm.format_f32 import GemmF32
from lanewise_neon._kernels.gemm.format_fp16 import GemmFp16, takes_fp16
from lanewise_neon._kernels.gemm.layout import Layout, layout_of
from lanewise_neon._kernels.sliding import refuses_window
from lanewise_neon._link import NativeKernel
from lanewise_neon._registry import implements


@implements(ops.Conv, refuses=refuses_window, fuses=fuses_chain, priority=2)  # Most convolutions are float.
def create(node: Node[Op], device: Device) -> NativeKernel:
    conv: Node[ops.Conv] = anchor_of(node)
    layout = layout_of(conv)
    if is_depthwise(conv) and (
        layout.channels >= device.constant("lanes") or not has_few_columns(layout, device)
    ):
        return Depthwise(node, device)
    if size := best_tile_size(conv, device, layout.down, layout.across):
        return Winograd(node, device, layout.down, layout.across, size)
    if reads_much_padding(layout):
        return ConvByTaps(node, device, layout)
    return _direct(node, device, layout)


def create_planar(node: Node[Op], device: Device) -> NativeKernel:
    """For a convolution whose input is channels-first."""
    return _direct(node, device, layout_of(anchor_of(node), is_planar=True))


def _direct(node: Node[Op], device: Device, layout: Layout) -> NativeKernel:
    if has_few_columns(layout, device):
        return FewColumns(node, device, layout)
    return (GemmFp16 if takes_fp16(node, device, layout) else GemmF32)(node, device, layout)
