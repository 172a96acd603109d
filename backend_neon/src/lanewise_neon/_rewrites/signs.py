"""Gives the quantised tensors inside a subgraph the sign that this CPU's dot product wants.

int8 with zero point z holds the same numbers as uint8 with zero point z + 128, so no result changes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.plugin import Builder, Node, Op, Program, Quantized, TensorType, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import differ_only_in_sign, format_of, is_bytes, with_other_sign

# The kernels of these read and write either sign.
_EITHER_SIGN = (
    ops.Conv, ops.Gemm, ops.MatMul, ops.Add, ops.Sub, ops.Mul, ops.Relu, ops.Clip, ops.Quantize,
    ops.Dequantize, ops.MaxPool, ops.AveragePool, ops.GlobalAveragePool, ops.ReduceMean, ops.Softmax,
    ops.Resize,
)  # fmt: skip


def choose_signs(program: Program, device: Device) -> Program:
    signs = _Signs(device)
    if not any(signs.is_foreign(node.output) for node in program.nodes):
        return program
    for node in program.nodes:
        signs.add(node)
    return signs.builder.program(program.inputs, [signs.original(value) for value in program.outputs])


class _Signs:
    """Copies a program node by node. The sign that the CPU wants is native, and the other is foreign."""

    def __init__(self, device: Device) -> None:
        self.builder, self._device = Builder(), device
        self._natives: dict[Value | None, Value] = {}
        self._unmade: set[Value] = set()  # Values that so far exist only with the native sign.

    def is_foreign(self, value: Value | None) -> bool:
        return bool(value and is_bytes(value.element) and format_of(value.element, self._device).flip)

    def original(self, value: Any) -> Any:
        """`value` with the sign that it had, converted back here if need be."""
        if value in self._unmade:
            self._unmade.remove(value)
            self.builder.append(Node(ops.Quantize(), [self._natives[value]], [value], value.name))
        return value

    def _native(self, value: Any) -> Any:
        if self.is_foreign(value) and value not in self._natives:
            type = _flipped(value)
            self._natives[value] = (
                Value.derived(type, lambda array: (array.view(np.uint8) ^ 0x80).view(type.dtype), [value])
                if value.is_constant
                else self.builder.add(ops.Quantize(), value, element=type.element)
            )
        return self._natives.get(value, value)

    def add(self, node: Node[Op]) -> None:
        op, x = node.op, node.input(0)
        inputs = [self._natives.get(value, value) for value in node.inputs]
        if is_a(op, ops.Quantize) and self._is_native(inputs[0], node.output):
            self._natives[node.output] = inputs[0]
            self._unmade.add(node.output)
            return
        if is_a(op, ops.QuantizedLookup):
            inputs[1] = self._native(node.inputs[1])
            if x in self._natives:
                inputs[1] = Value.derived(inputs[1].type, lambda table: np.roll(table, 128), [inputs[1]])
        elif op.moves_data or (is_a(op, ops.Resize) and op.mode == "nearest"):
            if not any(value in self._unmade for value in node.inputs):
                self.builder.append(node)
                return
            inputs = [self._native(value) for value in node.inputs]
        elif not is_a(op, *_EITHER_SIGN):
            self.builder.append(Node(op, map(self.original, node.inputs), node.outputs, node.name))
            return
        outputs = [
            Value(_flipped(value), value.name) if self.is_foreign(value) else value for value in node.outputs
        ]
        changed = {old: new for old, new in zip(node.outputs, outputs, strict=True) if old is not new}
        self._natives.update(changed.items())
        self._unmade.update(changed)
        self.builder.append(Node(op, inputs, outputs, node.name))

    def _is_native(self, x: Value, y: Value) -> bool:
        """Whether `x` is already what the foreign `y` would become."""
        return self.is_foreign(y) and not self.is_foreign(x) and differ_only_in_sign(x.element, y.element)


def _flipped(value: Value) -> TensorType:
    assert isinstance(value.element, Quantized)
    return TensorType(with_other_sign(value.element), value.type.shape)
