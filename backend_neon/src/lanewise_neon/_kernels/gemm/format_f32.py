"""The float32 format."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise.plugin import Array, Node, Op, Value, WindowAxis, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.driver import GemmKernel
from lanewise_neon._kernels.gemm.halves import HalvingKernel
from lanewise_neon._kernels.gemm.layout import GemmOp, Layout
from lanewise_neon._kernels.gemm.tiling import ITEMS_PER_THREAD, Tiling, by_panels, by_rows, either
from lanewise_neon._kernels.sliding import LineKernel
from lanewise_neon._link import FLOAT_BYTES, OpT, ceil_div, is_less, vector_cycles
from lanewise_neon._microkernels import Microkernel
from lanewise_neon._native import lib

_LEVEL1_BLOCK_BYTES = 24 << 10  # Inputs and results of a block that is to stay in a 32 KiB cache.
_MIN_BLOCK_TILES = 8  # So many tiles of rows share each reading of a panel.
_MIN_HALVED_WEIGHTS = 1 << 15  # Fewer stay in cache, where widening them would only cost time.


def may_halve(weights: Value) -> bool:
    return weights.is_constant and weights.rank == 2 and math.prod(weights.sizes) >= _MIN_HALVED_WEIGHTS


class GemmF32(GemmKernel[OpT], LineKernel):
    format = "f32"

    def __init__(self, node: Node[Op], device: Device, layout: Layout, *, takes_addend: bool = True) -> None:
        super().__init__(node, device, layout, takes_addend=takes_addend)
        if isinstance(self.op, ops.Conv):
            self.name = "conv_direct_f32" if layout.stack else "conv_1x1_f32"
            self.form = f"filters in {layout.groups} groups"
        else:
            self.name = "matmul_f32"
            self.form = (
                "panels of transpose" if isinstance(self.op, ops.Gemm) and self.op.trans_b else "panels"
            )

    def choose_tiling(self) -> Tiling:
        """Blocks of whole lines.

        Small weights stay in cache while short blocks stream past them. Large ones stream past as many lines
        as stay in cache.
        """
        device, down, across = self.device, self.layout.down, self.layout.across
        lines, width, cols = (max_size(size, 1) for size in (down.output, across.output, self.layout.cols))
        read = max_size(min(down.stride, down.extent) * across.inputs_for(width) * self.layout.channels, 1)
        depth = down.kernel * across.kernel * self.layout.channels // self.layout.groups
        tile_rows = device.microkernel("f32").rows
        unit, min_lines = ceil_div(tile_rows, width), ceil_div(_MIN_BLOCK_TILES * tile_rows, width)

        short_block = max_size(_LEVEL1_BLOCK_BYTES // ((read + width * cols) * FLOAT_BYTES), min_lines)
        short = self._tall_enough(by_rows(lines, cols, 1 if width > 1 else unit, short_block))
        tall_block = max_size(device.level2_bytes * 2 // 5 // (read * FLOAT_BYTES), min_lines)
        panel = device.panel_cols("f32")
        tall = by_panels(lines, cols, unit, tall_block, panel, device.threads)
        if self.reads != lib.READ_IN_PLACE and cols <= panel:
            tall = self._tall_enough(tall)

        has_large_weights = is_less(device.level2_bytes // 2, depth * cols * FLOAT_BYTES)
        has_few_lines = is_less(lines, ITEMS_PER_THREAD * unit * device.threads)
        tiles = either(max_size(has_large_weights, has_few_lines), tall, short)
        return tiles._replace(rows=lines * width, item_rows=tiles.item_rows * width)

    def _tall_enough(self, tiles: Tiling) -> Tiling:
        """Each block copies the lines that it shares with the next, so make it twice as tall as those."""
        if self.reads == lib.READ_IN_PLACE:
            return tiles
        down = self.layout.down
        min_items = 2 * (down.extent - down.stride) // down.stride // tiles.item_rows
        return tiles._replace(block_items=max_size(tiles.block_items, min_items))

    def choose_microkernel(self) -> Microkernel:
        """The f16 format widens its weights for the float32 tile."""
        return self.device.microkernel("f32" if self.format == "f16" else self.format, self.layout.rows)

    def cycles(self) -> int:
        matrix_floats = self.panels.weight_count // max_size(math.prod(self.layout.matrices), 1)
        rows = max_size(self.layout.rows, 4)  # A single row waits for memory, not for arithmetic.
        return vector_cycles(self.device, math.prod(self.layout.stack) * rows * matrix_floats)

    def work_by_lines(self) -> WindowAxis | None:
        if not isinstance(self.op, ops.Conv):
            return None
        _, height, width, _ = self.node.output.sizes
        self.tiles = by_rows(self.tiles.rows, self.layout.cols, width, self.tiles.block_rows)
        return self.layout.down if self.layout.stack else WindowAxis(height, height)


class GemmF16(HalvingKernel[GemmOp], GemmF32[GemmOp]):
    """Takes the f16 format if its weights turn out to fit 16 bits, and the f32 format if not."""

    format = "f16"  # Assumed until the weights are packed, as it needs more scratch than f32.

    def __init__(self, node: Node[Op], device: Device, layout: Layout) -> None:
        super().__init__(node, device, layout)
        self.form = f"narrowest {self.form}"

    def floats_among(self, arrays: Sequence[Array]) -> Sequence[Array]:
        return arrays

    def store_floats_as(self, float_type: int) -> None:
        self.format = "f32" if float_type == lib.AS_FLOAT32 else "f16"
        self.name = "matmul_f32" if float_type == lib.AS_FLOAT32 else "matmul_f32_by_16_bits"
        self.shape_panels(floats=float_type)
