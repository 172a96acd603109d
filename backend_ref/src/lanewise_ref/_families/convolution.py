"""Convolutions, as one matrix multiplication for each tap of the kernel."""

import math

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._axes import channels_first, own_layout, per_channel, taps
from lanewise_ref._registry import implements, values


@implements(ops.Conv)
def conv(op: ops.Convolution, x: Array, weights: Array, bias: Array | None = None) -> Array:
    geometry = op.geometry(*values(x, weights))
    x, matrices = channels_first(op, x), _by_tap(weights, op.group)
    y = np.zeros((len(x), len(weights), *geometry.output), x.dtype)
    for tap in taps(geometry):
        y[tap.outputs] += _mix_channels(matrices[tap.position], x[tap.inputs])
    return own_layout(op, y if bias is None else y + per_channel(bias, y.ndim))


@implements(ops.ConvTranspose)
def conv_transpose(op: ops.ConvTranspose, x: Array, weights: Array, bias: Array | None = None) -> Array:
    geometry = op.geometry(*values(x, weights))
    x, matrices = channels_first(op, x), _by_tap(weights, op.group).swapaxes(-1, -2)
    y = np.zeros((len(x), weights.shape[1] * op.group, *geometry.output), x.dtype)
    # The taps of the convolution that leads from `y` to `x`, followed backwards.
    for tap in taps(geometry._replace(input=geometry.output, output=geometry.input)):
        y[tap.inputs] += _mix_channels(matrices[tap.position], x[tap.outputs])
    return own_layout(op, y if bias is None else y + per_channel(bias, y.ndim))


def _by_tap(weights: Array, groups: int) -> Array:
    """`(groups * rows, columns, *kernel)` as `(*kernel, groups, rows, columns)`, dense for BLAS."""
    grouped = weights.reshape(groups, len(weights) // groups, *weights.shape[1:])
    return np.ascontiguousarray(np.moveaxis(grouped, (0, 1, 2), (-3, -2, -1)))


def _mix_channels(matrices: Array, x: Array) -> Array:
    """Each group of the channels of `x`, times that group's matrix."""
    groups, rows, columns = matrices.shape
    grouped = x.reshape(len(x), groups, columns, math.prod(x.shape[2:]))
    mixed = matrices * grouped if columns == 1 else matrices @ np.ascontiguousarray(grouped)
    return mixed.reshape(len(x), groups * rows, *x.shape[2:])
