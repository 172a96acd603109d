"""Convolutions in which each output channel reads one input channel, or only a few."""

from __future__ import annotations

import math
from collections.abc import Iterator

from lanewise.plugin import Call, Needs, Node, Op, Operand, Value, hint
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device, Hardware
from lanewise_cl._kernels.gemm.sums import SummingKernel
from lanewise_cl._kernels.sliding import axes_of, sliding_struct
from lanewise_cl._launch import Argument, Defines, Launch, c_type, ceil_div, is_aligned, pixel_stride

_PIXELS_PER_ITEM = 4  # Neighbours share inputs in registers.
_MAX_UNROLLED_TAPS = 49
_FEW_TERMS = 25  # Beyond this, unrolling the rows of taps too made a 7x7 layer a third slower on an H100.
_ITEMS_TO_FILL_A_UNIT = 512


class Depthwise(SummingKernel[ops.Conv]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        channels, self._inputs, *taps = self.node.inputs[1].sizes  # The inputs are those of one group.
        self.name = f"{'grouped' if self._inputs > 1 else 'depthwise'}_{self.format}"
        self.arrange_weights((channels, self._inputs, math.prod(taps)), (2, 1, 0))

    @staticmethod
    def suits(node: Node[ops.Conv], hardware: Hardware) -> bool:
        """A GEMM for each of many small groups would leave most of its tile empty."""
        (channels, inputs, *_), groups = node.inputs[1].sizes, node.op.group
        if groups == 1 or inputs == 1:
            return groups > 1
        # With eight inputs, a work-item's long loop pays only where many others hide its latency.
        has_few_inputs = inputs == 4 or (inputs == 8 and _fills(hardware, node.output, lanes=4))
        return has_few_inputs and channels // groups in (4, 8)

    def configure(self) -> Needs:
        """Groups are loaded as vectors, which a gap might misalign."""
        return super().configure() if self._inputs > 1 else self.needs_with_pixel_gaps()

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        down, across = axes_of(self.node.op.geometry(*self.node.inputs[:2]))
        window, sizes = sliding_struct((down, across)), self.node.output.sizes
        channels, outputs = sizes[-1], sizes[-1] // self.node.op.group
        has_vectors = self._inputs > 1 or (outputs == 1 and is_aligned(x, 4, channels, pixel_stride(x)))
        lanes = 4 if has_vectors else 1
        is_large = _fills(self.device.hardware, self.node.output, lanes)
        unrolled = down.kernel * across.kernel <= _MAX_UNROLLED_TAPS
        pixels = _PIXELS_PER_ITEM if is_large and unrolled and across.dilation == 1 else 1
        defines: Defines = {
            "X": c_type(x),
            "W": c_type(weights),
            "QUANTIZED": self.quantized,
            "GROUP_INPUTS": int(self._inputs),
            "PIXELS": pixels,
            "TAPS_Y": down.kernel if unrolled else "s.taps.y",
            "UNROLLED_ROWS": down.kernel if down.kernel * across.kernel * self._inputs <= _FEW_TERMS else 1,
            "TAPS_X": across.kernel if unrolled else "s.taps.x",
            "STRIDE_X": across.stride if pixels > 1 else "s.stride.x",
            "DILATION_X": 1 if pixels > 1 else "s.dilation.x",
        }
        items = sizes[0] * down.output * ceil_div(across.output, pixels) * channels // lanes
        arguments: list[Argument] = [
            x, weights, window, items, channels, outputs, pixel_stride(x), *self.zero_points
        ]  # fmt: skip
        yield self.epilogue(call, len(sizes) - 1, lanes).launch("conv/depthwise", arguments, defines, items)


def _fills(hardware: Hardware, y: Value, lanes: int) -> bool:
    """Whether there are enough work-items even if each takes several pixels."""
    items = hint(math.prod(y.sizes)) // (lanes * _PIXELS_PER_ITEM)
    return items >= hardware.compute_units * _ITEMS_TO_FILL_A_UNIT
