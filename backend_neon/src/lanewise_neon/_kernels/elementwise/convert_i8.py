"""Conversions, clamps and table lookups of quantised bytes."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, is_bytes, needs_bytes, scale_of
from lanewise_neon._kernels.elementwise.formulas import as_link
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._registry import implements

_GRAIN = 1024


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
            result = None if is_a(self.op, ops.Quantize) else _clamped(node)
            self._fields["format"] = (result or formats.result_of(node)).format(device)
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
        params = linker.params("convert_i8_params", x=x, y=y, **self._fields)
        if is_a(self.op, ops.QuantizedLookup):
            params.table = linker.operand(call.inputs[1])
        count = math.prod(self.node.output.sizes)
        return [Step(self.name, params, count, count // (16 if self.name == "clamp_i8" else 3), _GRAIN)]
