"""Transposed convolution, as an ordinary one with a set of columns for each phase of the stride."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise.plugin import Call, Node, Op, WindowAxis, anchor_of, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import fuses_chain
from lanewise_neon._kernels.gemm.few_columns import few_columns_tiling, has_few_columns
from lanewise_neon._kernels.gemm.format_f32 import GemmF32
from lanewise_neon._kernels.gemm.layout import Layout
from lanewise_neon._kernels.gemm.tiling import Tiling, by_rows
from lanewise_neon._kernels.sliding import axes_of, refuses_window
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, Step, ceil_div
from lanewise_neon._registry import implements


def _phases(axis: WindowAxis) -> WindowAxis:
    """The ordinary convolution that has an output for each group of `stride` outputs of `axis`."""
    taps = ceil_div(axis.extent, axis.stride)
    first, last = axis.before // axis.stride, (axis.before + axis.output - 1) // axis.stride
    return WindowAxis(axis.input, last - first + 1, taps, before=taps - 1 - first)


@implements(ops.ConvTranspose, refuses=refuses_window, fuses=fuses_chain)
class ConvTranspose(GemmF32[ops.ConvTranspose]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        anchor: Node[ops.ConvTranspose] = anchor_of(node)
        down, across = axes_of(anchor.op.geometry(*anchor.inputs))
        (channels, group_channels), groups = node.inputs[1].sizes[:2], anchor.op.group
        cols, batch = down.stride * across.stride * group_channels, node.output.sizes[:1]
        layout = Layout(_phases(down), _phases(across), channels, cols, groups, batch, batch)
        self._has_few_columns = has_few_columns(layout, device)
        super().__init__(node, device, layout, takes_addend=False)
        self.name = "conv_transpose_f32"
        self.form = f"phases of {down[2:5]} by {across[2:5]} in {groups} groups"
        self._group_channels = group_channels
        self._axes = {
            "down": down._replace(before=down.before % down.stride),
            "across": across._replace(before=across.before % across.stride),
        }

    def choose_tiling(self) -> Tiling:
        """Blocks of whole lines, whose results stay in cache until they are dealt out."""
        if self._has_few_columns:
            return few_columns_tiling(self.layout, self.device)
        width, cols = max_size(self.layout.across.output, 1), max_size(self.layout.cols, 1)
        block_rows = self.device.level2_bytes // 8 // (self.layout.groups * cols * FLOAT_BYTES)
        return by_rows(max_size(self.layout.rows, 1), cols, width, block_rows)

    def thread_bytes(self) -> int:
        return self.device.size(
            "conv_transpose_scratch_bytes",
            phases=self.scratch_fields(),
            has_few_columns=self._has_few_columns,
        )

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        inputs = self.layout.channels // self.layout.groups
        # Packing runs at once, so it would pin the image's sizes, which it does not need.
        taps = {
            name: axis._replace(input=1, output=1, before=0, after=0) for name, axis in self._axes.items()
        }
        params = linker.params(
            "pack_phases_params",
            weights=sources[0],
            packed=packed,
            group_inputs=inputs,
            group_channels=self._group_channels,
            **taps,
        )
        return Step("pack_phases", params, self.panels.count, 2 * self.panels.weight_count)

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        params = linker.params(
            "conv_transpose_params",
            phases=self.fields(call, linker, packed),
            group_channels=self._group_channels,
            has_few_columns=self._has_few_columns,
            **self._axes,
        )
        lines = math.prod(self.layout.stack) * self.tiles.items
        return Step("conv_transpose", params, lines, self.cycles() + self.epilogue.cycles)
