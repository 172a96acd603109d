"""Softmax and LogSoftmax of floats along any axis, and Softmax of quantised bytes along the last."""

from __future__ import annotations

import math

import numpy as np

from lanewise.plugin import Call, Needs, Node, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, needs_bytes, scale_of
from lanewise_neon._kernels.reduce.reduce import AlongLines
from lanewise_neon._link import Linker, NodeKernel, Step, reserve_scratch
from lanewise_neon._registry import implements


@implements(ops.Softmax, ops.LogSoftmax)
class FloatSoftmax(AlongLines[ops.Softmax | ops.LogSoftmax]):
    def configure(self) -> Needs:
        return Needs(in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        kernel = "log_softmax" if is_a(self.op, ops.LogSoftmax) else "softmax"
        return [self.step(kernel, call, linker, self.x.sizes, self.op.axis)]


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
