"""MatMul and Gemm."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Node, Value, anchor_of, dense_strides
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import fuses_chain
from lanewise_neon._kernels.gemm.driver import tile_product
from lanewise_neon._kernels.gemm.weights import WeightedKernel, pack_panels
from lanewise_neon._kernels.views import row_stride, view
from lanewise_neon._link import Address, Linker, Step, round_up, vector_cycles
from lanewise_neon._registry import implements, needs_float32


def _refuses_gemm(node: Node[Any], device: Device) -> str | None:
    """Core then offers the expansion, whose scaling and sum become an epilogue."""
    op = node.op
    is_plain = op.alpha == 1 and not op.trans_a and (op.beta == 1 or not node.input(2))
    return needs_float32(node, device) or (None if is_plain else "takes no alpha, beta or trans_a")


@implements(ops.MatMul, fuses=fuses_chain)
@implements(ops.Gemm, refuses=_refuses_gemm, fuses=fuses_chain)
def create(node: Node[Any], device: Device) -> MatMul | None:
    is_fused_vector = anchor_of(node) is not node and node.inputs[1].rank == 1
    return None if is_fused_vector else MatMul(node, device)  # Its result's last axis is not the columns.


class MatMul(WeightedKernel):
    name = "matmul_f32"

    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node, device)
        a, b = node.inputs[:2]
        self._is_transposed = getattr(self.anchor.op, "trans_b", False)
        self._depth = a.sizes[-1]
        self._cols = node.output.sizes[-1] if b.rank > 1 else 1
        self._matrices = math.prod(b.sizes[:-2])
        self._stack: tuple[int, ...]
        if self._matrices == 1:  # Then all of A is one matrix.
            rows, self._stack = math.prod(a.sizes[:-1]), ()
        else:
            rows, self._stack = (
                (a.sizes[-2], node.output.sizes[:-2]) if a.rank > 1 else (1, node.output.sizes[:-1])
            )
        self._matrix_floats = self._depth * round_up(self._cols, device.constant("lanes"))
        self._tiles = tile_product(device, max(rows, 1), max(self._cols, 1), self._depth)
        self.form = "panels of transpose" if self._is_transposed else "panels"
        self.packed_floats = self._matrices * self._matrix_floats
        if b.rank > 1:
            self.other_order = (*range(b.rank - 2), b.rank - 1, b.rank - 2)

    def strided(self) -> list[Value]:
        return super().strided() if self._matrices == 1 and self.node.inputs[1].rank > 1 else []

    def pack_step(self, linker: Linker, source: Address, packed: Address, in_other_order: bool) -> Step:
        is_transposed = self._is_transposed != in_other_order
        shape = {"depth": self._depth, "cols": self._cols, "taps": 1, "is_transposed": is_transposed}
        return pack_panels(linker, source, packed, self._matrices, **shape)

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        a, b = self.node.inputs[:2]
        stack, tiles = self._stack, self._tiles
        params = linker.params(
            "matmul_params",
            a=view(linker, linker.operand(call.inputs[0]), stack, self._strides(a, tiles.rows * self._depth)),
            b=view(linker, packed, stack, self._strides(b, self._matrix_floats)),
            y=linker.operand(call.outputs[0]),
            depth=self._depth,
            a_stride=row_stride(call.inputs[0]),
            y_stride=row_stride(call.outputs[0]) if b.rank > 1 else 1,
            tiles=tiles,
            after=self.epilogue.params(call, linker),
        )
        # A single row waits for memory, not for arithmetic.
        products = math.prod(stack) * max(tiles.rows, 4) * self._matrix_floats
        cycles = vector_cycles(self.device, products) + self.epilogue.chain.cycles
        return Step("matmul", params, math.prod(stack) * tiles.items, cycles)

    def _strides(self, value: Value, matrix_floats: int) -> list[int]:
        """From one matrix of an operand to the next, along each axis of the stack."""
        if not self._stack:
            return []
        sizes = ((1,) * len(self._stack) + value.sizes[:-2])[-len(self._stack) :]
        return [
            matrix_floats * stride * (size > 1)
            for size, stride in zip(sizes, dense_strides(sizes), strict=True)
        ]
