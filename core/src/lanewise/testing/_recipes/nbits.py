"""Matrices of 2, 4 or 8-bit weights, with a scale for each block of a row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import FLOAT32, Draw


def _bytes(draw: Draw, *shape: int) -> Value:
    return draw.constant(draw.integers(shape, 0, 255), np.dtype(np.uint8))


def _matrix(draw: Draw, kind: type[ops.NBits], rows: int, depth: int) -> tuple[ops.NBits, Sequence[Value]]:
    """The operator, and its codes, scales and zero points."""
    op = kind(bits=draw.one_of(2, 4, 4, 8), block_size=draw.one_of(5, 16, 32, 32, 48), depth=depth)
    codes = _bytes(draw, rows, op.packed_bytes(draw.one_of(depth, op.blocks * op.block_size)))
    shape = draw.one_of((rows, op.blocks), (rows * op.blocks,))
    scales = draw.constant(draw.array(shape, FLOAT32, depth**-0.5 / 2 ** (op.bits - 1)))
    packed_zeros = _bytes(draw, rows, op.packed_bytes(op.blocks))
    real_zeros = draw.constant(draw.array(shape, FLOAT32) + 2 ** (op.bits - 1))
    return op, [codes, scales, *draw.one_of([], [], [packed_zeros], [real_zeros])]


@recipe(ops.DequantizeNBits, first=lambda draw: draw.input(draw.integers(draw.shape(2), 0, 255).astype("u1")))
def dequantize_nbits(draw: Draw, kind: type[ops.DequantizeNBits], x: Value) -> Sketch:
    assume(x.rank == 2 and x.sizes[1])
    op, (_, *parameters) = _matrix(draw, kind, *x.sizes)
    return Sketch(op, [x, *parameters])


@recipe(ops.GatherNBits, first=lambda draw: draw.input(draw.integers(draw.several(2, 1, 2, 3), -5, 4)))
def gather_nbits(draw: Draw, kind: type[ops.GatherNBits], x: Value) -> Sketch:
    assume(x.dtype.kind == "i" and np.all((draw.arrays[x] >= -5) & (draw.arrays[x] < 5)))
    op, weights = _matrix(draw, kind, 4 + draw.size(), draw.size())
    return Sketch(op, [x, *weights])


@recipe(ops.MatMulNBits, ranks=(1, 2, 3))
def matmul_nbits(draw: Draw, kind: type[ops.MatMulNBits], x: Value) -> Sketch:
    assume(x.element == FLOAT32 and draw.is_finite(x) and x.sizes[-1])
    op, weights = _matrix(draw, kind, draw.size(), x.sizes[-1])
    return Sketch(replace(op, **draw.attributes(0.6, input_ranges=["groups", "rows"])), [x, *weights])
