"""Quantisation over a range that is measured while the model runs."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._link import Address, Linker, NativeKernel, Step, ceil_div, round_up
from lanewise_neon._registry import implements

_PIECE_SIZE = 8192


class Quantizer:
    """Quantises `stretches` of floats, each of `size` elements and each over its own range."""

    def __init__(self, stretches: int, size: int, *, symmetric: bool = False) -> None:
        self._size, self._symmetric = size, symmetric
        self._elements = stretches * size
        self._pieces = stretches * max(ceil_div(size, _PIECE_SIZE), 1)
        self.extremes_bytes = round_up(8 * self._pieces, 64)

    def steps(self, linker: Linker, **operands: Address) -> list[Step]:
        params = linker.params(
            "dynamic_i8_params",
            stretch_size=self._size,
            piece_size=_PIECE_SIZE,
            symmetric=self._symmetric,
            **operands,
        )
        return [
            Step("extremes_f32", params, self._pieces, cycles=self._elements // 8),
            Step("quantize_dynamic_i8", params, self._pieces, cycles=self._elements // 3),
        ]


@implements(ops.DynamicQuantizeLinear, refuses=lambda node, device: None)
class DynamicQuantizeLinear(NativeKernel):
    name = "quantize_dynamic_i8"

    def __init__(self, node: Node[Any], device: Device) -> None:
        self._quantizer = Quantizer(1, math.prod(node.inputs[0].sizes))

    def configure(self) -> Needs:
        return Needs(scratch_bytes=self._quantizer.extremes_bytes)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y, scale, zero_point, extremes = map(linker.operand, (*call.inputs, *call.outputs, call.scratch))
        return self._quantizer.steps(linker, x=x, y=y, extremes=extremes, scale=scale, zero_point=zero_point)
