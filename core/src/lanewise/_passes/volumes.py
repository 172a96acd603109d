"""Spells a 3-D convolution or pool in 2-D ones, for a channels-last backend that slides over two axes.

A volume is `(batch, depth, height, width, channels)`, and a plane is its image at one depth.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.record import replace
from lanewise._ir.value import Value
from lanewise._operators.geometry import WindowAxis
from lanewise._operators.structural import checked

SlidingT = TypeVar("SlidingT", bound=ops.Sliding)

_DEPTH, _HEIGHT, _WIDTH, _CHANNELS = 1, 2, 3, 4
_TO_THE_END = np.iinfo(np.int64).max
_MAX_DEPTH_TAPS = 64  # Each tap becomes a node, and a copy of the input.


def by_planes(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """The outputs of a `node` that slides over channels-last volumes, or None if it cannot be spelt so."""
    if len(node.outputs) > 1 or any(it.quantization for it in (*node.present_inputs, node.output)):
        return None
    if is_a(node, ops.MaxPool, ops.AveragePool):
        return [_pool(builder, node)]
    result = _convolve(builder, node) if is_a(node, ops.Conv, ops.ConvTranspose) else None
    return None if result is None else [result]


def _pool(builder: Builder, node: Node[ops.Pool]) -> Value:
    """A box's maximum, or its mean, is that of its planes'."""
    depth, *plane = node.op.window_axes(node.op.kernel_shape)
    y = _on_planes(builder, _sliding(node.op, plane), node.inputs[0])
    return y if depth == WindowAxis() else _along_depth(builder, _sliding(node.op, [depth, WindowAxis()]), y)


def _convolve(builder: Builder, node: Node[ops.Convolution]) -> Value | None:
    op, (x, weights), bias = node.op, node.inputs[:2], node.input(2)
    depth, *plane = op.window_axes(weights.sizes[2:])
    if is_a(op, ops.Conv) and plane == [WindowAxis()] * 2:
        weights = builder.add(ops.Squeeze(), weights, _ints(4))
        return _along_depth(builder, _sliding(op, [depth, WindowAxis()]), x, weights, bias)

    size = x.shape[_DEPTH]
    flat: ops.Convolution = _sliding(op, plane)
    pads_by_size = op.auto_pad.startswith("SAME") and depth.stride > 1
    if isinstance(op, ops.ConvTranspose):
        pads_by_size |= bool(op.output_shape)
        flat = replace(
            _sliding(op, plane), output_padding=op.output_padding[1:], output_shape=op.output_shape[1:]
        )
    if depth.kernel > _MAX_DEPTH_TAPS or (pads_by_size and not isinstance(size, int)):
        return None
    _, before, after = op.place(0, depth, size if isinstance(size, int) else depth.extent)
    depth = depth._replace(before=before, after=after)
    seen = _spread_taps(builder, x, depth) if is_a(op, ops.ConvTranspose) else _taps(builder, x, depth)
    filters = [builder.add(ops.Gather(2), weights, Value.of(tap, np.int64)) for tap in range(depth.kernel)]

    if op.group == 1 and depth.kernel > 1:  # The taps become channels, so that one convolution sums them.
        seen = [builder.add(ops.Concat(_CHANNELS), *seen)]
        filters = [builder.add(ops.Concat(1 if is_a(op, ops.Conv) else 0), *filters)]
    y = _on_planes(builder, flat, seen[0], filters[0], bias)
    for volume, tap_weights in zip(seen[1:], filters[1:], strict=True):
        y = builder.add(ops.Add(), _on_planes(builder, flat, volume, tap_weights), y)
    return checked(builder, op, y, *node.inputs, fits=isinstance(size, int) or depth == WindowAxis())


def _taps(builder: Builder, x: Value, depth: WindowAxis) -> list[Value]:
    """For each tap along the depth, the planes that it reads."""
    if depth.before or depth.after:
        x = builder.add(ops.Pad(), x, _ints(depth.before, depth.after), None, _ints(_DEPTH))
    if depth.kernel == depth.stride == 1:
        return [x]
    bounds = [(start, start + 1 - depth.extent) for start in range(0, depth.extent, depth.dilation)]
    along = _ints(_DEPTH), _ints(depth.stride)
    return [
        builder.add(ops.Slice(), x, _ints(start), _ints(end or _TO_THE_END), *along) for start, end in bounds
    ]


def _spread_taps(builder: Builder, x: Value, depth: WindowAxis) -> list[Value]:
    """The same for a transposed convolution: a mirrored window, over planes with zeros between them."""
    if depth.stride > 1:
        x = builder.add(ops.Unsqueeze(), x, _ints(_DEPTH + 1))
        x = builder.add(ops.Pad(), x, _ints(0, depth.stride - 1), None, _ints(_DEPTH + 1))
        x = _merged(builder, x, _DEPTH)
    before, after = depth.extent - 1 - depth.before, depth.extent - depth.stride - depth.after
    return _taps(builder, x, depth._replace(stride=1, before=before, after=after))[::-1]


def _on_planes(builder: Builder, op: ops.Sliding, x: Value, *others: Value | None) -> Value:
    y = builder.add(op, _merged(builder, x, 0), *others)
    return _reshaped(builder, y, [(x, 0), (x, _DEPTH), (y, 1), (y, 2), (y, 3)])


def _along_depth(builder: Builder, op: ops.Sliding, x: Value, *others: Value | None) -> Value:
    """Each plane is one line of an image."""
    y = builder.add(op, _merged(builder, x, _HEIGHT), *others)
    return _reshaped(builder, y, [(y, 0), (y, 1), (x, _HEIGHT), (x, _WIDTH), (y, 3)])


def _sliding(op: SlidingT, axes: Sequence[WindowAxis]) -> SlidingT:
    """`op`, with another window."""
    _, _, kernel, strides, dilations, before, after = zip(*axes, strict=True)
    window: dict[str, Any] = {"kernel_shape": kernel, "strides": strides, "dilations": dilations}
    return replace(op, pads=before + after, **window)


def _merged(builder: Builder, x: Value, axis: int) -> Value:
    """`x`, with `axis` and the next as one."""
    kept = [at for at in range(x.rank) if at != axis + 1]
    sizes = ops.Sizes(tuple((0, at) for at in kept), np.dtype(np.int64))
    factors = ops.Sizes(tuple((0, axis + 1) if at == axis else 1 for at in kept), np.dtype(np.int64))
    target = builder.add(ops.Mul(), builder.add(sizes, x), builder.add(factors, x))
    return builder.add(ops.Reshape(allowzero=True), x, target)


def _reshaped(builder: Builder, x: Value, axes: Sequence[tuple[Value, int]]) -> Value:
    """`x`, with the sizes that these values have along these axes."""
    sizes = ops.Sizes(tuple((at, axis) for at, (_, axis) in enumerate(axes)), np.dtype(np.int64))
    target = builder.add(sizes, *(value for value, _ in axes))
    return builder.add(ops.Reshape(allowzero=True), x, target)


def _ints(*numbers: int) -> Value:
    return Value.of(numbers, np.int64)
