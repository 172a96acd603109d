"""Conversions, clamps, tables, sums and products of quantised tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import RESULT, Call, Link, Needs, Node, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, needs_bytes, scale_of
from lanewise_neon._kernels.views import broadcast_strides, input_of, merge_axes
from lanewise_neon._link import Linker, NativeKernel, Step
from lanewise_neon._registry import implements

_GRAIN = 1024


class _Conversion(NativeKernel):
    """One of `convert.c`'s kernels."""

    def __init__(self, name: str, node: Node[Any], **fields: Any) -> None:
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


def _refuses_quantize(node: Node[Any], device: Device) -> str | None:
    x = node.inputs[0]
    return needs_bytes(node.output) if x.element == np.float32 else needs_bytes(x, node.output)


@implements(ops.Quantize, refuses=_refuses_quantize, fuses=fuses_clamps)
def quantize(node: Node[Any], device: Device) -> NativeKernel:
    source, element = node.inputs[0].element, anchor_of(node).output.element
    format = formats.result_of(node).format(device)
    if source == np.float32:
        return _Conversion("quantize_i8", node, format=format, scale=scale_of(element))
    name = "clamp_i8" if formats.differ_only_in_sign(source, element) else "requantize_i8"
    ratio = scale_of(source) / scale_of(element)
    return _Conversion(name, node, x_format=format_of(source, device), format=format, scale=ratio)


@implements(ops.Dequantize, refuses=lambda node, device: needs_bytes(node.inputs[0]))
def dequantize(node: Node[Any], device: Device) -> NativeKernel:
    source = node.inputs[0].element
    return _Conversion("dequantize_i8", node, x_format=format_of(source, device), scale=scale_of(source))


def _clamped(node: Node[Any]) -> formats.Result | None:
    operands = (RESULT, *(index if value else None for index, value in enumerate(node.inputs) if index))
    return formats.Result(node.inputs[0].element).through(
        Link(node.op, operands, node.output.element), node.inputs
    )


@implements(
    ops.Relu, ops.Clip, refuses=lambda node, device: None if _clamped(node) else "is no clamp of bytes"
)
def clamp(node: Node[Any], device: Device) -> NativeKernel:
    result = _clamped(node)
    assert result is not None
    source = format_of(node.inputs[0].element, device)
    return _Conversion("clamp_i8", node, x_format=source, format=result.format(device))


@implements(ops.QuantizedLookup, refuses=lambda node, device: needs_bytes(node.output))
def lookup(node: Node[Any], device: Device) -> NativeKernel:
    return _Conversion("lookup_i8", node)


def _refuses_binary(node: Node[Any], device: Device) -> str | None:
    return needs_bytes(*node.inputs, node.output)


@implements(ops.Add, ops.Sub, ops.Mul, refuses=_refuses_binary, fuses=fuses_clamps)
class Binary(NativeKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        self._node, self._anchor, self._device = node, anchor_of(node), device
        self.name = f"{self._anchor.op.name.lower()}_i8"

    def configure(self) -> Needs:
        return Needs(absorbed=formats.constant_inputs(self._node, 2), in_place=[0, 1])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        a, b, y = input_of(call, 0), input_of(call, 1), call.outputs[0]
        name, shape = self._anchor.op.full_name, y.type.sizes
        a_scale, b_scale, scale = map(scale_of, (a.type.element, b.type.element, self._anchor.output.element))
        axes = merge_axes(shape, broadcast_strides(a, len(shape)), broadcast_strides(b, len(shape)))
        sizes, a_strides, b_strides = (linker.new("size_t[]", column) for column in zip(*axes, strict=True))
        params = linker.params(
            "binary_i8_params",
            a=linker.operand(a),
            b=linker.operand(b),
            y=linker.operand(y),
            a_format=format_of(a.type.element, self._device),
            b_format=format_of(b.type.element, self._device),
            format=formats.result_of(self._node).format(self._device),
            a_ratio=(a_scale * b_scale if name == "Mul" else a_scale) / scale,
            b_ratio=(-b_scale if name == "Sub" else b_scale) / scale,
            multiplies=name == "Mul",
            rank=len(axes),
            sizes=sizes,
            a_strides=a_strides,
            b_strides=b_strides,
        )
        return [Step("binary_i8", params, math.prod(shape), math.prod(shape) // 2, _GRAIN)]
