"""The int8 format, for quantised input or for floats that it quantises as the model runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Call, Node, Op, Value, anchor_of, max_size, min_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats
from lanewise_neon._kernels.elementwise.convert_i8 import Quantizer
from lanewise_neon._kernels.gemm import factors
from lanewise_neon._kernels.gemm.driver import GemmKernel
from lanewise_neon._kernels.gemm.layout import GemmOp, column_axis, layout_of
from lanewise_neon._kernels.gemm.tiling import Tiling, by_panels
from lanewise_neon._link import NULL, Address, Linker, Step, aligned

_MAX_BLOCK_ROWS = 1536


class GemmI8(GemmKernel[GemmOp]):
    format = "i8"

    @classmethod
    def factor_bytes(cls, device: Device) -> int:
        """2 where the tiles widen the input and the weights."""
        return device.constant("factor_bytes")

    @classmethod
    def absorbs_zero_point(cls, device: Device) -> bool:
        """Whether a weight less its zero point, which may need nine bits, can be packed."""
        return cls.factor_bytes(device) > 1

    def __init__(self, node: Node[Op], device: Device) -> None:
        anchor = anchor_of(node)
        self._factors = types = factors.factors_of(anchor)
        result = anchor.output.element
        self._scales = types.sum_scales()
        if byte_formats.is_bytes(result):
            self._scales = self._scales / byte_formats.scale_of(result)
        # Measured zero points multiply the correction that is packed for a zero point of 1.
        self._x_format = (
            byte_formats.format_of(types.x, device) if types.x else byte_formats.ByteFormat(1, 0, 0, 0)
        )
        self.keeps_zero_point = not self.absorbs_zero_point(device) and byte_formats.has_zero_point(types.w)
        self._factor_bytes = self.factor_bytes(device)
        self.packed_inputs = (1, 2) if types.integer_bias else (1,)
        super().__init__(node, device, layout_of(anchor), takes_addend=False)
        self.epilogue.may_be_plain = not self.keeps_zero_point and bool(self._scales.max(initial=0) < 1)

        is_conv = isinstance(self.op, ops.Conv)
        self.name = f"{'conv' if is_conv else 'gemm'}_{'i8' if types.x else 'dynamic_i8'}"
        shape = self.layout.groups, self.panels.shape["taps"], column_axis(anchor)
        numbers = types.x, types.w.storage, hash((types.w.scale, types.w.zero_point)), result
        self.form = f"{self.format} panels with scales {device.isa} {shape} {numbers!r}"
        self._quantizer: Quantizer | None = None
        if isinstance(self.op, ops.Dynamic):
            x = anchor.inputs[0].sizes
            ranges = (x[0] if is_conv else math.prod(x[:-1])) if self.op.per_row else 1
            self._quantizer = Quantizer(
                ranges, math.prod(x) // max_size(ranges, 1), symmetric=self.op.symmetric
            )

    def must_gather(self, tap_depth: int) -> bool:
        """The copy widens the bytes or flips their sign, and lets the tiles read past the end of a tap."""
        is_ragged = not tap_depth or tap_depth % self.device.microkernel(self.format).depth
        return bool(self._factor_bytes > 1 or self._x_format.flip or is_ragged)

    def choose_tiling(self) -> Tiling:
        """Blocks that may start within a line. An item of work is one panel of a block."""
        layout, cache, chunk = self.layout, self.device.level2_bytes, self.device.constant("chunk_rows")
        read = layout.channels * layout.down.stride * layout.across.stride * self._factor_bytes
        if self.packed_bytes > cache // 2 * math.prod(layout.matrices):  # Each block reads them from memory.
            rows = cache // 2 // max_size(read, 1)
        else:
            rows = (
                cache
                // 16
                // max_size(read + layout.groups * layout.cols * self.node.output.dtype.itemsize, 1)
            )
        rows = min_size(max_size(rows, 2 * chunk), _MAX_BLOCK_ROWS)
        threads = self.device.threads if layout.groups > 1 else 1  # Groups have few panels to share out.
        panel = self.device.panel_cols(self.format)
        return by_panels(max_size(layout.rows, 1), max_size(layout.cols, 1), chunk, rows, panel, threads)

    def cycles(self) -> int:
        depth: int = 16 + self.panels.shape["taps"] * self.panels.shape["depth"]
        per_cycle = self.device.constant("lanes") * self.device.constant("dot_depth")
        return math.prod(self.node.output.sizes) * depth // per_cycle

    def strided(self) -> list[Value]:
        return [self.node.output]

    def pack_fields(self, linker: Linker, sources: Sequence[Address]) -> dict[str, Any]:
        w, cols = self._factors.w, self.layout.groups * self.layout.cols
        return {
            "scales": linker.array(np.full(cols, self._scales, np.float32)),
            "zero_points": linker.array(np.full(cols, w.zero_point, np.int32)),
            "bias": sources[1] if self._factors.integer_bias else NULL,
            "is_unsigned": w.storage.kind == "u",
            "x_zero_point": self._x_format.zero_point,
        }

    def fields(self, call: Call, linker: Linker, packed: Address) -> dict[str, Any]:
        fields = super().fields(call, linker, packed)
        fields["x_format"] = self._x_format
        if self._quantizer:
            quantized = self._quantizer.in_scratch(call, linker, self._quantizer_offset_bytes())
            fields["window"]["x"], fields["ranges"] = quantized["y"], quantized["ranges"]
            fields["range_rows"] = math.prod(self.node.output.sizes[:-1]) // self._quantizer.ranges
        return fields

    def _quantizer_offset_bytes(self) -> int:
        return aligned(super().shared_bytes())

    def shared_bytes(self) -> int:
        return self._quantizer_offset_bytes() + (self._quantizer.scratch_bytes if self._quantizer else 0)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        if not self._quantizer:
            return super().steps(call, linker)
        quantized = self._quantizer.in_scratch(call, linker, self._quantizer_offset_bytes())
        x = linker.operand(call.inputs[0])
        return self._quantizer.steps(linker, x=x, **quantized) + super().steps(call, linker)
