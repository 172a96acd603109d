"""Depthwise convolution of quantised bytes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Call, Node, Op, Value, WindowAxis, anchor_of, max_size, min_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import has_zero_point, scale_of
from lanewise_neon._kernels.conv.depthwise import is_depthwise
from lanewise_neon._kernels.gemm import factors
from lanewise_neon._kernels.gemm.weights import WeightedKernel
from lanewise_neon._kernels.views import row_stride
from lanewise_neon._link import NULL, Address, Linker, Step, ceil_div, round_up
from lanewise_neon._registry import implements

_STRIP_BYTES = 24 << 10  # Of input, so that a staged strip stays in the level 1 cache.
_MIN_STRIP_ROWS = 4
_3X3, _LARGE, _ANY = "depthwise_3x3_i8", "depthwise_large_i8", "depthwise_i8"


def _kernel_for(down: WindowAxis, across: WindowAxis, device: Device) -> str:
    """The first two gain by zipping each column once for all the windows that it lies in."""
    if across.dilation > 1 or across.stride > 2 or down.kernel != across.kernel:
        return _ANY
    if down.kernel in (5, 7) and device.constant("has_depthwise_large_i8"):
        return _LARGE
    return _3X3 if down.kernel == 3 else _ANY


def _refuses(node: Node[ops.Conv], device: Device) -> str | None:
    if reason := factors.refuses(node, device) or formats.needs_bytes(node.output):
        return reason
    is_constant = all(value.is_constant for value in node.inputs[1:])
    return None if is_depthwise(node) and is_constant else "is not depthwise with constant weights"


@implements(ops.Conv, refuses=_refuses, fuses=formats.fuses_clamps, priority=1)
class ByteDepthwise(WeightedKernel[ops.Conv]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        self.packed_inputs = range(1, len(anchor_of(node).inputs))
        super().__init__(node, device)
        x, w = node.inputs[:2]
        self._channels = channels = x.sizes[-1]
        self._block_channels = device.constant("depthwise_i8_block_channels")
        down, across, *_ = *self.op.geometry(x, w).axes, WindowAxis()  # A signal is one pixel wide.
        self._down, self._across = down, across
        self._format = formats.format_of(x.element, device)
        self._images = {"format": self._format, "channels": channels, "down": down, "across": across}
        planes = device.constant("depthwise_i8_max_planes") if has_zero_point(w.quantization) else 1
        self._scales = scale_of(x.element) * scale_of(w.element) / scale_of(self.anchor.output.element)
        can_read_in_place = channels >= self._block_channels and not self._format.flip
        self.name = _kernel_for(down, across, device) if can_read_in_place else _ANY
        column_taps = round_up(down.kernel, 3) if self.name == _LARGE else down.kernel
        self._triples = ceil_div(column_taps * across.kernel, 3)
        self._row_bytes = device.size("depthwise_i8_row_bytes", **self._images)
        rows = max_size(_STRIP_BYTES // (self._row_bytes * down.stride), _MIN_STRIP_ROWS)
        self._strip_rows = max_size(min_size(rows, down.output), 1)
        self.form = f"i8 depthwise {device.isa} {x.element!r} {self.anchor.output.element!r}"
        if column_taps != down.kernel:
            self.form += ", in whole triples"
        self._shape = {"channels": channels, "rows": down.kernel, "cols": across.kernel}
        self._shape |= {"planes": planes, "column_taps": column_taps}
        self.packed_bytes = device.size("depthwise_i8_packed_bytes", **self._shape)

    def strided(self) -> list[Value]:
        return [self.node.output]

    def thread_bytes(self) -> int:
        if self.name == _3X3:
            return 0
        return self.device.size(f"{self.name}_scratch_bytes", x=self._images, strip_rows=self._strip_rows)

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        w = self.node.inputs[1].quantization
        params = linker.params(
            "pack_depthwise_i8_params",
            weights=sources[0],
            bias=sources[1] if sources[1:] else NULL,
            zero_points=linker.array(np.full(self._channels, w.zero_point, np.int32)),
            scales=linker.array(np.full(self._channels, self._scales, np.float32)),
            packed=packed,
            is_unsigned=w.storage.kind == "u",
            x_zero_point=self._format.zero_point,
            **self._shape,
        )
        return Step("pack_depthwise_i8", params, ceil_div(self._channels, self._block_channels))

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        down, across, channels, y = self._down, self._across, self._channels, call.outputs[0]
        format = formats.result_format(self.node, self.device)
        offsets = [
            row * down.dilation * self._row_bytes + column * across.dilation * channels
            for column in range(across.kernel)
            for row in range(down.kernel)
        ]
        params = linker.params(
            "depthwise_i8_params",
            x={"data": linker.operand(call.inputs[0]), **self._images},
            packed=packed,
            y=linker.operand(y),
            format=format,
            y_stride=row_stride(y),
            planes=self._shape["planes"],
            triples=self._triples,
            strip_rows=self._strip_rows,
            is_plain=bool(format.is_plain and np.abs(self._scales).max() < 1),
            tap_offsets=linker.new("size_t[]", [*offsets, 0, 0]),  # The last triple may be short.
            is_flat=row_stride(y) == channels and across.stride == 1 and self._block_channels % channels == 0,
        )
        cycles = math.prod(y.type.sizes) * (12 + 2 * len(offsets)) // self._block_channels
        return Step(self.name, params, y.type.sizes[0] * down.output, cycles)
