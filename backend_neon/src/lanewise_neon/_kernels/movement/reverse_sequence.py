"""ReverseSequence, of any type."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Needs, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.movement.copy import BYTES_PER_CYCLE, Move, moves_input
from lanewise_neon._link import Linker, Step
from lanewise_neon._registry import implements, needs_type


def _refuses(node: Node[Op], device: Device) -> str | None:
    return moves_input(node, device) or needs_type("int32 int64", node.inputs[1])


@implements(ops.ReverseSequence, refuses=_refuses)
class ReverseSequence(Move[ops.ReverseSequence]):
    def configure(self) -> Needs:
        return Needs()

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, y = self.op, self.node.output
        strides = y.sizes[1], 1
        params = linker.params(
            "reverse_sequence_params",
            x=linker.operand(call.inputs[0]),
            lengths=linker.operand(call.inputs[1]),
            y=linker.operand(call.outputs[0]),
            has_wide_lengths=self.node.inputs[1].dtype.itemsize == 8,
            steps=y.sizes[op.time_axis],
            slice_bytes=math.prod(y.sizes[2:]) * self.item_bytes,
            step_stride=strides[op.time_axis],
            sequence_stride=strides[op.batch_axis],
        )
        cycles = y.type.size_bytes // BYTES_PER_CYCLE
        fault = "sequence length {index} is not from 0 to {limit}"
        return [Step("reverse_sequence", params, y.sizes[op.batch_axis], cycles, fault=fault)]
