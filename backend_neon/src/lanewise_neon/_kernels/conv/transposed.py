"""Transposed convolution, as an ordinary one with a set of columns for each phase of the stride."""

from __future__ import annotations

from typing import Any

from lanewise.plugin import Call, Node, WindowAxis
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.conv.direct import Window
from lanewise_neon._kernels.elementwise.chain import fuses_chain
from lanewise_neon._kernels.gemm.driver import by_rows
from lanewise_neon._kernels.gemm.weights import WeightedKernel
from lanewise_neon._kernels.sliding import axes_of, refuses_window
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, Step, ceil_div, round_up, vector_cycles
from lanewise_neon._registry import implements


def _phases(axis: WindowAxis) -> WindowAxis:
    """The ordinary convolution that has an output for each group of `stride` outputs of `axis`."""
    taps = ceil_div(axis.extent, axis.stride)
    first, last = axis.before // axis.stride, (axis.before + axis.output - 1) // axis.stride
    return WindowAxis(axis.input, last - first + 1, taps, before=taps - 1 - first)


@implements(ops.ConvTranspose, refuses=refuses_window, fuses=fuses_chain)
class ConvTranspose(WeightedKernel):
    name = "conv_transpose_f32"

    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node, device, takes_addend=False)
        op, lanes = self.anchor.op, device.constant("lanes")
        down, across = axes_of(op.geometry(*self.anchor.inputs))
        channels, self._group_channels = node.inputs[1].sizes[:2]
        self._window = window = Window(_phases(down), _phases(across), channels, op.group)
        self._down, self._across = (
            axis._replace(before=axis.before % axis.stride) for axis in (down, across)
        )
        cols = down.stride * across.stride * self._group_channels
        self.form = f"phases of {down[2:5]} by {across[2:5]} in {op.group} groups"
        self.packed_floats = window.down.kernel * window.across.kernel * channels * round_up(cols, lanes)

        line_floats = max(window.across.output * cols, 1)
        lines = max(device.level2_bytes // 8 // (line_floats * FLOAT_BYTES), 1)
        self._tiles = by_rows(max(window.down.output, 1), max(cols, 1), 1, lines)
        self._results_offset = round_up(window.scratch_floats(self._tiles), lanes)
        self.thread_floats = (
            self._results_offset + round_up(cols, lanes) + self._tiles.block_rows * line_floats
        )

    def pack_step(self, linker: Linker, source: Address, packed: Address, in_other_order: bool) -> Step:
        params = linker.params(
            "pack_phases_params",
            weights=source,
            packed=packed,
            down=self._down,
            across=self._across,
            group_inputs=self._window.channels // self._window.groups,
            group_channels=self._group_channels,
        )
        panels = ceil_div(self._tiles.cols, self.device.constant("gemm_nr")) if self.packed_floats else 0
        return Step("pack_phases", params, self._window.groups * panels, 2 * self.packed_floats)

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        after = self.epilogue.params(call, linker)
        params = linker.params(
            "conv_transpose_params",
            phases=self._window.params(call, linker)
            | {"weights": packed, "tiles": self._tiles, "after": after},
            down=self._down,
            across=self._across,
            group_channels=self._group_channels,
            results_offset=self._results_offset,
        )
        lines = self.node.output.sizes[0] * self._tiles.items
        cycles = vector_cycles(self.device, lines * self._window.across.output * self.packed_floats)
        return Step("conv_transpose", params, lines, cycles + self.epilogue.chain.cycles)
