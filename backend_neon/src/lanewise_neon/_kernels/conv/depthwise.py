"""Convolution with one filter for each channel."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise.plugin import Call, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.weights import WeightedKernel
from lanewise_neon._kernels.movement.copy import Walk, copy_steps
from lanewise_neon._kernels.sliding import LineKernel, axes_of, window_params
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, Step, vector_cycles


def is_depthwise(node: Node[ops.Conv]) -> bool:
    return bool(node.inputs[1].shape[:2] == (node.op.group, 1) and node.op.group > 1)


class Depthwise(WeightedKernel[ops.Conv], LineKernel):
    name = "conv_depthwise_f32"
    form = "taps by channels"

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device, takes_addend=False)
        geometry = self.op.geometry(*self.anchor.inputs)
        self.down, self.across = axes_of(geometry, upright=False)
        self._channels, self._taps = node.output.sizes[-1], math.prod(geometry.kernel)
        self.packed_bytes = self._channels * self._taps * FLOAT_BYTES

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        x, y = Walk(sources[0], (1, self._taps)), Walk(packed, (self._channels, 1))
        return copy_steps(linker, x, y, (self._taps, self._channels), FLOAT_BYTES)[0]  # A transpose.

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        window = window_params(call, linker, self._channels, self.down, self.across)
        after = self.epilogue.params(call, linker)
        params = linker.params(
            "depthwise_params",
            window=window,
            weights=packed,
            after=after,
            mixes_loads=self.device.schedule == "a55",
        )
        sizes = self.node.output.sizes
        cycles = vector_cycles(self.device, math.prod(sizes) * (self._taps + 6)) + self.epilogue.cycles
        return Step("depthwise", params, sizes[0] * self.down.output, cycles)
