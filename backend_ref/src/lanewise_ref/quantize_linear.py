"""ONNX's quantising operators, whose scales and zero points are inputs."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from lanewise.plugin import Array, DType, Op
from lanewise.plugin import operators as ops
from lanewise_ref.convolution import conv
from lanewise_ref.registry import evaluate, implements, widened


def _spread(op: ops.QuantizeLinear | ops.DequantizeLinear, parameter: Array, x: Array) -> Array:
    """A scale or a zero point, shaped to broadcast over `x`."""
    if parameter.size == 1:
        return parameter.reshape(())
    axis = op.axis % x.ndim
    if op.block_size:
        return np.take(parameter, np.arange(x.shape[axis]) // op.block_size, axis)
    return parameter.reshape(-1, *(1,) * (x.ndim - axis - 1))


def _saturate(integers: Array, dtype: DType) -> Array:
    library: Any = importlib.import_module("ml_dtypes") if dtype.kind == "V" else np
    bounds = library.iinfo(dtype)
    return np.asarray(np.clip(integers, int(bounds.min), int(bounds.max))).astype(np.int64).astype(dtype)


def _steps(real: Array) -> Array:
    return np.asarray(np.nan_to_num(np.rint(real)), np.float64)


@implements("QuantizeLinear", widens=False)
def quantize_linear(op: ops.QuantizeLinear, x: Array, scale: Array, zero_point: Array | None = None) -> Array:
    (dtype,) = op.infer_dtypes(x.dtype, scale.dtype, None if zero_point is None else zero_point.dtype)
    precision = scale.dtype if op.precision is None else op.precision
    if precision.kind != "f" and precision.name != "bfloat16":
        precision = np.dtype(np.float32)
    quotient = widened(np.asarray(x.astype(precision) / _spread(op, scale, x).astype(precision)))
    shift = 0 if zero_point is None else widened(_spread(op, zero_point, x))
    if "float" in dtype.name:
        moved = quotient if zero_point is None else np.asarray(quotient + shift)
        return evaluate(ops.Cast(dtype, saturate=op.saturate), [moved])[0]
    return _saturate(_steps(quotient) + shift, dtype)


@implements("DequantizeLinear")
def dequantize_linear(
    op: ops.DequantizeLinear, x: Array, scale: Array, zero_point: Array | None = None
) -> Array:
    steps = x if zero_point is None else x.astype(np.float64) - _spread(op, zero_point, x)
    return np.asarray(steps.astype(np.float32) * _spread(op, scale, x))


def dynamic_range(x: Array, axes: tuple[int, ...] | None, *, symmetric: bool) -> tuple[Array, Array]:
    """The scales and zero points with which uint8 covers `x` along `axes`, and zero."""
    keeps = axes is not None
    low, high = x.min(axes, keepdims=keeps, initial=0), x.max(axes, keepdims=keeps, initial=0)
    scale = np.maximum(high, -low) / np.float32(127) if symmetric else (high - low) / np.float32(255)
    scale = np.where(scale == 0, np.float32(1), scale)
    return scale, np.asarray(
        np.full(scale.shape, 128.0) if symmetric else np.clip(_steps(-low / scale), 0, 255)
    )


@implements("DynamicQuantizeLinear")
def dynamic_quantize_linear(op: Op, x: Array) -> Iterator[Array]:
    scale, zero_point = dynamic_range(x, None, symmetric=False)
    yield from (_saturate(_steps(x / scale) + zero_point, np.dtype(np.uint8)), scale, zero_point)


def _by_row(parameter: Array) -> Array:
    return (
        parameter.reshape(())
        if parameter.size == 1
        else parameter[:, None]
        if parameter.ndim == 1
        else parameter
    )


def _by_column(parameter: Array) -> Array:
    return parameter.reshape(()) if parameter.size == 1 else parameter


def _first_of(parameter: Array, rank: int) -> Array:
    return parameter.reshape(-1, *(1,) * (rank - 1))


@implements("MatMulInteger")
def matmul_integer(
    op: Op, a: Array, b: Array, a_zero_point: Array | None = None, b_zero_point: Array | None = None
) -> Array:
    left = a.astype(np.float64) - (0 if a_zero_point is None else _by_row(a_zero_point))
    right = b.astype(np.float64) - (0 if b_zero_point is None else _by_column(b_zero_point))
    return np.asarray(left @ right).astype(np.int64)


@implements("ConvInteger")
def conv_integer(
    op: ops.Conv, x: Array, w: Array, x_zero_point: Array | None = None, w_zero_point: Array | None = None
) -> Array:
    data = x.astype(np.float64) - (0 if x_zero_point is None else x_zero_point)
    weights = w.astype(np.float64) - (0 if w_zero_point is None else _first_of(w_zero_point, w.ndim))
    return conv(op, data, weights).astype(np.int64)


def _requantize(sums: Array, x_scale: Array, w_scale: Array, y_scale: Array, y_zero_point: Array) -> Array:
    multiplier = x_scale * w_scale / y_scale.reshape(())
    return _saturate(
        _steps(sums.astype(np.float32) * multiplier) + y_zero_point.reshape(()), y_zero_point.dtype
    )


@implements("QLinearMatMul")
def qlinear_matmul(
    op: Op, a: Array, a_scale: Array, a_zero_point: Array, b: Array, b_scale: Array, b_zero_point: Array,
    y_scale: Array, y_zero_point: Array,
) -> Array:  # fmt: skip
    sums = matmul_integer(op, a, b, a_zero_point, b_zero_point)
    return _requantize(sums, _by_row(a_scale), _by_column(b_scale), y_scale, y_zero_point)


@implements("QLinearConv")
def qlinear_conv(
    op: ops.Conv, x: Array, x_scale: Array, x_zero_point: Array, w: Array, w_scale: Array,
    w_zero_point: Array, y_scale: Array, y_zero_point: Array, b: Array | None = None,
) -> Array:  # fmt: skip
    rank = 1 if op.channels_last else x.ndim - 1
    sums = conv_integer(op, x, w, x_zero_point, w_zero_point) + (0 if b is None else _first_of(b, rank))
    return _requantize(sums, x_scale, _first_of(w_scale, rank), y_scale, y_zero_point)
