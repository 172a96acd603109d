"""Quantised weights under float data stay small: their products and lookups become the NBits operators."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import Array, TensorType
from lanewise._ir.value import Value
from lanewise._operators import checks
from lanewise._operators.checks import FLOAT32, UINT8
from lanewise._passes.rules import Decline, Replacement, Rewriter, rule

_BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "int8": 8, "uint8": 8}
_MIN_BLOCK_SIZE = 8  # The scales of shorter blocks take up what the codes save.
_SWAP = ops.Transpose((1, 0))


def _pack(integers: Array, bits: int) -> Array:
    """Each row as unsigned codes. Signed integers move up by half of their range."""
    shift = 0 if integers.dtype.name.startswith("u") else 1 << bits - 1
    codes, per_byte = (integers.view(UINT8) ^ shift) & (1 << bits) - 1, 8 // bits
    packed = codes[:, ::per_byte].copy("K")
    for place in range(1, per_byte):
        part = codes[:, place::per_byte]
        packed[:, : part.shape[1]] |= part << place * bits
    return np.asarray(packed)


def _by_rows(value: Value, row_axis: int, shape: tuple[int, int]) -> Value:
    """A constant with its rows first. A vector has a number for each row, or one for all."""

    def arrange(array: Array) -> Array:
        matrix = array.reshape(-1, 1) if array.ndim < 2 else np.moveaxis(array, row_axis, 0)
        return np.broadcast_to(matrix, shape)

    return Value.derived(TensorType(value.dtype, shape), arrange, [value])


def _as_nbits(
    graph: Rewriter, w: Value, scale: Value, zero_point: Value | None, row_axis: int, block_size: int
) -> Value:
    """The real weights, rows first, from a DequantizeNBits."""
    rows, depth = w.sizes[row_axis], w.sizes[1 - row_axis]
    op = ops.DequantizeNBits(bits=_BITS[w.dtype.name], block_size=min(block_size, depth), depth=depth)

    def packed(integers: Value, count: int) -> Value:
        type = TensorType(UINT8, (rows, op.packed_bytes(count)))
        return Value.derived(
            type, partial(_pack, bits=op.bits), [_by_rows(integers, row_axis, (rows, count))]
        )

    zero_point = zero_point or Value.of(np.zeros((), w.dtype))
    middle = 1 << op.bits - 1 if w.dtype.name.startswith("u") else 0
    is_centred = np.all(zero_point.array().astype(np.int16) == middle)
    scales = _by_rows(scale, row_axis, (rows, op.blocks))
    return graph.add(op, packed(w, depth), scales, None if is_centred else packed(zero_point, op.blocks))


def _holds_weights(node: Node[ops.DequantizeLinear]) -> bool:
    """Whether it gives a constant matrix that an NBits operator can stand for."""
    w, scale = node.inputs[:2]
    if not all(value.is_constant for value in node.present_inputs) or w.rank != 2 or 0 in w.sizes:
        return False
    return w.dtype.name in _BITS and node.output.element == scale.element and checks.is_float(scale.dtype)


@rule(ops.DequantizeLinear)
def pack_blocks(node: Node[ops.DequantizeLinear], graph: Rewriter) -> Replacement:
    if not node.op.block_size or not _holds_weights(node) or node.inputs[1].rank != 2:
        return None
    if node.op.block_size < _MIN_BLOCK_SIZE:
        return Decline(f"blocks of fewer than {_MIN_BLOCK_SIZE} weights save no memory")
    row_axis = 1 - node.op.axis % 2
    rows = _as_nbits(graph, node.inputs[0], node.inputs[1], node.input(2), row_axis, node.op.block_size)
    return graph.add(_SWAP, rows) if row_axis else rows


def _nbits_source(graph: Rewriter, matrix: Value, row_axis: int) -> Node[ops.DequantizeNBits] | None:
    """The node whose rows are the slices of `matrix` along `row_axis`. Unblocked weights get a new one."""
    while matrix.rank == 2 and (transpose := graph.producer(matrix, ops.Transpose)):
        matrix, row_axis = transpose.inputs[0], transpose.op.permutation(2)[row_axis]
    if source := graph.producer(matrix, ops.DequantizeNBits):
        return source if row_axis == 0 and all(it.is_constant for it in source.present_inputs) else None
    parts = _unblocked_parts(graph, matrix, row_axis)
    if parts is None or (depth := matrix.sizes[1 - row_axis]) < _MIN_BLOCK_SIZE:
        return None
    return graph.producer(_as_nbits(graph, *parts, row_axis, depth), ops.DequantizeNBits)


def _unblocked_parts(
    graph: Rewriter, matrix: Value, row_axis: int
) -> tuple[Value, Value, Value | None] | None:
    """The integers, scale and zero point of weights that have one scale, or one for each row."""
    if (linear := graph.producer(matrix, ops.DequantizeLinear)) and _holds_weights(linear):
        is_single = all(value.array().size == 1 for value in linear.present_inputs[1:])
        is_by_row = not linear.op.block_size and linear.op.axis % 2 == row_axis
        return (linear.inputs[0], linear.inputs[1], linear.input(2)) if is_single or is_by_row else None
    typed = graph.producer(matrix, ops.Dequantize)
    if typed is None or not (w := typed.inputs[0]).is_constant or w.rank != 2 or 0 in w.sizes:
        return None
    element = w.quantization
    if element is None or element.axis not in (None, row_axis) or w.dtype.itemsize != 1:
        return None
    return w, Value.of(element.scale, FLOAT32), Value.of(element.zero_point, w.dtype)


@rule(ops.MatMul, ops.Gemm)
def multiply_packed_weights(node: Node[Op], graph: Rewriter) -> Replacement:
    op, (x, w), bias = node.op, node.inputs[:2], node.input(2)
    if any(value.quantization for value in (*node.present_inputs, node.output)):
        return None
    source = _nbits_source(graph, w, 0 if is_a(op, ops.Gemm) and op.trans_b else 1)
    if source is None:
        return None
    if is_a(op, ops.Gemm) and (op.trans_a or op.alpha != 1 or (bias and op.beta != 1)):
        return Decline("packed weights need an alpha and a beta of 1, and no trans_a")
    if bias and not checks.surely_broadcast_to(node.output.shape, bias):
        return Decline("the bias may not fit the result")
    y = graph.add(ops.MatMulNBits(**asdict(source.op)), x, *source.inputs)
    return graph.add(ops.Add(), y, bias) if bias else y


@rule(ops.Gather)
def gather_packed_weights(node: Node[ops.Gather], graph: Rewriter) -> Value | None:
    table, indices = node.inputs
    if table.rank != 2 or node.op.axis % 2 or node.output.quantization:
        return None
    source = _nbits_source(graph, table, 0)
    return graph.add(ops.GatherNBits(**asdict(source.op)), indices, *source.inputs) if source else None


RULES = (pack_blocks, multiply_packed_weights, gather_packed_weights)
