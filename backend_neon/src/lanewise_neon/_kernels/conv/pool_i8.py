"""Pooling, means and softmax on bytes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import Call, Needs, Node, Unknown, WindowAxis, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, needs_bytes, scale_of
from lanewise_neon._link import Linker, NativeKernel, Step, scratch_bytes
from lanewise_neon._native import lib
from lanewise_neon._registry import implements

_MOST_TAPS = 2**23  # Whose sum fits an int32.


def _refuses_pool(node: Node[Any], device: Device) -> str | None:
    x, y = node.inputs[0], node.output
    if len(node.outputs) > 1:
        return "gives no indices"
    if node.op.full_name != "MaxPool":
        return needs_bytes(x, y) or formats.needs_images(node)
    if x.element in (np.int8, np.uint8) or formats.differ_only_in_sign(x.element, y.element):
        return formats.needs_images(node)
    return f"cannot take the largest of {x.element} as {y.element}"


@implements(ops.MaxPool, ops.AveragePool, ops.IntegerAveragePool, refuses=_refuses_pool, fuses=fuses_clamps)
def pool(node: Node[Any], device: Device) -> NativeKernel:
    op, x = anchor_of(node).op, node.inputs[0]
    geometry = op.geometry(x)
    below, right = (*geometry.after, 0)[:2]
    kind = {"MaxPool": lib.POOL_I8_MAX, "AveragePool": lib.POOL_I8_MEAN}.get(
        op.full_name, lib.POOL_I8_STORED_MEAN
    )
    counts_padding = op.full_name != "MaxPool" and op.count_include_pad
    down, across = formats.windows_of(geometry)
    return _Pool(
        node,
        x.sizes[0],
        down,
        across,
        x.sizes[-1],
        device,
        kind=kind,
        counts_padding=counts_padding,
        below=below,
        right=right,
    )


def _averaged_axes(node: Node[Any]) -> tuple[int, ...]:
    op, x = node.op, node.inputs[0]
    return tuple(op.reduced_axes(*node.inputs) if op.full_name == "ReduceMean" else op.spatial_axes(x.rank))


def _refuses_mean(node: Node[Any], device: Device) -> str | None:
    try:
        axes = _averaged_axes(node)
    except Unknown:
        return "needs constant axes"
    if not axes or axes[-1] - axes[0] >= len(axes) or axes[-1] == node.inputs[0].rank - 1:
        return "averages bytes over neighbouring axes before the last"
    sizes = [node.inputs[0].shape[axis] for axis in axes]
    if math.prod(size for size in sizes if isinstance(size, int)) > _MOST_TAPS:
        return f"averages at most {_MOST_TAPS} bytes"
    return needs_bytes(node.inputs[0], node.output)


@implements(ops.GlobalAveragePool, ops.ReduceMean, refuses=_refuses_mean, fuses=fuses_clamps)
def mean(node: Node[Any], device: Device) -> NativeKernel:
    axes, sizes = _averaged_axes(anchor_of(node)), node.inputs[0].sizes
    images, taps, channels = map(
        math.prod, (sizes[: axes[0]], sizes[axes[0] : axes[-1] + 1], sizes[axes[-1] + 1 :])
    )
    return _Pool(
        node, images, WindowAxis(1, 1), WindowAxis(taps, 1, taps), channels, device, kind=lib.POOL_I8_MEAN
    )


class _Pool(NativeKernel):
    def __init__(
        self,
        node: Node[Any],
        images: int,
        down: WindowAxis,
        across: WindowAxis,
        channels: int,
        device: Device,
        **fields: Any,
    ) -> None:
        self.name = "max_pool_i8" if fields["kind"] == lib.POOL_I8_MAX else "mean_i8"
        self._node, self._rows, self._fields = node, images * down.output, fields
        source, element = node.inputs[0].element, anchor_of(node).output.element
        self._x = (format_of(source, device), channels, down, across)
        self._cycles = math.prod(node.output.sizes) * (4 + down.kernel * across.kernel) // 16
        fields.update(format=formats.result_of(node).format(device))
        if fields["kind"] == lib.POOL_I8_MEAN:
            fields.update(ratio=scale_of(source) / scale_of(element))

    def configure(self) -> Needs:
        return Needs(absorbed=formats.constant_inputs(self._node))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = (linker.operand(call.inputs[0]), *self._x), linker.operand(call.outputs[0])
        return [
            Step(
                "pool_i8", linker.params("pool_i8_params", x=x, y=y, **self._fields), self._rows, self._cycles
            )
        ]


def _refuses_softmax(node: Node[Any], device: Device) -> str | None:
    is_last = node.op.axis in (-1, len(node.output.type.shape or ()) - 1)
    return needs_bytes(node.inputs[0], node.output) or (
        None if is_last else "takes bytes along the last axis"
    )


@implements(ops.Softmax, refuses=_refuses_softmax, fuses=fuses_clamps)
class Softmax(NativeKernel):
    name = "softmax_i8"

    def __init__(self, node: Node[Any], device: Device) -> None:
        self._node, self._device = node, device
        self._thread_bytes = 4 * (node.output.sizes[-1] + 64)

    def configure(self) -> Needs:
        needed = scratch_bytes(self._device, self._thread_bytes)
        return Needs(scratch_bytes=needed, absorbed=formats.constant_inputs(self._node), in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        source, sizes = self._node.inputs[0].element, self._node.output.sizes
        params = linker.params(
            "softmax_i8_params",
            x=linker.operand(call.inputs[0]),
            y=linker.operand(call.outputs[0]),
            powers=linker.array(np.exp(-np.arange(256.0) * scale_of(source)).astype(np.float32)),
            length=sizes[-1],
            x_format=format_of(source, self._device),
            format=formats.result_of(self._node).format(self._device),
            scale=scale_of(self._node.output.element),
        )
        cycles = 5 * math.prod(sizes)
        return [Step(self.name, params, math.prod(sizes[:-1]), cycles, scratch_bytes=self._thread_bytes)]
