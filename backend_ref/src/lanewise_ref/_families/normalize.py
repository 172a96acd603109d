"""Softmax and the normalisations."""

import math
from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._axes import channels_first, own_layout, per_channel
from lanewise_ref._families.reduce import Axes, largest, mean, total
from lanewise_ref._registry import implements


def softmax_along(x: Array, axis: int) -> Array:
    powers = np.exp(x - largest(x, (axis,)))
    return np.asarray(powers / total(powers, (axis,)).astype(x.dtype))


@implements(ops.Softmax)
def softmax(op: ops.Softmax, x: Array) -> Array:
    return softmax_along(x, op.axis)


@implements(ops.LogSoftmax)
def log_softmax(op: ops.LogSoftmax, x: Array) -> Array:
    shifted = x - largest(x, (op.axis,))
    # The largest term is exactly 1. It is summed apart, or it would round the small terms away.
    is_peak = shifted == 0
    excess = total(np.where(is_peak, 0, np.exp(shifted)), (op.axis,)) + (total(is_peak, (op.axis,)) - 1)
    return np.asarray(shifted - np.log1p(excess))


@implements(ops.Hardmax)
def hardmax(op: ops.Hardmax, x: Array) -> Array:
    y = np.zeros_like(x)
    if x.size:
        np.put_along_axis(y, x.argmax(op.axis, keepdims=True), 1, op.axis)
    return y


@implements(ops.BatchNormalization)
def batch_normalization(op: ops.BatchNormalization, x: Array, *statistics: Array) -> Array:
    scale, bias, centre, variance = (per_channel(vector, x.ndim) for vector in statistics)
    return own_layout(op, (channels_first(op, x) - centre) * (scale / np.sqrt(variance + op.epsilon)) + bias)


def standardize(x: Array, axes: Axes, epsilon: float) -> tuple[Array, Array, Array]:
    """`x` with mean 0 and variance 1 over `axes`, then the mean and the inverse of the deviation."""
    centre = mean(x, axes)
    centred = x - centre
    inverse = 1 / np.sqrt(mean(centred * centred, axes) + epsilon)
    return centred * inverse, centre, inverse


@implements(ops.LayerNormalization)
def layer_normalization(
    op: ops.LayerNormalization, x: Array, scale: Array, bias: Array | None = None
) -> Iterator[Array]:
    standard, *statistics = standardize(x, op.normalized_axes(x.ndim), op.epsilon)
    yield standard * scale if bias is None else standard * scale + bias
    yield from statistics


@implements(ops.RMSNormalization)
def rms_normalization(op: ops.RMSNormalization, x: Array, scale: Array) -> Array:
    return x / np.sqrt(mean(x * x, op.normalized_axes(x.ndim)) + op.epsilon) * scale


@implements(ops.InstanceNormalization)
def instance_normalization(op: ops.InstanceNormalization, x: Array, scale: Array, bias: Array) -> Array:
    standard, _, _ = standardize(channels_first(op, x), tuple(range(2, x.ndim)), op.epsilon)
    return own_layout(op, standard * per_channel(scale, x.ndim) + per_channel(bias, x.ndim))


@implements(ops.GroupNormalization)
def group_normalization(op: ops.GroupNormalization, x: Array, scale: Array, bias: Array) -> Array:
    x = channels_first(op, x)
    groups = x.reshape(len(x), op.num_groups, math.prod(x.shape[1:]) // op.num_groups)
    standard = standardize(groups, (2,), op.epsilon)[0].reshape(x.shape)
    return own_layout(op, standard * per_channel(scale, x.ndim) + per_channel(bias, x.ndim))


@implements(ops.TrainingBatchNormalization)
def training_batch_normalization(
    op: ops.TrainingBatchNormalization, x: Array, scale: Array, bias: Array, *running: Array
) -> Iterator[Array]:
    axes = (0, *range(2, x.ndim))
    standard, centre, _ = standardize(x, axes, op.epsilon)
    yield standard * per_channel(scale, x.ndim) + per_channel(bias, x.ndim)
    for old, new in zip(running, (centre, mean(np.square(x - centre), axes)), strict=True):
        yield old * op.momentum + new.ravel() * (1 - op.momentum)


@implements(ops.LRN)
def local_response_normalization(op: ops.LRN, x: Array) -> Array:
    x = channels_first(op, x)
    squares, sums = x * x, np.empty_like(x)
    for channel in range(x.shape[1]):
        first = max(channel - (op.size - 1) // 2, 0)
        sums[:, channel] = squares[:, first : channel + op.size // 2 + 1].sum(1)
    return own_layout(op, x / (op.bias + op.alpha / op.size * sums) ** op.beta)


@implements(ops.ImageScaler)
def image_scaler(op: ops.ImageScaler, x: Array) -> Array:
    bias = per_channel(np.array(op.bias or [0], x.dtype), x.ndim)
    return own_layout(op, channels_first(op, x) * op.scale + bias)


@implements(ops.LpNormalization)
def lp_normalization(op: ops.LpNormalization, x: Array) -> Array:
    norm = total(np.abs(x, dtype=np.float64) ** op.p, (op.axis,)) ** (1 / op.p)
    return x / np.where(norm == 0, 1, norm)
