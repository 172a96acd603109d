"""Operators that convert to and from quantised types, and ONNX's, which take their scales as inputs."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._axes import along
from lanewise_ref._quantized import rounded, to_integers
from lanewise_ref._registry import evaluate, implements, widened


@implements(ops.Quantize, ops.Dequantize)
def convert(op: Op, x: Array) -> Array:
    """The real numbers stay the same. `_quantized` converts operands and results, as for any operator."""
    return x


@implements(ops.QuantizedLookup)
def lookup(op: Op, x: Array, table: Array) -> Array:
    return np.asarray(table[x.view(np.uint8)])


def _spread(op: ops.QuantizeLinear | ops.DequantizeLinear, parameter: Array, x: Array) -> Array:
    """A scale or a zero point, shaped to broadcast over `x`."""
    if parameter.size == 1:
        return parameter.reshape(())
    axis = op.axis % x.ndim
    if op.block_size:
        return np.take(parameter, np.arange(x.shape[axis]) // op.block_size, axis)
    return along(parameter, axis, x.ndim)


@implements(ops.QuantizeLinear, widens=False)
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
    return to_integers(quotient, shift, dtype)


@implements(ops.DequantizeLinear)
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
    return scale, np.full(scale.shape, 128.0) if symmetric else np.clip(rounded(-low / scale), 0, 255)


@implements(ops.DynamicQuantizeLinear)
def dynamic_quantize_linear(op: Op, x: Array) -> Iterator[Array]:
    scale, zero_point = dynamic_range(x, None, symmetric=False)
    yield from (to_integers(x / scale, zero_point, np.dtype(np.uint8)), scale, zero_point)
