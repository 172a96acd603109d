"""Matrices of 2, 4 or 8-bit weights, with a scale for each block of a row."""

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.quantize import dynamic_range
from lanewise_ref._quantized import rounded
from lanewise_ref._registry import evaluate, implements

_GROUP_SIZE = 32


def _unpacked(packed: Array, rows: int, count: int, bits: int) -> Array:
    """The first `count` codes of each row."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    codes = packed[..., None] >> shifts & (1 << bits) - 1
    return np.asarray(codes.reshape(rows, -1 if rows else count)[:, :count])


@implements(ops.DequantizeNBits)
def dequantize_nbits(op: ops.NBits, codes: Array, scales: Array, zero_points: Array | None = None) -> Array:
    rows, block_of = len(codes), np.arange(op.depth) // op.block_size
    weights = _unpacked(codes, rows, op.depth, op.bits).astype(scales.dtype)
    if zero_points is None:
        weights -= 1 << op.bits - 1
    elif zero_points.dtype == np.uint8:
        weights -= _unpacked(zero_points, rows, op.blocks, op.bits)[:, block_of]
    else:
        weights -= zero_points.reshape(rows, op.blocks)[:, block_of]
    weights *= scales.reshape(rows, op.blocks)[:, block_of]
    return weights


@implements(ops.GatherNBits)
def gather_nbits(op: ops.GatherNBits, indices: Array, *weights: Array) -> Array:
    return evaluate(ops.Gather(), [dequantize_nbits(op, *weights), indices])[0]


def _rounded_by_groups(op: ops.MatMulNBits, x: Array) -> Array:
    starts = np.arange(op.depth) % op.block_size % _GROUP_SIZE == 0
    largest = np.maximum.reduceat(np.abs(x), np.flatnonzero(starts), axis=-1)
    scales = np.maximum(largest / 127, np.finfo(np.float32).tiny)[..., np.cumsum(starts) - 1]
    return np.asarray(np.rint(x / scales) * scales)


def _rounded_by_rows(x: Array) -> Array:
    scale, zero_point = dynamic_range(x, (-1,), symmetric=False)
    return np.asarray(np.clip(rounded(x / scale), -zero_point, 255 - zero_point) * scale, x.dtype)


@implements(ops.MatMulNBits)
def matmul_nbits(op: ops.MatMulNBits, x: Array, *weights: Array) -> Array:
    if op.input_ranges != "none":
        x = _rounded_by_groups(op, x) if op.input_ranges == "groups" else _rounded_by_rows(x)
    return np.asarray(x @ dequantize_nbits(op, *weights).T)
