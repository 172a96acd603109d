"""The format of `precision="float16"`, on a CPU that multiplies in half precision."""

from __future__ import annotations

import math

from lanewise.plugin import Node, Op
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.format_f32 import GemmF32, may_halve
from lanewise_neon._kernels.gemm.layout import Layout
from lanewise_neon._link import OpT
from lanewise_neon._native import lib

# A smaller GEMM does not pay for widening its sums.
_MIN_ROWS, _MIN_DEPTH = 32, 64


def _has_many_rows(node: Node[Op]) -> bool:
    return math.prod(node.output.sizes[:-1]) >= _MIN_ROWS


def takes_fp16(node: Node[Op], device: Device, layout: Layout) -> bool:
    """A large matrix is rounded however few its rows, so a decoder's prompts and tokens share one form."""
    if not device.has_format("fp16"):
        return False
    depth = layout.down.kernel * layout.across.kernel * layout.channels // layout.groups
    return depth >= _MIN_DEPTH and (may_halve(node.inputs[1]) or _has_many_rows(node))


class GemmFp16(GemmF32[OpT]):
    """With few rows, the f16 format reads the same panels, and multiplies in float32."""

    def __init__(self, node: Node[Op], device: Device, layout: Layout) -> None:
        self.format = "fp16" if _has_many_rows(node) else "f16"
        self.panel_fields = {"floats": lib.AS_FLOAT16}
        super().__init__(node, device, layout)
        self.name = self.name.replace("_f32", "_fp16" if self.format == "fp16" else "_f32_by_16_bits")
        self.form = f"float16 {self.form}"
