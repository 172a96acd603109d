"""Nodes that have a quantised operand.

There is one rule: integers are summed exactly, multiplied by one float32 ratio of scales, rounded with
ties to even, moved by the zero point and saturated. An operator that has no such sums is dequantised,
computed in float32 and quantised. Sums are held in float64, which is exact for 8 and 16 bits.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from lanewise.plugin import Array, DType, Node, Op, Quantized, Spatial, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._axes import along, per_channel
from lanewise_ref._registry import evaluate


class Stored(NamedTuple):
    """A quantised operand."""

    integers: Array
    element: Quantized

    @property
    def steps(self) -> Array:
        """The integers less the zero point."""
        return np.asarray(self.integers.astype(np.float64) - _parameters(self.element, self.integers.ndim)[1])

    @property
    def scales(self) -> Array:
        """One number, or a vector."""
        return np.array(self.element.scale, np.float32)


Operand = Stored | Array | None


def compute(node: Node[Op], inputs: Sequence[Array | None]) -> Sequence[Array]:
    """The stored outputs of `node`, given its stored inputs."""
    if is_a(node.op, ops.Reinterpret, ops.QuantizedLookup, ops.IntegerAveragePool):  # They ignore scales.
        return evaluate(node.op, inputs)
    operands = [
        Stored(array, value.quantization) if array is not None and value.quantization else array
        for array, value in zip(inputs, node.inputs, strict=True)
    ]
    exact = _EXACT.get(type(node.op))
    if exact and (result := exact(node.op, node.output.quantization, *operands)) is not None:
        return [result]
    reals = [None if operand is None else _real(operand) for operand in operands]
    results = zip(evaluate(node.op, reals, len(node.outputs)), node.outputs, strict=True)
    return [_quantize(array, value.quantization) for array, value in results]


def rounded(steps: Array) -> Array:
    """To the nearest whole number, in float64. NaN becomes 0."""
    return np.asarray(np.nan_to_num(np.rint(steps)), np.float64)


def to_integers(steps: Array, zero_point: Array | int, dtype: DType) -> Array:
    """`steps`, rounded, moved by the zero point and saturated."""
    bounds = (importlib.import_module("ml_dtypes") if dtype.kind == "V" else np).iinfo(dtype)
    inside = np.clip(rounded(steps) + zero_point, int(bounds.min), int(bounds.max))
    return np.asarray(inside).astype(np.int64).astype(dtype)


def along_channels(op: Op, vector: Array, rank: int) -> Array:
    """A convolution's scales or bias, shaped to broadcast over its result. A matrix's already do."""
    return per_channel(vector, rank) if isinstance(op, Spatial) and not op.channels_last else vector


def _parameters(element: Quantized, rank: int) -> tuple[Array, Array]:
    """The scale and the zero point, shaped to broadcast over a tensor."""
    scale, zero_point = np.array(element.scale, np.float32), np.array(element.zero_point)
    if element.axis is None:
        return scale.reshape(()), zero_point.reshape(())
    return along(scale, element.axis, rank), along(zero_point, element.axis, rank)


def _real(operand: Stored | Array) -> Array:
    if not isinstance(operand, Stored):
        return operand
    return _rescale(operand.steps, _parameters(operand.element, operand.integers.ndim)[0], None)


def _quantize(real: Array, element: Quantized | None) -> Array:
    if element is None:
        return real
    scale, zero_point = _parameters(element, real.ndim)
    return to_integers(real / scale, zero_point, element.storage)


def _rescale(sums: Array, scale: Array, element: Quantized | None) -> Array:
    """Exact `sums`, each step of which is `scale`, as `element` or else as floats."""
    if element is None:
        return np.asarray(sums.astype(np.float32) * scale)
    new_scale, zero_point = _parameters(element, sums.ndim)
    return to_integers(sums.astype(np.float32) * (scale / new_scale), zero_point, element.storage)


def _has_one_scale(operand: Operand) -> TypeGuard[Stored]:
    return isinstance(operand, Stored) and operand.element.axis is None


def _channel_axis(op: Op, rank: int) -> int | None:
    """The axis of the weights that becomes the result's channels or columns."""
    if is_a(op, ops.Conv) or (is_a(op, ops.Gemm) and op.trans_b):
        return 0
    if is_a(op, ops.ConvTranspose):
        return 1 if op.group == 1 else None
    return rank - 1 if rank > 1 else None


def _weighted_sum(
    op: Op, element: Quantized | None, x: Operand, w: Operand, bias: Operand = None
) -> Array | None:
    if not (_has_one_scale(x) and isinstance(w, Stored)):
        return None
    is_scaled = is_a(op, ops.Gemm) and (op.alpha, op.beta) != (1, 1)
    if is_scaled or w.element.axis not in (None, _channel_axis(op, w.integers.ndim)):
        return None
    (sums,), scales = evaluate(op, [x.steps, w.steps]), x.scales * w.scales
    scale = along_channels(op, scales, sums.ndim)
    if bias is None:
        return _rescale(sums, scale, element)
    if isinstance(bias, Stored) and np.allclose(bias.element.scale, scales, rtol=1e-5, atol=0):
        return _rescale(sums + along_channels(op, bias.steps, sums.ndim), scale, element)
    return _quantize(_rescale(sums, scale, None) + along_channels(op, _real(bias), sums.ndim), element)


def _dynamic(op: Op, element: Quantized | None, x: Array, w: Stored, bias: Operand = None) -> Array:
    """The operator's own function quantises `x`, and takes the weights as they are stored."""
    return _quantize(evaluate(op, [x, w, None if bias is None else _real(bias)])[0], element)


def _sum(op: Op, element: Quantized | None, a: Operand, b: Operand) -> Array | None:
    if not (element and element.axis is None and _has_one_scale(a) and _has_one_scale(b)):
        return None
    scale, zero_point = _parameters(element, 0)
    terms = [_rescale(each.steps, each.scales / scale, None) for each in (a, b)]
    return to_integers(evaluate(op, terms)[0], zero_point, element.storage)


def _multiply(op: Op, element: Quantized | None, a: Operand, b: Operand) -> Array | None:
    if not (_has_one_scale(a) and _has_one_scale(b)):
        return None
    return _rescale(np.asarray(a.steps * b.steps), a.scales * b.scales, element)


def _linear(op: Op, element: Quantized | None, x: Operand, *others: Operand) -> Array | None:
    """For an operator `f` with `f(scale * x) == scale * f(x)`."""
    if not _has_one_scale(x) or (is_a(op, ops.Resize) and op.extrapolation_value):
        return None
    return _rescale(evaluate(op, [x.steps, *others])[0], x.scales, element)


# Each takes the operator, the result's type and the operands, and returns None where its sums are not exact.
_EXACT: dict[type[Op], Callable[..., Array | None]] = {
    ops.Conv: _weighted_sum, ops.ConvTranspose: _weighted_sum, ops.Gemm: _weighted_sum,
    ops.MatMul: _weighted_sum, ops.DynamicConv: _dynamic, ops.DynamicMatMul: _dynamic,
    ops.Add: _sum, ops.Sub: _sum, ops.Mul: _multiply,
    ops.Quantize: _linear, ops.AveragePool: _linear, ops.GlobalAveragePool: _linear,
    ops.ReduceMean: _linear, ops.ReduceSum: _linear, ops.Resize: _linear,
}  # fmt: skip
