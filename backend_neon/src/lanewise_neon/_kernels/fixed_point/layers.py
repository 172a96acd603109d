"""TFLite's integer LSTM, SVDF and 16-bit softmax."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Needs
from lanewise.plugin import operators as ops
from lanewise_neon._link import Address, Linker, NodeKernel, Step, reserve_scratch
from lanewise_neon._registry import implements


def _operands(call: Call, linker: Linker, inputs: str, outputs: str) -> dict[str, Address]:
    """A call's operands, by the names of their fields."""
    named = *zip(inputs.split(), call.inputs, strict=False), *zip(outputs.split(), call.outputs, strict=True)
    return {name: linker.operand(operand) for name, operand in named}


@implements(ops.IntegerLSTM, refuses=lambda node, device: None)
class IntegerLSTM(NodeKernel[ops.IntegerLSTM]):
    name = "lstm_i8"

    def _sizes(self) -> dict[str, int]:
        steps, batch, units = self.node.outputs[0].sizes
        return {"steps": steps, "batch": batch, "units": units, "gates": self.op.gates}

    def configure(self) -> Needs:
        thread_bytes = self.device.size("integer_lstm_scratch_bytes", **self._sizes())
        return Needs(reserve_scratch(self.device, thread_bytes))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, (steps, batch, units) = self.op, self.node.outputs[0].sizes
        inputs = "sums r bias initial_h initial_c sigmoid tanh cell_tanh"
        params = linker.params(
            "integer_lstm_params",
            **_operands(call, linker, inputs, "y last_h last_c"),
            **self._sizes(),
            input_ratios=list(map(ops.FixedPoint.of, op.input_ratios)),
            state_ratios=list(map(ops.FixedPoint.of, op.state_ratios)),
            output_ratio=ops.FixedPoint.of(op.output_ratio),
            state_zero_point=op.state_zero_point,
            output_zero_point=op.output_zero_point,
            cell_fraction_bits=op.cell_fraction_bits,
            cell_clip=op.cell_clip,
        )
        return [Step("integer_lstm", params, batch, steps * batch * units * (units // 4 + 30))]


@implements(ops.IntegerSVDF, refuses=lambda node, device: None)
class IntegerSVDF(NodeKernel[ops.IntegerSVDF]):
    name = "svdf_i8"

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, batch, (filters, memory) = self.op, self.node.inputs[0].sizes[0], self.node.inputs[1].sizes
        params = linker.params(
            "integer_svdf_params",
            **_operands(call, linker, "sums time_weights state bias", "y next_state"),
            filters=filters,
            memory=memory,
            rank=op.rank,
            state_ratio=ops.FixedPoint.of(op.state_ratio),
            output_ratio=ops.FixedPoint.of(op.output_ratio),
            output_zero_point=op.output_zero_point,
        )
        return [Step("integer_svdf", params, batch, batch * filters * (memory // 8 + 10))]


@implements(ops.IntegerSoftmax, refuses=lambda node, device: None)
class IntegerSoftmax(NodeKernel[ops.IntegerSoftmax]):
    name = "softmax_i16"

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        *leading, cols = self.node.output.sizes
        operands, rows = _operands(call, linker, "x exp reciprocal", "y"), math.prod(leading)
        ratio = ops.FixedPoint.of(self.op.input_ratio)
        params = linker.params("integer_softmax_params", **operands, cols=cols, input_ratio=ratio)
        return [Step("integer_softmax", params, rows, 10 * rows * cols)]
