"""Conversions and clamps of quantised integers of more than 8 bits. Core computes on those in floats."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import Call, Needs, Node, Op, Operand, Quantized, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import constant_inputs, scale_of
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._registry import implements

_GRAIN = 1024
_STORAGE = ("int8", "uint8", "int16", "uint16", "int32")


def _is_convertible(value: Value) -> bool:
    own = value.quantization
    return own.axis is None and own.storage.name in _STORAGE if own else value.dtype == np.float32


def _refuses(node: Node[Op], device: Device) -> str | None:
    sides = node.inputs[0], node.output
    if not all(map(_is_convertible, sides)) or not any(
        it.quantization and it.dtype.itemsize > 1 for it in sides
    ):
        return "needs a quantised tensor of 16 or 32 bits, with one scale"
    return None


def _refuses_clamp(node: Node[Op], device: Device) -> str | None:
    if node.inputs[0].element != node.output.element:
        return "needs a result of its input's type"
    for bound in node.present_inputs[1:]:
        if not bound.is_constant or bound.element != np.float32 or np.isnan(bound.array()).any():
            return "needs bounds that are constant numbers"
    return _refuses(node, device)


@implements(ops.Quantize, ops.Dequantize, refuses=_refuses)
@implements(ops.Relu, ops.Clip, refuses=_refuses_clamp)
class WideConversion(NodeKernel[Op]):
    name = "convert_i16"

    def configure(self) -> Needs:
        return Needs(absorbed=constant_inputs(self.node))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        source, target = self.node.inputs[0].quantization, self.node.output.quantization
        scales = [scale_of(it) for it in (source, target) if it]
        scale = scales[0] / scales[1] if source and target else scales[0]
        low, high = self._bounds(target) if target else (0.0, 0.0)
        x, y = (_stored_numbers(linker, it) for it in (call.inputs[0], call.outputs[0]))
        params = linker.params("convert_i16_params", x=x, y=y, scale=scale, low=low, high=high)
        count = math.prod(self.node.output.sizes)
        return [Step(self.name, params, count, count // 3, _GRAIN)]

    def _bounds(self, element: Quantized) -> list[float]:
        """In whole steps. They also keep C's conversion to integers defined."""
        lower, upper = self.node.input(1), self.node.input(2)
        low = lower.array().item() if lower else 0.0 if is_a(self.op, ops.Relu) else -math.inf
        high = upper.array().item() if upper else math.inf
        with np.errstate(over="ignore"):
            steps = np.rint(np.array([low, high], np.float32) / scale_of(element))
        span = 2.0 ** (8 * element.storage.itemsize)
        return [float(it) for it in np.clip(steps, -span, span)]


def _stored_numbers(linker: Linker, operand: Operand | None) -> tuple[Any, ...]:
    assert operand is not None
    element = operand.type.element
    zero_point = element.zero_point if isinstance(element, Quantized) else 0
    return linker.operand(operand), ITEM_TYPES[operand.type.dtype], zero_point
