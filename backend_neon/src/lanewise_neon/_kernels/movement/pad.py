"""Pad, in every mode and of any type. Only C looks at the amounts, so one template serves them all."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Call, Needs
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.movement.copy import BYTES_PER_CYCLE, Move, keeps_element
from lanewise_neon._kernels.views import any_gaps, input_of
from lanewise_neon._link import Address, Linker, Step
from lanewise_neon._native import lib
from lanewise_neon._registry import implements


@implements(ops.Pad, refuses=lambda node, device: keeps_element(node, node.inputs[0], node.input(2)))
class Pad(Move[ops.Pad]):
    def configure(self) -> Needs:
        absorbed = [at for at in (1, 3) if self.node.input(at)]
        return Needs(absorbed=absorbed, gaps=any_gaps(self.node.inputs[0], self.node.output))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = input_of(call, 0), call.outputs[0]
        widths = self.op.widths(*self.node.inputs)
        columns = zip(x.type.sizes, widths, x.place.strides, y.place.strides, strict=True)
        axes = [(size, *width, x_stride, y_stride) for size, width, x_stride, y_stride in columns]
        axes = axes or [(1, 0, 0, 1, 1)]  # A scalar.
        params = linker.params(
            "pad_params",
            x=linker.operand(x),
            y=linker.operand(y),
            value=self._value(call, linker),
            mode=getattr(lib, f"PAD_{self.op.mode.upper()}"),
            item_bytes=self.item_bytes,
            rank=len(axes),
            axes=linker.new("padded_axis[]", axes),
        )
        return [Step("pad", params, lib.PAD_PARTS, y.type.size_bytes // BYTES_PER_CYCLE)]

    def _value(self, call: Call, linker: Linker) -> Address:
        if self.node.input(2):
            return linker.operand(call.inputs[2])
        y = self.node.output
        zero = y.quantization.zero_point if y.quantization else 0
        return linker.array(np.array([zero]).astype(y.dtype).view(np.uint8))
