"""Convolutions in which each output channel reads one input channel."""

from __future__ import annotations

import math
from collections.abc import Iterator

from lanewise.plugin import Call, Node, Op, Operand, hint
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._kernels.gemm.sums import SummingKernel
from lanewise_cl._kernels.sliding import axes_of, sliding_struct
from lanewise_cl._launch import Argument, Defines, Launch, c_type, ceil_div

_PIXELS_PER_ITEM = 4  # Neighbours share inputs in registers.
_MAX_UNROLLED_TAPS = 49
_ITEMS_TO_FILL_A_UNIT = 512


class Depthwise(SummingKernel[ops.Conv]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self.name = f"depthwise_{self.format}"
        channels, _, *taps = self.node.inputs[1].sizes
        self.arrange_weights((channels, math.prod(taps)), (1, 0))

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        down, across = axes_of(self.node.op.geometry(*self.node.inputs[:2]))
        window, sizes = sliding_struct((down, across)), self.node.output.sizes
        channels, multiplier = sizes[-1], sizes[-1] // x.type.sizes[-1]
        lanes = 4 if channels % 4 == 0 and multiplier == 1 else 1
        enough = self.device.hardware.compute_units * _ITEMS_TO_FILL_A_UNIT
        is_large = hint(math.prod(sizes)) // (lanes * _PIXELS_PER_ITEM) >= enough
        unrolled = down.kernel * across.kernel <= _MAX_UNROLLED_TAPS
        pixels = _PIXELS_PER_ITEM if is_large and unrolled and across.dilation == 1 else 1
        defines: Defines = {
            "X": c_type(x),
            "W": c_type(weights),
            "QUANTIZED": self.quantized,
            "PIXELS": pixels,
            "TAPS_Y": down.kernel if unrolled else "s.taps.y",
            "TAPS_X": across.kernel if unrolled else "s.taps.x",
            "STRIDE_X": across.stride if pixels > 1 else "s.stride.x",
            "DILATION_X": 1 if pixels > 1 else "s.dilation.x",
        }
        items = sizes[0] * down.output * ceil_div(across.output, pixels) * channels // lanes
        arguments: list[Argument] = [x, weights, window, items, channels, multiplier, *self.zero_points]
        yield self.epilogue(call, len(sizes) - 1, lanes).launch("conv/depthwise", arguments, defines, items)
