"""Convolutions in which each output channel reads one input channel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from lanewise.plugin import Call, Node, Operand
from lanewise_cl._device import Device
from lanewise_cl._expressions import zero_point_of
from lanewise_cl._kernels.sliding import window_of
from lanewise_cl._kernels.sums import SummingKernel
from lanewise_cl._launch import Argument, Launch, c_type, ceil_div

_PIXELS_PER_ITEM = 4  # Neighbours share inputs in registers.
_MOST_UNROLLED_TAPS = 49
_ITEMS_TO_FILL_A_UNIT = 512


class Depthwise(SummingKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node, device)
        self.name = f"depthwise_{'q8' if self.quantized else 'f32'}"
        channels, _, *taps = self.node.inputs[1].sizes
        self.arrange_weights((channels, math.prod(taps)), (1, 0))

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        window, sizes = window_of(self.node), self.node.output.sizes
        channels, multiplier = sizes[-1], sizes[-1] // x.type.sizes[-1]
        lanes = 4 if channels % 4 == 0 and multiplier == 1 else 1
        enough = self.device.traits.compute_units * _ITEMS_TO_FILL_A_UNIT
        is_large = math.prod(sizes) // (lanes * _PIXELS_PER_ITEM) >= enough
        unrolled = math.prod(window.taps) <= _MOST_UNROLLED_TAPS
        pixels = _PIXELS_PER_ITEM if is_large and unrolled and window.dilation.x == 1 else 1
        defines: dict[str, int | str] = {
            "X": c_type(x),
            "W": c_type(weights),
            "QUANTIZED": self.quantized,
            "PIXELS": pixels,
            "TAPS_Y": window.taps.y if unrolled else "s.taps.y",
            "TAPS_X": window.taps.x if unrolled else "s.taps.x",
            "STRIDE_X": window.stride.x if pixels > 1 else "s.stride.x",
            "DILATION_X": 1 if pixels > 1 else "s.dilation.x",
        }
        items = sizes[0] * window.output.y * ceil_div(window.output.x, pixels) * channels // lanes
        zero_points = [zero_point_of(value) for value in self.node.inputs[:2]]
        arguments: list[Argument] = [x, weights, window, items, channels, multiplier, *zero_points]
        yield Launch(
            "depthwise", arguments, (items,), defines, epilogue=self.epilogue(call, len(sizes) - 1, lanes)
        )
