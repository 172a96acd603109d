"""The GEMM driver, `csrc/kernels/gemm/driver.c`. A format is a subclass of `GemmKernel`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from lanewise.plugin import Call, Node, Op, Value, dense_strides
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.layout import Layout, column_axis
from lanewise_neon._kernels.gemm.tiling import Tiling
from lanewise_neon._kernels.gemm.weights import Panels, WeightedKernel
from lanewise_neon._kernels.sliding import window_params
from lanewise_neon._kernels.views import view
from lanewise_neon._link import NULL, Address, Linker, OpT, Step
from lanewise_neon._microkernels import Microkernel
from lanewise_neon._native import lib


class GemmKernel(WeightedKernel[OpT]):
    """A convolution or a matrix multiplication. The members up to `__init__` are what a format states."""

    format: str  # As in `lw_format_NAME`, and in the table of microkernels.
    panel_fields: Mapping[str, int] = {}  # The fields of the C `panels` that this format sets.
    keeps_zero_point = False  # See the C `panels`.

    def must_gather(self, tap_depth: int) -> bool:
        """Whether its tiles need a copy of the input even where there is no padding."""
        return False

    def choose_tiling(self) -> Tiling:
        raise NotImplementedError

    def choose_microkernel(self) -> Microkernel:
        return self.device.microkernel(self.format, self.layout.rows)

    def cycles(self) -> int:
        """The rough cost of the multiplications."""
        raise NotImplementedError

    def pack_fields(self, linker: Linker, sources: Sequence[Address]) -> dict[str, Any]:
        """Its own fields of `pack_params`."""
        return {}

    def __init__(self, node: Node[Op], device: Device, layout: Layout, *, takes_addend: bool = True) -> None:
        super().__init__(node, device, takes_addend=takes_addend)
        self.layout, self.reads = layout, lib.READ_IN_PLACE
        if layout.is_planar:
            self.reads = lib.READ_PLANAR
        elif layout.is_padded or self.must_gather(self._taps()[1]):
            self.reads = lib.READ_GATHERED
        self.shape_panels()
        self.tiles = self.choose_tiling()
        rank = node.inputs[1].rank
        if isinstance(self.op, ops.Conv):
            self.other_order = (0, *range(2, rank), 1)  # As TFLite stores its weights.
        elif isinstance(self.op, ops.MatMul | ops.Gemm) and rank > 1:
            self.other_order = (*range(rank - 2), rank - 1, rank - 2)

    def shape_panels(self, **fields: int) -> None:
        """`fields` are further fields of the C `panels`."""
        layout, (offsets, depth) = self.layout, self._taps()
        self.panels = Panels(
            self.device,
            self.format,
            math.prod(layout.matrices),
            groups=layout.groups,
            cols=layout.cols,
            taps=len(offsets),
            depth=depth,
            keeps_zero_point=self.keeps_zero_point,
            **self.panel_fields,
            **fields,
        )
        self.packed_bytes = self.panels.size_bytes

    def _taps(self, x_stride: int = 0) -> tuple[list[int], int]:
        """Where each tap of a window starts, in the input or in its gathered copy, and how deep each is."""
        down, across, channels = self.layout.down, self.layout.across, self.layout.channels
        pixel, width = channels, across.inputs_for(across.output)
        if self.reads == lib.READ_IN_PLACE:
            pixel, width = x_stride or channels, across.input
        offsets, depth = [0], channels // self.layout.groups
        for axis, step in ((across, across.dilation * pixel), (down, down.dilation * width * pixel)):
            if axis.kernel == 1:
                continue
            if len(offsets) == 1 and step == depth:  # These taps lie end to end, so they are one.
                depth *= axis.kernel
            else:
                offsets = [tap * step + offset for tap in range(axis.kernel) for offset in offsets]
        return offsets, depth

    def strided(self) -> list[Value]:
        if self.node.inputs[1].rank == 1:  # Then the result's last axis counts rows.
            return []
        return [self.node.output] if self.layout.is_planar else super().strided()

    def scratch_fields(self) -> dict[str, Any]:
        """The fields of `gemm_params` that its scratch depends on."""
        window = {"channels": self.layout.channels, "down": self.layout.down, "across": self.layout.across}
        return {"window": window, "reads": self.reads, "shape": self.panels.shape, "tiles": self.tiles}

    def thread_bytes(self) -> int:
        return self.device.size("gemm_driver_scratch_bytes", **self.scratch_fields())

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        w = self.node.inputs[1]
        if isinstance(self.op, ops.Conv):
            is_transposed, window_size = True, 1 if in_other_order else math.prod(w.sizes[2:])
        else:
            is_transposed, window_size = (w.rank > 1 and column_axis(self.anchor) == 0) != in_other_order, 1
        fields = {"weights": sources[0], "packed": packed, **self.pack_fields(linker, sources)}
        return self.panels.pack_step(linker, window_size, is_transposed=is_transposed, **fields)

    def fields(self, call: Call, linker: Linker, packed: Address) -> dict[str, Any]:
        """The C `gemm_params`."""
        layout = self.layout
        window = window_params(call, linker, layout.channels, layout.down, layout.across)
        if self.node.inputs[1].rank == 1:
            window["y_stride"] = 1
        offsets, depth = self._taps(window["x_stride"])
        return {
            "window": window,
            "reads": self.reads,
            "tap_offsets": linker.new("size_t[]", offsets),
            "weights": packed,
            "shape": self.panels.shape | {"taps": len(offsets), "depth": depth},
            "images": _broadcast(linker, layout.images, layout.stack),
            "matrices": _broadcast(linker, layout.matrices, layout.stack),
            "tile": self.choose_microkernel().function,
            "tiles": self.tiles,
            "after": self.epilogue.params(call, linker),
        }

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        params = linker.params("gemm_params", **self.fields(call, linker, packed))
        items = math.prod(self.layout.stack) * self.tiles.items
        return Step("gemm_driver", params, items, self.cycles() + self.epilogue.cycles)


def _broadcast(linker: Linker, sizes: tuple[int, ...], stack: tuple[int, ...]) -> dict[str, Any]:
    """A C `view` that says which of an operand's matrices each result of the stack reads."""
    strides = [stride * (size > 1) for size, stride in zip(sizes, dense_strides(sizes), strict=True)]
    return view(linker, NULL, stack, [0] * (len(stack) - len(sizes)) + strides)
