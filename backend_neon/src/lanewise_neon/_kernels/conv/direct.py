"""Convolution: the choice of algorithm, and the direct one."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Node, Value, WindowAxis, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.conv.depthwise import Depthwise
from lanewise_neon._kernels.conv.winograd import Winograd, best_tile_size
from lanewise_neon._kernels.elementwise.chain import fuses_chain
from lanewise_neon._kernels.gemm.driver import Tiling, by_rows, tile_product
from lanewise_neon._kernels.gemm.weights import WeightedKernel, pack_panels
from lanewise_neon._kernels.sliding import LineKernel, axes_of, refuses_window, window_params
from lanewise_neon._kernels.views import row_stride, view
from lanewise_neon._link import Address, Linker, Step, round_up, vector_cycles
from lanewise_neon._native import lib
from lanewise_neon._registry import implements


@implements(ops.Conv, refuses=refuses_window, fuses=fuses_chain)
def create(node: Node[Any], device: Device) -> WeightedKernel:
    conv = anchor_of(node)
    geometry, weights = conv.op.geometry(*conv.inputs), conv.inputs[1]
    if weights.sizes[:2] == (conv.op.group, 1) and conv.op.group > 1:
        return Depthwise(node, device, geometry)
    down, across = axes_of(geometry)
    if conv.op.group == 1:
        if all(axis == WindowAxis(axis.input, axis.input) for axis in (down, across)):
            return Pointwise(node, device)
        if size := best_tile_size(conv, device, down, across):
            return Winograd(node, device, down, across, size)
    return Direct(node, device, down, across)


def create_planar(node: Node[Any], device: Device) -> WeightedKernel:
    """For a convolution whose input is channels-first."""
    conv = anchor_of(node)
    return Direct(node, device, *axes_of(conv.op.geometry(*conv.inputs)), is_planar=True)


class _Panels(WeightedKernel, LineKernel):
    """A convolution whose weights are, for each group, a matrix of (taps x input channels) x columns."""

    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node, device)
        weights = node.inputs[1]
        self.groups: int = self.anchor.op.group
        self.cols: int = weights.sizes[0] // self.groups
        self.depth: int = math.prod(weights.sizes[1:])
        self.form = f"filters in {self.groups} groups"
        self.packed_floats = self.groups * self.depth * round_up(self.cols, device.constant("lanes"))
        self.other_order = (0, *range(2, weights.rank), 1)  # TFLite's.

    def pack_step(self, linker: Linker, source: Address, packed: Address, in_other_order: bool) -> Step:
        taps = 1 if in_other_order else math.prod(self.node.inputs[1].sizes[2:])
        shape = {"depth": self.depth, "cols": self.cols, "taps": taps, "is_transposed": True}
        return pack_panels(linker, source, packed, self.groups, **shape)

    @property
    def cycles(self) -> int:
        pixels = max(math.prod(self.node.output.sizes[:-1]), 4)
        return vector_cycles(self.device, pixels * self.packed_floats) + self.epilogue.chain.cycles


class Pointwise(_Panels):
    """1x1 without stride or padding: a matrix product of all the pixels."""

    name = "conv_1x1_f32"

    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node, device)
        pixels = math.prod(node.output.sizes[:-1])
        self.tiles = tile_product(device, max(pixels, 1), max(self.cols, 1), self.depth)

    def work_by_lines(self) -> WindowAxis:
        _, height, width, _ = self.node.output.sizes
        self.tiles = by_rows(self.tiles.rows, self.cols, width, self.tiles.block_rows)
        return WindowAxis(height, height)

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        params = linker.params(
            "matmul_params",
            a=view(linker, linker.operand(call.inputs[0]), (), ()),
            b=view(linker, packed, (), ()),
            y=linker.operand(call.outputs[0]),
            depth=self.depth,
            a_stride=row_stride(call.inputs[0]),
            y_stride=row_stride(call.outputs[0]),
            tiles=self.tiles,
            after=self.epilogue.params(call, linker),
        )
        return Step("matmul", params, self.tiles.items, self.cycles)


class Window:
    """How a direct convolution reads its input."""

    def __init__(
        self, down: WindowAxis, across: WindowAxis, channels: int, groups: int, *, is_planar: bool = False
    ) -> None:
        self.down, self.across, self.channels, self.groups = down, across, channels, groups
        self.reads = lib.READ_PADDED if down.is_padded or across.is_padded else lib.READ_IN_PLACE
        if is_planar:
            self.reads = lib.READ_PLANAR

    @property
    def line_floats(self) -> int:
        """Of one line of input, with its padding."""
        return self.across.inputs_for(self.across.output) * self.channels

    def scratch_floats(self, tiles: Tiling) -> int:
        return (
            0
            if self.reads == lib.READ_IN_PLACE
            else self.down.inputs_for(tiles.block_rows) * self.line_floats
        )

    def params(self, call: Call, linker: Linker) -> dict[str, Any]:
        """The fields of `conv_params` that describe the input."""
        down, across = self.down, self.across
        pixel, line = self.channels, self.line_floats
        if self.reads == lib.READ_IN_PLACE:
            pixel = row_stride(call.inputs[0])
            line = across.input * pixel
        offsets, depth = [0], self.channels // self.groups
        for taps, step in ((across.kernel, across.dilation * pixel), (down.kernel, down.dilation * line)):
            if step == depth and len(offsets) == 1:  # These taps lie end to end, so they are one.
                depth *= taps
            else:
                offsets = [tap * step + offset for tap in range(taps) for offset in offsets]
        return {
            "window": window_params(call, linker, self.channels, down, across),
            "reads": self.reads,
            "groups": self.groups,
            "taps": len(offsets),
            "depth": depth,
            "tap_offsets": linker.new("size_t[]", offsets),
        }


class Direct(_Panels):
    name = "conv_direct_f32"

    def __init__(
        self,
        node: Node[Any],
        device: Device,
        down: WindowAxis,
        across: WindowAxis,
        *,
        is_planar: bool = False,
    ) -> None:
        super().__init__(node, device)
        channels = node.inputs[1].sizes[1] * self.groups
        self.window = Window(down, across, channels, self.groups, is_planar=is_planar)
        lines, pixels = max(down.output, 1), max(across.output, 1)
        read = min(down.stride, down.extent) * self.window.line_floats
        self.tiles = tile_product(device, lines, max(self.cols, 1), self.depth, pixels=pixels, read=read)
        if self.tiles.item_cols >= self.cols and self.window.reads != lib.READ_IN_PLACE:
            # The lines that blocks share are copied for each, so a block is at least twice as tall as they.
            least = 2 * (down.extent - down.stride) // down.stride // self.tiles.item_rows
            self.tiles = self.tiles._replace(block_items=max(self.tiles.block_items, least))
        self.thread_floats = self.window.scratch_floats(self.tiles)

    def strided(self) -> list[Value]:
        return [self.node.output] if self.window.reads == lib.READ_PLANAR else super().strided()

    def work_by_lines(self) -> WindowAxis | None:
        self.tiles = by_rows(self.tiles.rows, self.cols, 1, self.tiles.block_rows)
        return self.window.down if self.window.down.output == self.node.output.sizes[1] else None

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        after = self.epilogue.params(call, linker)
        params = linker.params(
            "conv_params", **self.window.params(call, linker), weights=packed, tiles=self.tiles, after=after
        )
        return Step("conv", params, self.node.output.sizes[0] * self.tiles.items, self.cycles)
