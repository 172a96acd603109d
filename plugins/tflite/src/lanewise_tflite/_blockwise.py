"""Weights with a scale for each block of a row, as the operands of core's NBits operators."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Array, TensorType, Value
from lanewise_tflite import _tensors
from lanewise_tflite._schema import ABSENT, pick
from lanewise_tflite._site import Site

_BYTE, _FLOAT32 = np.dtype(np.uint8), np.dtype(np.float32)
_SIGN_BITS = {2: 0xAA, 4: 0x88, 8: 0x80}  # Of the codes in a byte. Flipping them makes the codes unsigned.


class Matrix(NamedTuple):
    fields: dict[str, int]  # Of the operator.
    codes: Value
    scales: Value


def is_blockwise(site: Site, position: int) -> bool:
    return site.declared(position).quantization.blocks is not None


def matrix_at(site: Site, position: int) -> Matrix:
    """Every operator that reads a tensor gets the same constants, so that tied weights are held once."""
    index, tensor, scope = site.operator.inputs[position], site.declared(position), site.scope
    blocks, bits = tensor.quantization.blocks, _tensors.bits_of(tensor)
    assert blocks is not None
    is_signed = _tensors.dtype_of(tensor) == np.int8
    if len(tensor.sizes) != 2 or not is_signed or blocks.zero_points != ABSENT or tensor.sizes[1] * bits % 8:
        raise UnsupportedError(
            "blockwise weights must be a signed matrix of whole bytes, with no zero points"
        )
    rows, depth = tensor.sizes
    if index not in scope.packed:
        if pick(scope.subgraph.tensors, blocks.scales, "tensor").data[1] == 0:
            raise ModelError(f"the scales of tensor {tensor.name!r} are not a constant")
        stored = _tensors.raw_bytes(scope.importing.model.file, tensor, rows * depth)
        type = TensorType(_BYTE, (rows, depth * bits // 8))
        codes = Value.derived(type, lambda data: (data ^ _SIGN_BITS[bits]).reshape(type.sizes), [stored])
        given = scope.read(blocks.scales)
        readers = {it.name for it in scope.subgraph.operators if index in it.inputs}
        convert = _as_bfloat16 if "FULLY_CONNECTED" in readers else partial(np.asarray, dtype=_FLOAT32)
        scope.packed[index] = codes, Value.derived(TensorType(_FLOAT32, given.shape), convert, [given])
    return Matrix({"bits": bits, "block_size": blocks.size, "depth": depth}, *scope.packed[index])


def _as_bfloat16(scales: Array) -> Array:
    """LiteRT's default kernel for a product rounds the scales so, with ties to even."""
    bits = scales.astype(np.float32).view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
