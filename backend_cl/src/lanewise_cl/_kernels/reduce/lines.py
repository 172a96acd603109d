"""Operators that take statistics along lines of a tensor: reductions, softmax and the normalisations."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from lanewise.plugin import Call, Node, Op, Operand, hint
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import Expressions, scale_of, zero_point_of
from lanewise_cl._kernels.base import FusingKernel, OpT, fuses_chain, implements, refuses_non_float
from lanewise_cl._kernels.elementwise.elementwise import copy
from lanewise_cl._launch import Defines, Launch, c_type, ceil_div, input_of, is_aligned, transposed

_GROUP_SIZE = 256
_NEIGHBOURS = 8  # Lines side by side in a group, so that it reads whole 32-byte sectors.
_FEW_NEIGHBOURS = 2  # For long lines that would otherwise make too few groups to fill the device.
_LONG_LINE = 512
_TURNS = 3  # Of a work-item along a dense line, at least. Fewer would spend their time at barriers.

# The KIND of lines.h. It is PLAIN for any other operator.
_REDUCTIONS: dict[type[Op], str] = {
    ops.ReduceSum: "SUM",
    ops.ReduceMean: "MEAN",
    ops.ReduceProd: "PRODUCT",
    ops.ReduceMax: "MAXIMUM",
    ops.ReduceMin: "MINIMUM",
    ops.GlobalAveragePool: "MEAN",
    ops.GlobalMaxPool: "MAXIMUM",
}
_KINDS = {**_REDUCTIONS, ops.LayerNormalization: "CENTRED"}


def _refuses(node: Node[Op], device: Device) -> str | None:
    return "its statistics are separate kernels" if len(node.outputs) > 1 else refuses_non_float(node, device)


class LineKernel(FusingKernel[OpT]):
    """Sees its input as (outer, length, inner), with a line for each pair of outer and inner."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        x, axes = self.node.inputs[0], self.line_axes()
        sizes, self.kind = x.sizes, _KINDS.get(type(self.node.op), "PLAIN")
        self._length = math.prod(sizes[axis] for axis in axes)
        others = [axis for axis in range(x.rank) if axis not in axes]
        self._lines = math.prod(sizes[axis] for axis in others)
        self._inner = math.prod(sizes[axes[-1] + 1 :]) if axes else 1
        self._gives_rows = type(self.node.op) not in _REDUCTIONS and list(axes) == [x.rank - 1]
        self._order, self._gathered = [*others, *axes], None
        if axes and axes[-1] - axes[0] >= len(axes):  # Axes that are not neighbours are moved to the end.
            self._gathered, self._inner = self.reserve([sizes[axis] for axis in self._order], x.dtype), 1

    def line_axes(self) -> Sequence[int]:
        """In rising order."""
        raise NotImplementedError

    def input_scale(self) -> float:
        return float(scale_of(self.node.inputs[0]))

    def set_result(self, values: Expressions) -> None:
        values.set_real(self.node.output, Epilogue.RESULT)

    def launches(self, call: Call) -> Iterator[Launch]:
        x, y = input_of(call), self.node.output
        if self._gathered:
            yield copy(transposed(x, self._order), x := self._gathered.of(call))
        by_vectors = self._gives_rows and is_aligned(x, 4, self._length)
        row_axes, lanes = (y.rank - 1, 4) if by_vectors else (y.rank, 1)
        values = self.begin(call, Epilogue(y.sizes, row_axes, lanes, "float"))
        self.set_result(values)
        yield self._launch(x, self.finish(call, values), self.device.hardware.max_work_items)

    def _launch(self, x: Operand, epilogue: Epilogue, work_items: int) -> Launch:
        op, (sharing, neighbours) = self.node.op, self._group(epilogue.lanes, work_items)
        zero_point = float(zero_point_of(self.node.inputs[0]))
        epsilon = float(op.epsilon) if isinstance(op, ops.TrailingNormalization) else 0.0
        lines = (self._lines, self._length, self._inner, self.input_scale(), zero_point, epsilon)
        items = ceil_div(self._lines, neighbours) * neighbours * sharing
        defines: Defines = {"X": c_type(x), "SHARING": sharing, "NEIGHBOURS": neighbours, "KIND": self.kind}
        launch = epilogue.launch(f"reduce/{self.name}", [x, lines], defines, items)
        return launch._replace(group=(sharing * neighbours,), within=partial(self._launch, x, epilogue))

    def _group(self, lanes: int, work_items: int) -> tuple[int, int]:
        """How many work-items share a line, and how many lines a group has."""
        hardware, length = self.device.hardware, hint(self._length)
        size = min(_GROUP_SIZE, _power_of_two_within(work_items))
        if not hardware.local_bytes:
            return 1, min(size, _NEIGHBOURS)
        are_few = hint(self._lines) < hardware.compute_units * _NEIGHBOURS // 2
        if self._inner == 1:
            turns = 1 if are_few else _TURNS
            sharing = min(size, max(_NEIGHBOURS, _power_of_two_within(length // (lanes * turns))))
            return sharing, max(1, size // 2 // sharing)
        neighbours = min(size, _FEW_NEIGHBOURS if are_few and length >= _LONG_LINE else _NEIGHBOURS)
        return size // neighbours, neighbours


def _power_of_two_within(count: int) -> int:
    return 1 << (max(count, 1).bit_length() - 1)


@implements(*_REDUCTIONS, refuses=_refuses, fuses=fuses_chain)
class Reduction(LineKernel[ops.Reduce | ops.GlobalPool]):
    name = "reduce"

    def line_axes(self) -> Sequence[int]:
        op, inputs = self.node.op, self.node.inputs
        return op.spatial_axes(inputs[0].rank) if isinstance(op, ops.GlobalPool) else op.reduced_axes(*inputs)

    def input_scale(self) -> float:
        return 1.0 if self._sums_steps else super().input_scale()

    def set_result(self, values: Expressions) -> None:
        if self._sums_steps:
            values.set_rescaled(self.node.output, Epilogue.RESULT, scale_of(self.node.inputs[0]))
        else:
            super().set_result(values)

    @property
    def _sums_steps(self) -> bool:
        """Whether the scale is applied after summing, as whole numbers add up exactly in any order."""
        return self.kind in ("SUM", "MEAN") and self.node.inputs[0].quantization is not None


@implements(ops.Softmax, refuses=_refuses, fuses=fuses_chain)
class Softmax(LineKernel[ops.Softmax]):
    name = "softmax"

    def line_axes(self) -> Sequence[int]:
        return [self.node.op.axis % self.node.output.rank]


@implements(ops.LayerNormalization, ops.RMSNormalization, refuses=_refuses, fuses=fuses_chain)
class Normalization(LineKernel[ops.TrailingNormalization]):
    name = "standardize"

    def line_axes(self) -> Sequence[int]:
        return self.node.op.normalized_axes(self.node.output.rank)

    def set_result(self, values: Expressions) -> None:
        scaled, bias = f"{Epilogue.RESULT} * {values.real(self.node.inputs[1])}", self.node.input(2)
        values.set_real(self.node.output, f"{scaled} + {values.real(bias)}" if bias else scaled)
