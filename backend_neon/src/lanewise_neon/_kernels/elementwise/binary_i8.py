"""Add, Sub and Mul of quantised bytes, with broadcasting."""

from __future__ import annotations

from lanewise.plugin import Call, Needs, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, needs_bytes, scale_of
from lanewise_neon._kernels.views import as_matrix, input_of, row_view
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._registry import implements

_GRAIN = 1024


def _refuses(node: Node[Op], device: Device) -> str | None:
    return needs_bytes(*node.inputs, node.output)


@implements(ops.Add, ops.Sub, ops.Mul, refuses=_refuses, fuses=fuses_clamps)
class ByteArithmetic(NodeKernel[ops.Arithmetic]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self.name = f"{self.op.name.lower()}_i8"

    def configure(self) -> Needs:
        return Needs(absorbed=formats.constant_inputs(self.node, 2), in_place=[0, 1])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        a, b, y = input_of(call, 0), input_of(call, 1), call.outputs[0]
        multiplies, shape = is_a(self.op, ops.Mul), y.type.sizes
        a_scale, b_scale, scale = map(scale_of, (a.type.element, b.type.element, self.anchor.output.element))
        split, rows, cols = as_matrix(shape, [a, b])
        params = linker.params(
            "binary_i8_params",
            a=row_view(linker, a, shape, split),
            b=row_view(linker, b, shape, split),
            y=linker.operand(y),
            cols=cols,
            a_format=format_of(a.type.element, self.device),
            b_format=format_of(b.type.element, self.device),
            format=formats.result_format(self.node, self.device),
            a_ratio=(a_scale * b_scale if multiplies else a_scale) / scale,
            b_ratio=(-b_scale if is_a(self.op, ops.Sub) else b_scale) / scale,
            multiplies=multiplies,
        )
        return [Step("binary_i8", params, rows * cols, rows * cols // 2, _GRAIN)]
