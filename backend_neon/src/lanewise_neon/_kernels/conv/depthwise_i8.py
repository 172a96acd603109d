"""Depthwise convolution of quantised bytes."""

from __future__ import annotations

import math

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Op, Weights, aligned_empty
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import has_zero_point, scale_of
from lanewise_neon._kernels.gemm import factors
from lanewise_neon._kernels.views import row_stride
from lanewise_neon._link import Linker, NodeKernel, Step, ceil_div, reserve_scratch, run_now
from lanewise_neon._registry import implements

_STRIP_BYTES = 24 << 10  # Of input, so that a staged strip stays in the level 1 cache.
_MIN_STRIP_ROWS = 4


def _refuses(node: Node[ops.Conv], device: Device) -> str | None:
    w = node.inputs[1]
    if reason := factors.refuses(node, device) or formats.needs_bytes(node.output):
        return reason
    is_depthwise = w.shape[:2] == (node.op.group, 1) and node.op.group > 1
    is_constant = all(value.is_constant for value in node.inputs[1:])
    return None if is_depthwise and is_constant else "is not depthwise with constant weights"


@implements(ops.Conv, refuses=_refuses, fuses=formats.fuses_clamps, priority=1)
class ByteDepthwise(NodeKernel[ops.Conv]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        x, w = node.inputs[:2]
        self._channels, self._block_channels = x.sizes[-1], device.constant("depthwise_i8_block_channels")
        self._down, self._across = down, across = formats.windows_of(self.op.geometry(x, w))
        self._format = formats.format_of(x.element, device)
        self._images = {"format": self._format, "channels": self._channels, "down": down, "across": across}
        self._planes = device.constant("depthwise_i8_max_planes") if has_zero_point(w.quantization) else 1
        self._scales = scale_of(x.element) * scale_of(w.element) / scale_of(self.anchor.output.element)
        is_3x3 = (down.kernel, across.kernel, across.dilation) == (3, 3, 1) and across.stride <= 2
        self._is_staged = not is_3x3 or self._channels < self._block_channels or bool(self._format.flip)
        self.name = "depthwise_i8" if self._is_staged else "depthwise_3x3_i8"
        self._row_bytes = device.size("depthwise_i8_row_bytes", **self._images)
        rows = max(_STRIP_BYTES // (self._row_bytes * down.stride), _MIN_STRIP_ROWS)
        self._strip_rows = max(min(rows, down.output), 1)

    def configure(self) -> Needs:
        staged = reserve_scratch(self.device, "depthwise_i8", x=self._images, strip_rows=self._strip_rows)
        return Needs(
            staged if self._is_staged else 0,
            absorbed=formats.constant_inputs(self.node),
            gaps=formats.pixel_gaps(self.node.output),
        )

    def prepare(self, weights: Weights) -> None:
        anchor = self.anchor
        form = f"i8 depthwise {self.device.isa} {anchor.inputs[0].element!r} {anchor.output.element!r}"
        self._packed = weights.packed(anchor.inputs[1:], form, self._pack)

    def _pack(self, stored: Array, bias: Array | None = None) -> Array:
        zero_points = np.reshape(self.anchor.inputs[1].quantization.zero_point, (-1, 1))
        # Column by column, so that each triple of taps is one column of a 3x3 window.
        taps = np.moveaxis(stored, 2, -1).reshape(self._channels, -1) - zero_points
        arrays = {"taps": taps.astype(np.int16, order="C"), "scales": np.full(len(taps), self._scales)}
        if bias is not None:
            arrays["bias"] = np.array(bias, np.int32)
        shape = {"channels": self._channels, "tap_count": taps.shape[1], "planes": self._planes}
        arrays["packed"] = aligned_empty(self.device.size("depthwise_i8_packed_bytes", **shape), np.uint8)

        def pack_step(linker: Linker) -> Step:
            fields = {name: linker.array(array) for name, array in arrays.items()} | shape
            params = linker.params("pack_depthwise_i8_params", zero_point=self._format.zero_point, **fields)
            return Step("pack_depthwise_i8", params, ceil_div(self._channels, self._block_channels))

        run_now(self.device, pack_step)
        return arrays["packed"]

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        down, across, channels, y = self._down, self._across, self._channels, call.outputs[0]
        format = formats.result_of(self.node).format(self.device)
        offsets = [
            row * down.dilation * self._row_bytes + column * across.dilation * channels
            for column in range(across.kernel)
            for row in range(down.kernel)
        ]
        params = linker.params(
            "depthwise_i8_params",
            x={"data": linker.operand(call.inputs[0]), **self._images},
            packed=linker.operand(self._packed),
            y=linker.operand(y),
            format=format,
            y_stride=row_stride(y),
            planes=self._planes,
            triples=ceil_div(len(offsets), 3),
            strip_rows=self._strip_rows,
            is_plain=bool(format.is_plain and np.abs(self._scales).max() < 1),
            tap_offsets=linker.new("size_t[]", [*offsets, 0, 0]),  # The last triple may be short.
            is_flat=row_stride(y) == channels and across.stride == 1 and self._block_channels % channels == 0,
        )
        cycles = math.prod(y.type.sizes) * (12 + 2 * len(offsets)) // self._block_channels
        return [Step(self.name, params, y.type.sizes[0] * down.output, cycles)]
