"""MatMul and Gemm, and the base through which a convolution runs as a GEMM too."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from lanewise.plugin import Call, Needs, Node, Op, Operand, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Prologue
from lanewise_cl._kernels.base import OpT, Scratch, fuses_chain, implements
from lanewise_cl._kernels.elementwise.elementwise import copy
from lanewise_cl._kernels.gemm.driver import BatchStep, Factors, GemmShape, gemm_launches
from lanewise_cl._kernels.gemm.sums import SummingKernel, refuses_factors
from lanewise_cl._kernels.gemm.tuner import choose_tiling
from lanewise_cl._launch import Launch, pixel_stride, view


class GemmKernel(SummingKernel[OpT]):
    """A node that is one batch of GEMMs."""

    def plan(self, gemm: GemmShape, row_axes: int) -> None:
        """Choose the tiling. The output's first `row_axes` axes number the rows of all the matrices."""
        self._gemm, self._row_axes = gemm, row_axes
        self._tiling = choose_tiling(gemm, self.device)
        # Only by weights: a product of two activations, such as attention's scores, might overflow.
        by_float_weights = self.node.inputs[1].is_constant and not self.quantized
        self._in_fp16 = self.device.multiplies_in_fp16 and by_float_weights
        self.format = "f16" if self._in_fp16 else self.format
        self.name = f"{gemm.addressing.name.lower()}_{self.format}_{self._tiling}"
        parts = self._tiling.parts
        self._partial = self.reserve((parts, *self.node.output.sizes), self.sum_dtype) if parts > 1 else None

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        return self._multiply(call, x, weights, pixel_stride(x))

    def launches_after(self, prologue: Prologue, call: Call) -> Iterator[Launch]:
        """For one matrix, with constant weights, whose rows come from `prologue`."""
        assert isinstance(self.weights, Operand)
        return self._multiply(call, prologue, self.weights, x_stride=1)

    def _multiply(
        self, call: Call, x: Operand | Prologue, weights: Operand, x_stride: int
    ) -> Iterator[Launch]:
        factors = Factors(x, weights, x_stride, self.zero_points if self.quantized else None, self._in_fp16)
        epilogue = self.epilogue(call, self._row_axes, self._gemm.lanes)
        partial = self._partial.of(call) if self._partial else None
        return gemm_launches(self._gemm, self._tiling, factors, epilogue, partial)


def _transposes_b(op: Op) -> bool:
    return is_a(op, ops.Gemm) and op.trans_b


def _refuses(node: Node[ops.MatMul | ops.Gemm], device: Device) -> str | None:
    op, rank = node.op, len(node.inputs[1].type.shape or ())
    if is_a(op, ops.Gemm) and (op.trans_a or op.alpha != 1 or op.beta != 1):
        return "trans_a, alpha and beta are separate kernels"
    return refuses_factors(node, 0 if _transposes_b(op) else rank - 1 if rank > 1 else None)


@implements(ops.MatMul, ops.Gemm, refuses=_refuses, fuses=fuses_chain)
class MatMul(GemmKernel[ops.MatMul | ops.Gemm]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        (a, b), y = self.node.inputs[:2], self.node.output
        self.arrange_weights(b.sizes, (1, 0) if _transposes_b(self.node.op) else range(b.rank))
        row_axes = y.rank - (b.rank > 1)
        depth, cols = a.sizes[-1], math.prod(y.sizes[row_axes:])
        self._spread: dict[int, tuple[tuple[int, ...], Scratch]] = {}
        self._is_one_matrix = math.prod(b.sizes[:-2]) == 1
        if self._is_one_matrix:
            self.plan(GemmShape(math.prod(a.sizes[:-1]), cols, depth), row_axes)
            return
        batch = y.sizes[: row_axes - (a.rank > 1)]
        rows = a.sizes[-2] if a.rank > 1 else 1
        step = BatchStep(x=self._batch_step(0, batch), w=self._batch_step(1, batch), row=rows)
        self.plan(GemmShape(rows, cols, depth, math.prod(batch), step), row_axes)

    def _batch_step(self, index: int, batch: Sequence[int]) -> int:
        """The step between an input's matrices. One that is broadcast on only some axes is spread first."""
        value = self.node.inputs[index]
        count, matrix = math.prod(value.sizes[:-2]), value.sizes[-2:]
        if count not in (1, math.prod(batch)):
            self._spread[index] = (value.sizes, self.reserve((*batch, *matrix), value.dtype))
        return 0 if count == 1 else math.prod(matrix)

    def configure(self) -> Needs:
        """The matrices of a batch are dense, since the step between them is settled."""
        return self.needs_with_pixel_gaps() if self._is_one_matrix else super().configure()

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        operands = [x, weights]
        for index, (sizes, scratch) in self._spread.items():
            yield copy(view(operands[index], sizes), scratch.of(call))
            operands[index] = scratch.of(call)
        yield from super().sum_launches(call, *operands)
