"""Integer depthwise convolutions. `kernels/conv/depthwise_i8_params.h` describes the packed weights."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Operand, Weights, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import has_zero_point
from lanewise_neon._kernels.gemm import factors
from lanewise_neon._kernels.views import row_stride
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div, round_up, scratch_bytes
from lanewise_neon._registry import implements

_STRIP_BYTES = 24 << 10  # Of input, so that a staged strip stays in the level 1 cache.
_LEAST_STRIP_ROWS = 4


def _refuses(node: Node[Any], device: Device) -> str | None:
    w = node.inputs[1]
    if reason := factors.refuses(node, device) or formats.needs_bytes(node.output):
        return reason
    is_depthwise = w.shape[:2] == (node.op.group, 1) and node.op.group > 1
    is_constant = all(value.is_constant for value in node.inputs[1:])
    return None if is_depthwise and is_constant else "is not depthwise with constant weights"


@implements(ops.Conv, refuses=_refuses, fuses=formats.fuses_clamps, priority=1)
class Depthwise(NativeKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        self._node, self._anchor, self._device = node, anchor_of(node), device
        x, w = node.inputs[:2]
        self._vectors, self._channels = formats.vectors_of(device), x.sizes[-1]
        self._down, self._across = down, across = formats.windows_of(self._anchor.op.geometry(x, w))
        self._format = formats.format_of(x.element, device)
        self._planes = 2 if self._vectors.factor_bytes == 1 and has_zero_point(w.quantization) else 1
        self._is_staged = bool(
            (down.kernel, across.kernel, across.dilation) != (3, 3, 1) or across.stride > 2
            or self._channels < 4 * self._vectors.byte_lanes or self._format.flip
        )  # fmt: skip
        self.name = "depthwise_i8" if self._is_staged else "depthwise_3x3_i8"
        self._row_bytes = max(across.inputs_for(across.output), 1) * self._channels
        rows = max(_STRIP_BYTES // (self._row_bytes * down.stride), _LEAST_STRIP_ROWS)
        self._strip_rows = max(min(rows, down.output), 1)
        self._thread_bytes = self._is_staged * (down.inputs_for(self._strip_rows) * self._row_bytes + 64)
        self._packed: Operand | None = None

    def configure(self) -> Needs:
        return Needs(
            scratch_bytes=scratch_bytes(self._device, self._thread_bytes),
            absorbed=formats.constant_inputs(self._node),
            gaps=formats.pixel_gaps(self._node.output),
        )

    def prepare(self, weights: Weights) -> None:
        anchor = self._anchor
        form = f"i8 depthwise {self._device.isa} {anchor.inputs[0].element!r} {anchor.output.element!r}"
        self._packed = weights.packed(anchor.inputs[1:], form, self._pack)

    def _pack(self, stored: Array, bias: Array | None = None) -> Array:
        types, channels = factors.factors_of(self._anchor), self._channels
        # Each triple of taps is a column of a 3x3 window.
        taps = np.moveaxis(stored, 2, -1).reshape(channels, -1) - np.reshape(types.w.zero_point, (-1, 1))
        starts = (0 if bias is None else bias) - self._format.zero_point * taps.sum(axis=1)
        scales = types.sum_scales() / formats.scale_of(self._anchor.output.element)
        planes = [taps]
        if self._planes == 2:
            signs = np.where(taps.max(axis=1) == 255, -1, 1)  # Two bytes add up to -255, but not to 255.
            taps, starts, scales = taps * signs[:, None], starts * signs, scales * signs
            planes = [taps // 2, taps - taps // 2]

        order, dot = self._channel_order(), self._vectors.dot_depth
        triples = np.zeros(
            (channels, self._planes, round_up(taps.shape[1], 3)), f"i{self._vectors.factor_bytes}"
        )
        triples[..., : taps.shape[1]] = np.stack(planes, axis=1)
        padded = np.zeros((channels, triples[0].size // 3, round_up(3, dot)), triples.dtype)
        padded[..., :3] = triples.reshape(channels, -1, 3)
        parts = (
            starts.astype(np.int32)[order],
            np.broadcast_to(scales, channels).astype(np.float32)[order],
            padded.reshape(channels, -1, dot)[order].transpose(0, 2, 1, 3),
        )
        return np.hstack(
            [np.ascontiguousarray(part).reshape(len(order), -1).view(np.uint8) for part in parts]
        )

    def _channel_order(self) -> Array:
        """The channel in each lane of each block's four vectors."""
        width = 4 * self._vectors.byte_lanes
        within = np.arange(width).reshape(-1, 4, min(4, width // 4)).transpose(1, 0, 2).ravel()
        firsts = np.minimum(np.arange(0, self._channels, width), max(self._channels - width, 0))
        return np.asarray((firsts[:, None] + within) % self._channels)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        assert self._packed is not None
        down, across, channels, y = self._down, self._across, self._channels, call.outputs[0]
        width, format = 4 * self._vectors.byte_lanes, formats.result_of(self._node).format(self._device)
        offsets = [
            row * down.dilation * self._row_bytes + column * across.dilation * channels
            for column in range(across.kernel)
            for row in range(down.kernel)
        ]
        blocks = self._packed.block.reshape(ceil_div(channels, width), -1)
        largest_scale = np.abs(blocks[:, 4 * width : 8 * width].view(np.float32)).max()
        is_dense = row_stride(y) == channels
        params = linker.params(
            "depthwise_i8_params",
            x=(linker.operand(call.inputs[0]), self._format, channels, down, across),
            packed=linker.operand(self._packed),
            y=linker.operand(y),
            format=format,
            y_stride=row_stride(y),
            planes=self._planes,
            strip_rows=self._strip_rows,
            is_plain=bool(format.is_plain and largest_scale < 1),
            triples=ceil_div(len(offsets), 3),
            tap_offsets=linker.new("size_t[]", [*offsets, 0, 0]),
            is_flat=is_dense and across.stride == 1 and width % channels == 0,
        )
        cycles = math.prod(y.type.sizes) * (12 + 2 * len(offsets)) // width
        return [
            Step(self.name, params, y.type.sizes[0] * down.output, cycles, scratch_bytes=self._thread_bytes)
        ]
