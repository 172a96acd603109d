"""Nodes that have a quantised operand: dequantise, compute, quantise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Array, Node, Quantized
from lanewise_ref.registry import evaluate


def compute(node: Node[Any], inputs: Sequence[Array | None]) -> Sequence[Array]:
    """The stored outputs of `node`, given its stored inputs."""
    if node.op.name == "Reinterpret":
        return evaluate(node.op, inputs)
    real = [
        dequantize(array, value.quantization) if array is not None and value.quantization else array
        for array, value in zip(inputs, node.inputs, strict=True)
    ]
    results = zip(evaluate(node.op, real, len(node.outputs)), node.outputs, strict=True)
    return [quantize(array, value.quantization) if value.quantization else array for array, value in results]


def dequantize(stored: Array, element: Quantized) -> Array:
    scale, zero_point = _parameters(element, stored.ndim)
    return np.asarray((stored - zero_point).astype(np.float32) * scale)


def quantize(real: Array, element: Quantized) -> Array:
    scale, zero_point = _parameters(element, real.ndim)
    bounds = np.iinfo(element.storage)
    steps = np.nan_to_num(np.rint(real / scale)) + zero_point
    return np.asarray(np.clip(steps, bounds.min, bounds.max)).astype(element.storage)


def _parameters(element: Quantized, rank: int) -> tuple[Array, Array]:
    shape = () if element.axis is None else (-1,) + (1,) * (rank - element.axis - 1)
    return np.array(element.scale, np.float32).reshape(shape), np.array(element.zero_point).reshape(shape)
