"""A convolution whose dilated taps often lie in the padding, as in DeepLab's head, skips those."""

from __future__ import annotations

from lanewise.plugin import Call, Node, Op, WindowAxis, hint, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.format_f32 import GemmF32
from lanewise_neon._kernels.gemm.layout import Layout
from lanewise_neon._kernels.gemm.tiling import Tiling, by_panels
from lanewise_neon._link import Address, Linker, Step
from lanewise_neon._native import lib

_MIN_CHANNELS = 32  # With fewer, adding up the taps' products costs more than is saved.
_MAX_SHARE_INSIDE = 0.8
_BLOCK_ROWS = 512


def _share_inside(axis: WindowAxis) -> float:
    """About how many of the taps lie in the image."""
    if axis.dilation == 1:
        return 1
    size, before = max(hint(axis.input), 1), hint(axis.before)
    shifts = (abs(tap * axis.dilation - before) for tap in range(axis.kernel)) if before else ()
    return 1 - sum(min(shift / size, 1) for shift in shifts) / axis.kernel


def reads_much_padding(layout: Layout) -> bool:
    is_deep = layout.groups == 1 and layout.channels >= _MIN_CHANNELS
    return is_deep and _share_inside(layout.down) * _share_inside(layout.across) <= _MAX_SHARE_INSIDE


class ConvByTaps(GemmF32[ops.Conv]):
    def __init__(self, node: Node[Op], device: Device, layout: Layout) -> None:
        super().__init__(node, device, layout)
        self.name, self.reads = "conv_by_taps_f32", lib.READ_IN_PLACE

    def choose_tiling(self) -> Tiling:
        layout, panel = self.layout, self.device.panel_cols("f32")
        lines, width, cols = (
            max_size(it, 1) for it in (layout.down.output, layout.across.output, layout.cols)
        )
        tiles = by_panels(lines, cols, 1, _BLOCK_ROWS // width, panel, self.device.threads)
        return tiles._replace(rows=lines * width, item_rows=tiles.item_rows * width)

    def thread_bytes(self) -> int:
        return self.device.size("conv_by_taps_scratch_bytes", tiles=self.tiles)

    def work_by_lines(self) -> None:
        return None

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        return super().compute_step(call, linker, packed)._replace(kernel="conv_by_taps")
