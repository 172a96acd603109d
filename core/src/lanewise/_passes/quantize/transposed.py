"""A quantised ConvTranspose as an ordinary Conv with the same integer sums, for backends that lack it.

Along an axis with a stride of `s`, every `s`th output uses the same taps. Those outputs are a *phase*. The
Conv has a set of output channels for each phase, and a transpose then interleaves them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.types import Array, Quantized, TensorType
from lanewise._ir.value import Value
from lanewise._operators.checks import INT64
from lanewise._operators.structural import checked

_MAX_GROWTH = 16  # Of the weights, which get a zero for each tap that a phase lacks.
_END = 2**63 - 1  # For a Slice that reaches the end.


class _Axis(NamedTuple):
    """The Conv along one axis, and the outputs to drop from each end once its phases are interleaved."""

    stride: int
    dilation: int  # Of the ConvTranspose.
    taps: int
    pads: tuple[int, int]
    cuts: tuple[int, int]
    may_vanish: bool  # The padding may cut more than a short input gives, which a Slice would not refuse.

    @classmethod
    def of(cls, axis: ops.WindowAxis, shortest: int, before: int, after: int) -> _Axis:
        """The ConvTranspose cuts `before` and `after` from its full result, and leaves `shortest` or more."""
        stride, taps = axis.stride, -(-axis.extent // axis.stride)
        skipped = min(before // stride, taps - 1)
        reach = axis.extent - after  # How many outputs lie from the last input's first one on.
        extra = max((reach - 1) // stride, 0)
        cuts = before - skipped * stride, (extra + 1) * stride - reach
        return cls(stride, axis.dilation, taps, (taps - 1 - skipped, extra), cuts, shortest < 0)

    def for_open_size(self) -> _Axis:
        """An empty result is valid, but a Conv refuses to give one. So it gives more, which is cut again."""
        if any(self.cuts) or sum(self.pads) >= self.taps:
            return self
        return self._replace(pads=(self.pads[0], self.pads[1] + 1), cuts=(0, self.stride))


def by_phases(builder: Builder, node: Node[ops.ConvTranspose]) -> Sequence[Value] | None:
    """None unless the weights and the bias are constants, and the padding is known and leaves a result."""
    op, x, weights, bias = node.op, node.inputs[0], node.inputs[1], node.input(2)
    if not all(value.is_constant for value in node.present_inputs[1:]) or not math.prod(weights.sizes):
        return None
    axes = [] if 0 in op.split_shape(node.output.shape)[2] else _axes(op, x, weights)
    if not axes or math.prod(it.taps * it.stride for it in axes) > _MAX_GROWTH * math.prod(weights.sizes[2:]):
        return None
    before, after = zip(*(axis.pads for axis in axes), strict=True)
    conv = ops.Conv(pads=before + after, group=op.group, channels_last=op.channels_last)
    phases = math.prod(axis.stride for axis in axes)
    bias = bias and _phase_bias(bias, op.group, phases)
    y = builder.add(conv, x, _phase_weights(weights, axes, op.group), bias, element=node.output.element)
    y = _cropped(builder, op, _interleaved(builder, op, y, axes, weights.sizes[1]), axes)
    return [checked(builder, op, y, *node.inputs, fits=not any(axis.may_vanish for axis in axes))]


def _axes(op: ops.ConvTranspose, x: Value, weights: Value) -> list[_Axis]:
    axes = []
    sizes = op.split_shape(x.shape)[2]
    for index, (axis, size) in enumerate(zip(op.window_axes(weights.sizes[2:]), sizes, strict=True)):
        if op.output_shape and not isinstance(size, int):  # Only then does the padding depend on the size.
            return []
        phased = _Axis.of(axis, *op.place(index, axis, size if isinstance(size, int) else 1))
        axes.append(phased if isinstance(size, int) else phased.for_open_size())
    return axes


def _for_each_phase(element: Quantized, groups: int, phases: int) -> Quantized:
    if element.axis is None:
        return element
    scales, zero_points = (
        _repeated(np.array(it), groups, phases) for it in (element.scale, element.zero_point)
    )
    return Quantized.of(element.storage, scales, zero_points, 0)


def _repeated(by_channel: Array, groups: int, phases: int) -> Array:
    """The Conv's output channels go by group, then by phase, then by the group's own channel."""
    return np.tile(by_channel.reshape(groups, -1), phases).ravel()


def _phase_bias(bias: Value, groups: int, phases: int) -> Value:
    own = bias.quantization
    return Value.of(_repeated(bias.array(), groups, phases), own and _for_each_phase(own, groups, phases))


def _phase_weights(weights: Value, axes: Sequence[_Axis], groups: int) -> Value:
    own, (inputs, channels, *_) = weights.quantization, weights.sizes
    assert own is not None
    phases = math.prod(axis.stride for axis in axes)
    shape = groups * phases * channels, inputs // groups, *(axis.taps for axis in axes)
    rearrange = partial(_rearranged, zero_point=np.array(own.zero_point), axes=axes, groups=groups)
    type = TensorType(_for_each_phase(own, groups, phases), shape)
    return Value.derived(type, lambda array: rearrange(array).reshape(shape), [weights])


def _rearranged(weights: Array, zero_point: Array, axes: Sequence[_Axis], groups: int) -> Array:
    """From `(inputs, channels, *kernel)` to `(groups, *phases, channels, inputs of a group, *taps)`."""
    (inputs, channels, *kernel), rank = weights.shape, len(axes)
    spread = np.empty((inputs, channels, *(axis.taps * axis.stride for axis in axes)), weights.dtype)
    spread[...] = zero_point.reshape(-1, *[1] * rank)
    used = (slice(0, size * axis.dilation, axis.dilation) for size, axis in zip(kernel, axes, strict=True))
    spread[:, :, *used] = weights
    split = spread.reshape(groups, -1, channels, *(size for it in axes for size in (it.taps, it.stride)))
    taps, phases = tuple(range(3, split.ndim, 2)), range(4, split.ndim, 2)
    return np.flip(split, taps).transpose(0, *phases, 2, 1, *taps)


def _interleaved(
    builder: Builder, op: ops.ConvTranspose, y: Value, axes: Sequence[_Axis], group_channels: int
) -> Value:
    """Each spatial axis takes in its phases."""
    rank, strides = len(axes), [axis.stride for axis in axes]
    first = y.rank if op.channels_last else 2  # The first of the phases' axes, after the group's.
    spatial = range(1, 1 + rank) if op.channels_last else range(3 + rank, 3 + 2 * rank)
    pairs = [at for pair in zip(spatial, range(first, first + rank), strict=True) for at in pair]
    channels = first - 1, first + rank
    order = (0, *pairs, *channels) if op.channels_last else (0, *channels, *pairs)

    batch, *others = (builder.add(ops.Shape(start=axis, end=axis + 1), y) for axis in range(y.rank))
    sizes = others[:-1] if op.channels_last else others[1:]
    grown = [builder.add(ops.Mul(), size, _ints(stride)) for size, stride in zip(sizes, strides, strict=True)]

    def reshaped(x: Value, channel_sizes: Value, spatial_sizes: Sequence[Value]) -> Value:
        parts = (*spatial_sizes, channel_sizes) if op.channels_last else (channel_sizes, *spatial_sizes)
        return builder.add(ops.Reshape(allowzero=True), x, builder.add(ops.Concat(axis=0), batch, *parts))

    split = reshaped(y, _ints(op.group, *strides, group_channels), sizes)
    return reshaped(builder.add(ops.Transpose(perm=order), split), _ints(op.group * group_channels), grown)


def _cropped(builder: Builder, op: ops.ConvTranspose, y: Value, axes: Sequence[_Axis]) -> Value:
    starts, cuts = zip(*(axis.cuts for axis in axes), strict=True)
    if not any(starts + cuts):
        return y
    first = 1 if op.channels_last else 2
    ends, spatial = (-cut or _END for cut in cuts), range(first, first + len(axes))
    return builder.add(ops.Slice(), y, _ints(*starts), _ints(*ends), _ints(*spatial))


def _ints(*numbers: int) -> Value:
    return Value.of(numbers, INT64)
