"""Softmax and LogSoftmax of floats along any axis, and Softmax of quantised bytes along the last."""

from __future__ import annotations

import math

import numpy as np

from lanewise.plugin import Call, Needs, Node, Op, TracedSize, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, needs_bytes, scale_of
from lanewise_neon._kernels.movement.copy import Walk, copy_steps
from lanewise_neon._kernels.reduce.reduce import AlongLines
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, NodeKernel, Step, reserve_scratch
from lanewise_neon._registry import implements

_LONG_COLUMN = 64


@implements(ops.Softmax, ops.LogSoftmax)
class FloatSoftmax(AlongLines[ops.Softmax | ops.LogSoftmax]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        axis, sizes = self.op.axis % self.x.rank, self.x.sizes
        self._sizes = math.prod(sizes[:axis]), sizes[axis], math.prod(sizes[axis + 1 :])
        _, length, inner = self._sizes
        is_fixed = not isinstance(length * inner, TracedSize)
        # A few long columns would leave vectors mostly empty, so they become rows in scratch.
        self._transposes = is_fixed and 1 < inner <= device.constant("lanes") // 2 and length >= _LONG_COLUMN

    def configure(self) -> Needs:
        return Needs(self.x.type.size_bytes if self._transposes else 0, in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        kernel = "log_softmax" if is_a(self.op, ops.LogSoftmax) else "softmax"
        if not self._transposes:
            return [self.step(kernel, call, linker, self._sizes, 1)]
        (outer, length, inner), rows = self._sizes, linker.operand(call.scratch)
        x, y = linker.operand(call.inputs[0]), linker.operand(call.outputs[0])

        def transposed(source: Address, target: Address, height: int, width: int) -> list[Step]:
            walks = Walk(source, (height * width, 1, width)), Walk(target, (height * width, height, 1))
            return copy_steps(linker, *walks, (outer, width, height), FLOAT_BYTES)

        along_rows = self.step(kernel, call, linker, (outer, inner, length), 2, x=rows, y=rows)
        return [*transposed(x, rows, length, inner), along_rows, *transposed(rows, y, inner, length)]


def _refuses_bytes(node: Node[ops.Softmax], device: Device) -> str | None:
    if reason := needs_bytes(node.inputs[0], node.output):
        return reason
    is_last = node.op.axis in (-1, len(node.output.type.shape or ()) - 1)
    return None if is_last else "takes bytes along the last axis"


@implements(ops.Softmax, refuses=_refuses_bytes, fuses=fuses_clamps)
class ByteSoftmax(NodeKernel[ops.Softmax]):
    name = "softmax_i8"

    def configure(self) -> Needs:
        thread_bytes = self.device.size("softmax_i8_scratch_bytes", length=self.node.output.sizes[-1])
        needed = reserve_scratch(self.device, thread_bytes)
        return Needs(needed, absorbed=formats.constant_inputs(self.node), in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        source, sizes = self.node.inputs[0].element, self.node.output.sizes
        params = linker.params(
            "softmax_i8_params",
            x=linker.operand(call.inputs[0]),
            y=linker.operand(call.outputs[0]),
            powers=linker.array(np.exp(-np.arange(256.0) * scale_of(source)).astype(np.float32)),
            length=sizes[-1],
            x_format=format_of(source, self.device),
            format=formats.result_format(self.node, self.device),
            scale=scale_of(self.node.output.element),
        )
        return [Step(self.name, params, math.prod(sizes[:-1]), cycles=5 * math.prod(sizes))]
