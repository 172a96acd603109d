"""Conversions, clamps and table lookups of quantised bytes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import RESULT, Call, Link, Needs, Node, Op, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, needs_bytes, scale_of
from lanewise_neon._link import Linker, NativeKernel, Step
from lanewise_neon._registry import implements

_GRAIN = 1024


class _Conversion(NativeKernel):
    """One of the kernels of `convert_i8.c`. An input after the first is a bound, or else a lookup's table."""

    def __init__(self, name: str, node: Node[Op], **fields: Any) -> None:
        self.name, self._node, self._fields = name, node, fields

    def configure(self) -> Needs:
        return Needs(
            absorbed=formats.constant_inputs(self._node, 1 + (self.name == "lookup_i8")), in_place=[0]
        )

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = linker.operand(call.inputs[0]), linker.operand(call.outputs[0])
        params = linker.params("convert_i8_params", x=x, y=y, **self._fields)
        if self.name == "lookup_i8":
            params.table = linker.operand(call.inputs[1])
        count = math.prod(self._node.output.sizes)
        return [Step(self.name, params, count, count // (16 if self.name == "clamp_i8" else 3), _GRAIN)]


def _refuses_quantize(node: Node[Op], device: Device) -> str | None:
    x = node.inputs[0]
    return needs_bytes(node.output) if x.element == np.float32 else needs_bytes(x, node.output)


@implements(ops.Quantize, refuses=_refuses_quantize, fuses=fuses_clamps)
def quantize(node: Node[Op], device: Device) -> NativeKernel:
    source, element = node.inputs[0].element, anchor_of(node).output.element
    format = formats.result_of(node).format(device)
    if source == np.float32:
        return _Conversion("quantize_i8", node, format=format, scale=scale_of(element))
    name = "clamp_i8" if formats.differ_only_in_sign(source, element) else "requantize_i8"
    ratio = scale_of(source) / scale_of(element)
    return _Conversion(name, node, x_format=format_of(source, device), format=format, scale=ratio)


@implements(ops.Dequantize, refuses=lambda node, device: needs_bytes(node.inputs[0]))
def dequantize(node: Node[Op], device: Device) -> NativeKernel:
    source = node.inputs[0].element
    return _Conversion("dequantize_i8", node, x_format=format_of(source, device), scale=scale_of(source))


def _clamped(node: Node[Op]) -> formats.Result | None:
    operands = (RESULT, *(index if value else None for index, value in enumerate(node.inputs) if index))
    return formats.Result(node.inputs[0].element).through(
        Link(node.op, operands, node.output.element), node.inputs
    )


@implements(
    ops.Relu, ops.Clip, refuses=lambda node, device: None if _clamped(node) else "is no clamp of bytes"
)
def clamp(node: Node[Op], device: Device) -> NativeKernel:
    result = _clamped(node)
    assert result is not None
    source = format_of(node.inputs[0].element, device)
    return _Conversion("clamp_i8", node, x_format=source, format=result.format(device))


@implements(ops.QuantizedLookup, refuses=lambda node, device: needs_bytes(node.output))
def lookup(node: Node[Op], device: Device) -> NativeKernel:
    return _Conversion("lookup_i8", node)
