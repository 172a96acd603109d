"""Conversions, clamps and lookups of quantised bytes, and quantisation over a range measured at run time."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node, Op, is_a, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, is_bytes, needs_bytes, scale_of
from lanewise_neon._kernels.elementwise.formulas import as_link
from lanewise_neon._link import Address, Linker, NativeKernel, NodeKernel, Step, aligned, ceil_div
from lanewise_neon._native import ffi
from lanewise_neon._registry import implements

_GRAIN = 1024
_PIECE_SIZE = 8192


def _clamped(node: Node[Op]) -> formats.Result | None:
    return formats.Result(node.inputs[0].element).through(as_link(node), node.inputs)


def _refuses_quantize(node: Node[Op], device: Device) -> str | None:
    x = node.inputs[0]
    return needs_bytes(node.output) if x.element == "float32" else needs_bytes(x, node.output)


@implements(ops.Quantize, refuses=_refuses_quantize, fuses=fuses_clamps)
@implements(ops.Dequantize, refuses=lambda node, device: needs_bytes(node.inputs[0]))
@implements(ops.Relu, ops.Clip, refuses=lambda node, _: None if _clamped(node) else "is no clamp of bytes")
@implements(ops.QuantizedLookup, refuses=lambda node, device: needs_bytes(node.output))
class ByteConversion(NodeKernel[Op]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        source, target = node.inputs[0].element, self.anchor.output.element
        self._fields: dict[str, Any] = {"x_format": format_of(source, device)} if is_bytes(source) else {}
        if is_a(self.op, ops.QuantizedLookup):
            self.name = "lookup_i8"
        elif is_a(self.op, ops.Dequantize):
            self.name, self._fields["scale"] = "dequantize_i8", scale_of(source)
        else:
            clamp = None if is_a(self.op, ops.Quantize) else _clamped(node)
            self._fields["format"] = clamp.format(device) if clamp else formats.result_format(node, device)
            if source == "float32":
                self.name, self._fields["scale"] = "quantize_i8", scale_of(target)
            else:
                self.name = "clamp_i8" if formats.differ_only_in_sign(source, target) else "requantize_i8"
                self._fields["scale"] = scale_of(source) / scale_of(target)

    def configure(self) -> Needs:
        first_bound = 2 if is_a(self.op, ops.QuantizedLookup) else 1
        return Needs(absorbed=formats.constant_inputs(self.node, first_bound), in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = linker.operand(call.inputs[0]), linker.operand(call.outputs[0])
        table = linker.operand(call.inputs[1] if is_a(self.op, ops.QuantizedLookup) else None)
        params = linker.params("convert_i8_params", x=x, y=y, table=table, **self._fields)
        count = math.prod(self.node.output.sizes)
        return [Step(self.name, params, count, count // (16 if self.name == "clamp_i8" else 3), _GRAIN)]


class Quantizer:
    """Quantises stretches of `size` floats, each over its own range."""

    def __init__(self, ranges: int, size: int, *, symmetric: bool = False) -> None:
        self.ranges, self._size, self._symmetric = ranges, size, symmetric
        self._elements = ranges * size
        self._pieces = ranges * max_size(ceil_div(size, _PIECE_SIZE), 1)
        self.extremes_bytes = aligned(self._pieces * ffi.sizeof("float_extremes"))
        self._y_offset_bytes = self.extremes_bytes + aligned(ranges * ffi.sizeof("dynamic_range"))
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
