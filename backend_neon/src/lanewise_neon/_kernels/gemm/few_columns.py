"""Float convolutions and products with so few columns that vectors had better run along the pixels."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Node, Op, TracedSize, max_size, min_size
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.format_f32 import GemmF32
from lanewise_neon._kernels.gemm.layout import GemmOp, Layout
from lanewise_neon._kernels.gemm.tiling import Tiling, by_rows
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, Step, ceil_div, vector_cycles

_MAX_CHANNELS = 1024  # With more, the planes of even one tile would outgrow the cache.
_TILE_VECTORS = 4
_LEVEL1_BYTES = 20 << 10
# Lines that two blocks share are transposed twice, so a block has at least this many for each of those.
_MIN_LINES = 4


def has_few_columns(layout: Layout, device: Device) -> bool:
    """A small image would not fill the vectors either. One of open sizes is taken to be large."""
    lanes = device.constant("lanes")
    is_large = isinstance(layout.rows, TracedSize) or layout.rows >= 2 * lanes
    return is_large and 0 < 2 * layout.cols <= lanes and 0 < layout.channels <= _MAX_CHANNELS


def few_columns_tiling(layout: Layout, device: Device) -> Tiling:
    """Blocks of whole lines. Their planes fit the level 1 cache, unless they would share too many lines."""
    down, across, channels, cols, groups, *_ = layout
    width = max_size(across.output, 1)
    line_floats = down.stride * across.inputs_for(width) * channels + width * groups * cols
    unit = ceil_div(_TILE_VECTORS * device.constant("lanes"), width)
    shared = max(down.extent - down.stride, 0) // down.stride
    in_level1, in_level2 = (
        it // (line_floats * FLOAT_BYTES) for it in (_LEVEL1_BYTES, device.level2_bytes // 3)
    )
    lines = max_size(in_level1, min_size(_MIN_LINES * shared, in_level2), shared, unit)
    return by_rows(max_size(layout.rows, 1), cols, unit * width, lines * width)


class FewColumns(GemmF32[GemmOp]):
    def __init__(self, node: Node[Op], device: Device, layout: Layout) -> None:
        super().__init__(node, device, layout, takes_addend=False)
        self.name = self.name.replace("_f32", "_few_columns_f32")

    def must_gather(self, tap_depth: int) -> bool:
        return self.layout.across.stride > 1

    def choose_tiling(self) -> Tiling:
        return few_columns_tiling(self.layout, self.device)

    def thread_bytes(self) -> int:
        return self.device.size("few_columns_scratch_bytes", **self.scratch_fields())

    def cycles(self) -> int:
        layout = self.layout
        transposed = 8 * (layout.channels + layout.groups * layout.cols)
        pixels = math.prod(layout.stack) * layout.rows
        return vector_cycles(self.device, pixels * (self.panels.weight_count + transposed))

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        return super().compute_step(call, linker, packed)._replace(kernel="few_columns")
