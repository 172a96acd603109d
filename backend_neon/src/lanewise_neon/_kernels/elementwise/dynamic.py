"""Quantisation over a range that is measured while the model runs."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Needs, Node
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._link import Address, Linker, NativeKernel, Step, ceil_div, round_up
from lanewise_neon._native import ffi
from lanewise_neon._registry import implements

_PIECE_SIZE = 8192


class Quantizer:
    """Quantises stretches of `size` floats, each over its own range."""

    def __init__(self, ranges: int, size: int, *, symmetric: bool = False) -> None:
        self.ranges, self._size, self._symmetric = ranges, size, symmetric
        self._elements = ranges * size
        self._pieces = ranges * max(ceil_div(size, _PIECE_SIZE), 1)
        self.extremes_bytes = round_up(self._pieces * ffi.sizeof("float_extremes"), 64)
        self._y_offset_bytes = self.extremes_bytes + round_up(ranges * ffi.sizeof("dynamic_range"), 64)
        self.scratch_bytes = self._y_offset_bytes + self._elements

    def in_scratch(self, call: Call, linker: Linker, offset_bytes: int) -> dict[str, Address]:
        """All that the steps write, as `scratch_bytes` of a call's scratch."""
        starts = {"extremes": 0, "ranges": self.extremes_bytes, "y": self._y_offset_bytes}
        return {name: linker.operand(call.scratch, offset_bytes + start) for name, start in starts.items()}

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

    def __init__(self, node: Node[ops.DynamicQuantizeLinear], device: Device) -> None:
        self._quantizer = Quantizer(1, math.prod(node.inputs[0].sizes))

    def configure(self) -> Needs:
        return Needs(scratch_bytes=self._quantizer.extremes_bytes)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y, scale, zero_point, extremes = map(linker.operand, (*call.inputs, *call.outputs, call.scratch))
        return self._quantizer.steps(linker, x=x, y=y, extremes=extremes, scale=scale, zero_point=zero_point)
