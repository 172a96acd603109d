"""Convolutions: as matrix products, or depthwise."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from lanewise.plugin import Call, Node, Operand
from lanewise_cl._device import Device
from lanewise_cl._expressions import zero_point_of
from lanewise_cl._kernels.base import lowers
from lanewise_cl._kernels.multiplying import MultiplyingKernel
from lanewise_cl._kernels.product import BatchStep, Gather, Product
from lanewise_cl._kernels.sliding import Sliding, rank_refusal
from lanewise_cl._kernels.sums import operand_refusal
from lanewise_cl._launch import Argument, Launch, c_type, ceil_div

_PIXELS_PER_ITEM = 4  # Neighbours share inputs in registers.
_MOST_UNROLLED_TAPS = 49
_ITEMS_TO_FILL_A_UNIT = 512


@lowers("Conv", "ConvTranspose")
class Convolution(MultiplyingKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node, device)
        op, (x, weights), y = self.node.op, self.node.inputs[:2], self.node.output
        self._window = window = Sliding.of(op.geometry(x, weights))
        groups, taps = op.group, math.prod(window.taps)
        channels, cols = x.sizes[-1] // groups, y.sizes[-1] // groups
        self._is_depthwise = op.name == "Conv" and channels == 1 and groups > 1
        if self._is_depthwise:
            self.name = f"depthwise_{'q8' if self.quantized else 'f32'}"
            self.arrange_weights((groups * cols, taps), (1, 0))
            return
        if op.name == "Conv":
            gather = Gather.MATRIX if window.is_pointwise else Gather.CONVOLUTION
            self.arrange_weights((groups, cols, channels, taps), (0, 3, 2, 1))
        else:
            gather = Gather.TRANSPOSED_CONVOLUTION
            self.arrange_weights((groups, channels, cols, taps), (0, 3, 1, 2))
        rows, depth = math.prod(y.sizes[:-1]), taps * channels
        step = BatchStep(x=channels, w=depth * cols, col=cols) if groups > 1 else BatchStep()
        self.plan(Product(rows, cols, depth, groups, step, gather, window), row_axes=y.rank - 1)

    @classmethod
    def refusal(cls, node: Node[Any]) -> str | None:
        op = node.op
        channel_axis = 0 if op.name == "Conv" else 1 if op.group == 1 else None
        return rank_refusal(node) or operand_refusal(node, channel_axis)

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        if self._is_depthwise:
            yield self._depthwise(call, x, weights)
        else:
            yield from self.multiply(call, x, weights, x_stride=x.type.sizes[-1])

    def _depthwise(self, call: Call, x: Operand, weights: Operand) -> Launch:
        window, sizes = self._window, self.node.output.sizes
        channels, multiplier = sizes[-1], sizes[-1] // x.type.sizes[-1]
        lanes = 4 if channels % 4 == 0 and multiplier == 1 else 1
        is_large = (
            math.prod(sizes) // (lanes * _PIXELS_PER_ITEM)
            >= self.device.traits.compute_units * _ITEMS_TO_FILL_A_UNIT
        )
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
        return Launch(
            "depthwise", arguments, (items,), defines, epilogue=self.epilogue(call, len(sizes) - 1, lanes)
        )
