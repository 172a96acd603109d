"""Convolution with one filter for each channel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from lanewise.plugin import Call, Geometry, Node, WindowAxis
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.weights import WeightedKernel
from lanewise_neon._kernels.sliding import LineKernel, axes_of, window_params
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, Step, vector_cycles


class Depthwise(WeightedKernel[ops.Conv], LineKernel):
    name = "conv_depthwise_f32"
    form = "taps by channels"

    def __init__(self, node: Node[Any], device: Device, geometry: Geometry) -> None:
        super().__init__(node, device, takes_addend=False)
        self.down, self.across = axes_of(geometry, upright=False)
        self._channels, self._taps = node.output.sizes[-1], math.prod(geometry.kernel)
        self.packed_bytes = self._channels * self._taps * FLOAT_BYTES

    def work_by_lines(self) -> WindowAxis | None:
        return self.down if self.down.output == self.node.output.sizes[1] else None

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        shape = {"channels": self._channels, "taps": self._taps}
        params = linker.params("pack_depthwise_params", weights=sources[0], packed=packed, **shape)
        return Step("pack_depthwise", params, self._channels)

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        window = window_params(call, linker, self._channels, self.down, self.across)
        after = self.epilogue.params(call, linker)
        params = linker.params("depthwise_params", window=window, weights=packed, after=after)
        sizes = self.node.output.sizes
        cycles = vector_cycles(self.device, math.prod(sizes) * (self._taps + 6)) + self.epilogue.cycles
        return Step("depthwise", params, sizes[0] * self.down.output, cycles)
