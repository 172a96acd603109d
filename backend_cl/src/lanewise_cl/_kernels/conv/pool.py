"""Pooling over a sliding window."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.plugin import Call, Needs, Node, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import scale_of, zero_point_of
from lanewise_cl._kernels.base import FusingKernel, fuses_chain, implements, refuses_non_float
from lanewise_cl._kernels.sliding import axes_of, refuses_rank, sliding_struct
from lanewise_cl._launch import Argument, Defines, Launch, c_type, input_of, is_aligned, pixel_stride


def _refuses(node: Node[ops.Pool], device: Device) -> str | None:
    if len(node.outputs) > 1:
        return "the indices of the maxima are not implemented"
    return refuses_rank(node) or refuses_non_float(node, device)


@implements(ops.MaxPool, ops.AveragePool, ops.IntegerAveragePool, refuses=_refuses, fuses=fuses_chain)
class Pool(FusingKernel[ops.Pool]):
    name = "pool"

    def configure(self) -> Needs:
        return self.needs_with_pixel_gaps()

    def launches(self, call: Call) -> Iterable[Launch]:
        op, (source,), y, x = self.node.op, self.node.inputs, self.node.output, input_of(call)
        axes, channels = axes_of(op.geometry(source)), y.sizes[-1]
        counts_padding = isinstance(op, ops.AveragePool) and op.count_include_pad
        begin = tuple(-axis.before if counts_padding else 0 for axis in axes)
        end = tuple(axis.input + axis.after if counts_padding else axis.input for axis in axes)
        lanes = 4 if is_aligned(x, 4, channels, pixel_stride(x)) else 1
        values = self.begin(call, Epilogue(y.sizes, y.rank - 1, lanes, "float"))
        zero_point = float(zero_point_of(source))
        if is_a(op, ops.IntegerAveragePool):
            zero_point = 0.0
            values.set_stored(y, f"round({Epilogue.RESULT})")
        elif is_a(op, ops.MaxPool) and source.quantization:
            values.set_real(y, f"{Epilogue.RESULT} * {values.epilogue.scalar(scale_of(source))}")
        else:
            values.set_rescaled(y, Epilogue.RESULT, scale_of(source))
        items = values.epilogue.count // lanes
        arguments: list[Argument] = [
            x, zero_point, sliding_struct(axes), begin, end, items, channels, pixel_stride(x)
        ]  # fmt: skip
        defines: Defines = {"X": c_type(x), "IS_MAXIMUM": is_a(op, ops.MaxPool)}
        return [self.finish(call, values).launch("conv/pool", arguments, defines)]
