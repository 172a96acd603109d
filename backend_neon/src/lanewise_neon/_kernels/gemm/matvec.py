"""A MatMul with one column, or of one row and a matrix that is computed. Neither is worth packing for."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain
from lanewise_neon._kernels.views import broadcast_strides, input_of, view
from lanewise_neon._link import Linker, NodeKernel, Step, ceil_div, vector_cycles


def is_matvec(node: Node[ops.MatMul], device: Device) -> bool:
    a, b = node.inputs
    if min(a.rank, b.rank) < 2:
        return False
    if b.sizes[-1] == 1:  # Each result is a sum across lanes, which a short row would not pay for.
        return not b.is_constant or b.sizes[-2] >= 2 * device.constant("lanes")
    return not b.is_constant and a.sizes[-2] == 1 and math.prod(a.sizes[:-2]) <= math.prod(b.sizes[:-2])


class Matvec(NodeKernel[ops.MatMul]):
    name = "matvec_f32"

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self._chain = Chain(node)

    def configure(self) -> Needs:
        return Needs(absorbed=self._chain.absorbed)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        *stack, height, width = self.node.output.sizes
        kernel, matrix = ("matrix_by_column", 0) if width == 1 else ("row_by_matrix", 1)

        def stacked(index: int) -> dict[str, Any]:
            operand = input_of(call, index)
            return view(
                linker, linker.operand(operand), stack, broadcast_strides(operand, len(stack) + 2)[:-2]
            )

        rows, cols = self.node.inputs[matrix].sizes[-2:]
        params = linker.params(
            "matvec_params",
            matrices=stacked(matrix),
            vectors=stacked(1 - matrix),
            y=linker.operand(call.outputs[0]),
            rows=rows,
            cols=cols,
            chain=self._chain.params(call, linker),
        )
        count, blocks = math.prod(stack), ceil_div(height * width, self.device.constant("matvec_block"))
        cycles = vector_cycles(self.device, 4 * count * rows * cols) + self._chain.cycles
        return [Step(kernel, params, count * blocks, cycles)]
