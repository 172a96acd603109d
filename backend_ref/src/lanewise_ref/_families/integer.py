"""Matrix multiplication, convolution and pooling on 8-bit integers. Sums are exact, in float64."""

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._axes import along
from lanewise_ref._families.convolution import conv
from lanewise_ref._families.pooling import average_pool
from lanewise_ref._families.quantize import dynamic_range
from lanewise_ref._quantized import Stored, along_channels, rounded, to_integers
from lanewise_ref._registry import implements


def _by_row(parameter: Array) -> Array:
    return parameter[:, None] if parameter.ndim == 1 and parameter.size != 1 else _by_column(parameter)


def _by_column(parameter: Array) -> Array:
    return parameter.reshape(()) if parameter.size == 1 else parameter


@implements(ops.MatMulInteger)
def matmul_integer(
    op: Op, a: Array, b: Array, a_zero_point: Array | None = None, b_zero_point: Array | None = None
) -> Array:
    left = a.astype(np.float64) - (0 if a_zero_point is None else _by_row(a_zero_point))
    right = b.astype(np.float64) - (0 if b_zero_point is None else _by_column(b_zero_point))
    return np.asarray(left @ right).astype(np.int64)


@implements(ops.ConvInteger)
def conv_integer(
    op: ops.Conv, x: Array, w: Array, x_zero_point: Array | None = None, w_zero_point: Array | None = None
) -> Array:
    data = x.astype(np.float64) - (0 if x_zero_point is None else x_zero_point)
    weights = w.astype(np.float64) - (0 if w_zero_point is None else along(w_zero_point, 0, w.ndim))
    return conv(op, data, weights).astype(np.int64)


def _requantize(sums: Array, x_scale: Array, w_scale: Array, y_scale: Array, y_zero_point: Array) -> Array:
    multiplier = x_scale * w_scale / y_scale.reshape(())
    return to_integers(sums.astype(np.float32) * multiplier, y_zero_point.reshape(()), y_zero_point.dtype)


@implements(ops.QLinearMatMul)
def qlinear_matmul(
    op: Op, a: Array, a_scale: Array, a_zero_point: Array, b: Array, b_scale: Array, b_zero_point: Array,
    y_scale: Array, y_zero_point: Array,
) -> Array:  # fmt: skip
    sums = matmul_integer(op, a, b, a_zero_point, b_zero_point)
    return _requantize(sums, _by_row(a_scale), _by_column(b_scale), y_scale, y_zero_point)


@implements(ops.QLinearConv)
def qlinear_conv(
    op: ops.Conv, x: Array, x_scale: Array, x_zero_point: Array, w: Array, w_scale: Array,
    w_zero_point: Array, y_scale: Array, y_zero_point: Array, b: Array | None = None,
) -> Array:  # fmt: skip
    sums = conv_integer(op, x, w, x_zero_point, w_zero_point)
    if b is not None:
        sums += along_channels(op, b, x.ndim)
    return _requantize(sums, x_scale, along_channels(op, w_scale.ravel(), x.ndim), y_scale, y_zero_point)


@implements(ops.DynamicConv, ops.DynamicMatMul, widens=False)
def dynamic(op: ops.DynamicConv | ops.DynamicMatMul, x: Array, w: Stored, bias: Array | None = None) -> Array:
    row_axes = tuple(range(1, x.ndim)) if isinstance(op, ops.DynamicConv) else (-1,)
    scale, zero_point = dynamic_range(x, row_axes if op.per_row else None, symmetric=op.symmetric)
    steps = np.clip(rounded(x / scale), -zero_point, 255 - zero_point)
    sums = conv(op, steps, w.steps) if isinstance(op, ops.DynamicConv) else steps @ w.steps
    y: Array = sums.astype(np.float32) * (along_channels(op, w.scales, sums.ndim) * scale)
    return y if bias is None else y + along_channels(op, bias, y.ndim)


@implements(ops.IntegerAveragePool)
def integer_average_pool(op: ops.IntegerAveragePool, x: Array) -> Array:
    means = average_pool(op, x.astype(np.float64))
    return np.asarray(np.trunc(means + np.copysign(0.5, means)))
