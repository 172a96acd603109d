"""Matrices of 2, 4 or 8-bit weights that stay packed, with a scale for each block of a row."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import format_shape

from . import checks
from .base import LANEWISE, TRAIT, Builder, Dim, DType, Node, Op, Shape, Value
from .bits import BitShift, BitwiseAnd
from .checks import FLOAT32, INT64, UINT8
from .elementwise import Cast, Mul, Sub
from .indexing import Gather
from .matrix import MatMul, matmul_shape
from .movement import sliced
from .shape import Flatten, Reshape, Transpose, Unsqueeze


class NBits(Op, domain=TRAIT, kw_only=True):
    """Reads a matrix of `rows x depth` weights, each `scale * (code - zero_point)`, from three operands.

    `codes` is uint8, and its first axis counts the rows. A row's codes follow one another from the lowest
    bits of its first byte, and may be followed by padding. `scales` is `(rows, blocks)`, or flat.
    `zero_points` is either like `scales`, or packed like `codes`. Without it, each is `2 ** (bits - 1)`.
    """

    bits: int
    block_size: int  # The last block of a row may be shorter.
    depth: int

    @property
    def blocks(self) -> int:
        """In each row."""
        return -(-self.depth // self.block_size)

    def packed_bytes(self, count: int) -> int:
        """The bytes that hold `count` codes."""
        return -(-count * self.bits // 8)

    def _real_dtype(self, codes: DType, scales: DType, zero_points: DType | None) -> DType:
        if codes != UINT8:
            raise ModelError(f"the weights must be packed in uint8, not {codes}")
        if zero_points is not None and zero_points not in (UINT8, scales):
            raise ModelError(f"the zero points must be uint8 or {scales}, not {zero_points}")
        return checks.float_type(scales)

    def _rows(self, codes: Value, scales: Value, zero_points: Value | None) -> Dim:
        """Checks the three operands."""
        checks.expect_choice("bits", self.bits, (2, 4, 8))
        checks.expect_at_least(1, block_size=self.block_size, depth=self.depth)
        rows, *rest = checks.expect_min_rank("the weights", codes, 2)
        row_bytes, needed = checks.product(rest), self.packed_bytes(self.depth)
        if isinstance(row_bytes, int) and row_bytes < needed:
            raise ModelError(f"a row of {self.depth} weights needs {needed} bytes, not {row_bytes}")
        _expect_table("the scales", scales, rows, self.blocks)
        if zero_points:
            width = self.packed_bytes(self.blocks) if zero_points.dtype == UINT8 else self.blocks
            _expect_table("the zero points", zero_points, rows, width)
        return rows

    def _dequantized(self, builder: Builder, *weights: Value | None) -> Value:
        op = DequantizeNBits(bits=self.bits, block_size=self.block_size, depth=self.depth)
        return builder.add(op, *weights)


def _expect_table(name: str, value: Value, rows: Dim, width: int) -> None:
    is_flat = value.rank == 1
    if checks.differ(checks.product(value.shape), checks.product((rows, width))) or (
        not is_flat and (value.rank == 0 or checks.differ(value.shape[0], rows))
    ):
        raise ModelError(
            f"{name} must have shape {format_shape((rows, width))}, not {format_shape(value.shape)}"
        )


class DequantizeNBits(NBits, domain=LANEWISE, kw_only=True):
    """The whole matrix, in the type of the scales."""

    def infer_dtypes(self, codes: DType, scales: DType, zero_points: DType | None = None) -> Sequence[DType]:
        return [self._real_dtype(codes, scales, zero_points)]

    def infer_shapes(self, codes: Value, scales: Value, zero_points: Value | None = None) -> Sequence[Shape]:
        return [(self._rows(codes, scales, zero_points), self.depth)]

    def expand(
        self, builder: Builder, codes: Value, scales: Value, zero_points: Value | None = None
    ) -> Sequence[Value] | None:
        if scales.dtype != FLOAT32 or 0 in codes.shape:
            return None
        add, block_of = builder.add, Value.of(np.arange(self.depth) // self.block_size, INT64)

        def by_weight(table: Value) -> Value:
            return add(Gather(1), add(Reshape(), table, Value.of([-1, self.blocks], INT64)), block_of)

        if zero_points is None:
            zeros = Value.of(2 ** (self.bits - 1), FLOAT32)
        elif zero_points.dtype == UINT8:
            rows = add(Reshape(), zero_points, Value.of([-1, self.packed_bytes(self.blocks)], INT64))
            zeros = by_weight(self._unpacked(builder, rows, self.blocks))
        else:
            zeros = by_weight(zero_points)
        return [add(Mul(), add(Sub(), self._unpacked(builder, codes, self.depth), zeros), by_weight(scales))]

    def _unpacked(self, builder: Builder, packed: Value, count: int) -> Value:
        """The first `count` codes of each row, as floats."""
        add, shifts = builder.add, Value.of(range(0, 8, self.bits), UINT8)
        shifted = add(BitShift("RIGHT"), add(Unsqueeze(), packed, Value.of([-1], INT64)), shifts)
        codes = add(Flatten(1), add(BitwiseAnd(), shifted, Value.of(2**self.bits - 1, UINT8)))
        return add(Cast(FLOAT32), sliced(builder, codes, 1, 0, count))


class GatherNBits(NBits, domain=LANEWISE, kw_only=True):
    """The rows that `indices` name, in the type of the scales."""

    def infer_dtypes(
        self, indices: DType, codes: DType, scales: DType, zero_points: DType | None = None
    ) -> Sequence[DType]:
        checks.expect_indices(indices=indices)
        return [self._real_dtype(codes, scales, zero_points)]

    def infer_shapes(
        self, indices: Value, codes: Value, scales: Value, zero_points: Value | None = None
    ) -> Sequence[Shape]:
        self._rows(codes, scales, zero_points)
        return [(*indices.shape, self.depth)]

    def expand(
        self, builder: Builder, indices: Value, codes: Value, scales: Value, zero_points: Value | None = None
    ) -> Sequence[Value] | None:
        if scales.dtype == np.float16:  # A backend had better keep the codes, and run it in float32.
            return None
        return [builder.add(Gather(), self._dequantized(builder, codes, scales, zero_points), indices)]


class MatMulNBits(NBits, domain=LANEWISE, kw_only=True):
    """`x[..., depth]` times the transpose of the matrix.

    `input_ranges` lets a backend round `x` to 8 bits first. With "groups", each block is cut into groups of
    32 numbers, and each group goes from -127 to 127 about zero. With "rows", each row of `x` goes from 0 to
    255 with a zero point. With "none", `x` stays as it is.
    """

    input_ranges: str = "none"

    is_heavy = True

    def infer_dtypes(
        self, x: DType, codes: DType, scales: DType, zero_points: DType | None = None
    ) -> Sequence[DType]:
        return [checks.same_type(x, self._real_dtype(codes, scales, zero_points))]

    def infer_shapes(
        self, x: Value, codes: Value, scales: Value, zero_points: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_choice("input_ranges", self.input_ranges, ("none", "groups", "rows"))
        rows = self._rows(codes, scales, zero_points)
        return [matmul_shape(checks.expect_min_rank("x", x, 1), (self.depth, rows))]

    def expand(self, builder: Builder, x: Value, *weights: Value | None) -> Sequence[Value]:
        return [
            builder.add(MatMul(), x, builder.add(Transpose((1, 0)), self._dequantized(builder, *weights)))
        ]

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.output.sizes) * self.depth
