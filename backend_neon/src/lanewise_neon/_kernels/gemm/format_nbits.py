"""The nbits format, for weights of up to 8 bits with a scale for each block: `csrc/micro/nbits.h`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from lanewise.plugin import Array, Call, Node, Op, Value, WindowAxis, anchor_of, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.embedding import lookup_step
from lanewise_neon._kernels.gemm.epilogue import fuses_epilogue
from lanewise_neon._kernels.gemm.halves import HalvingKernel
from lanewise_neon._kernels.gemm.layout import Layout
from lanewise_neon._kernels.gemm.tiling import Tiling, by_panels
from lanewise_neon._link import FLOAT_BYTES, NULL, Address, Linker, Step, vector_cycles
from lanewise_neon._microkernels import Microkernel
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_NBitsT = TypeVar("_NBitsT", bound=ops.NBits)
_RANGES = {"none": lib.KEEPS_FLOATS, "groups": lib.RANGES_BY_GROUP, "rows": lib.RANGES_BY_ROW}
_MIN_BLOCK_TILES = 12  # So many tiles of rows share each reading of a panel.


def _refuses(node: Node[Op], device: Device) -> str | None:
    return needs_type("float32", node.inputs[2], node.output) or (
        "takes no quantised operands" if any(value.quantization for value in node.present_inputs) else None
    )


class _PackedNBits(HalvingKernel[_NBitsT]):
    """Both operators pack their weights alike, so that tied weights are held once."""

    format = "nbits"

    def __init__(self, node: Node[Op], device: Device, rows: int) -> None:
        anchor = anchor_of(node)
        op: ops.NBits = anchor.op
        self.packed_inputs = range(1, len(anchor.present_inputs))
        self.panel_fields = {
            "bits": max(op.bits, 4),
            "block_size": min(op.block_size, op.depth),
            "has_zero_points": anchor.input(3) is not None or op.bits < 4,
        }
        layout = Layout(WindowAxis(rows, rows), WindowAxis(), op.depth, anchor.inputs[1].sizes[0])
        super().__init__(node, device, layout)
        self.form = f"panels of {op.depth} codes of {op.bits} bits, in blocks of {op.block_size}"

    def choose_tiling(self) -> Tiling:
        device, layout = self.device, self.layout
        unit = self.choose_microkernel().rows
        block = max(device.level2_bytes // 2 // self.row_bytes(), _MIN_BLOCK_TILES * unit)
        rows, cols = max_size(layout.rows, 1), max_size(layout.cols, 1)
        return by_panels(rows, cols, unit, block, device.panel_cols("f32"), device.threads)

    def row_bytes(self) -> int:
        """About what the tiles read for each row of the input."""
        return self.op.depth * FLOAT_BYTES

    def floats_among(self, arrays: Sequence[Array]) -> Sequence[Array]:
        return [array for array in arrays if array.dtype == np.float32]

    def store_floats_as(self, float_type: int) -> None:
        self.shape_panels(floats=float_type)

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        zero_points = self.anchor.input(3)
        return self.panels.pack_step(
            linker,
            packed=packed,
            weights=sources[0],
            scales=sources[1],
            zero_points=sources[2] if zero_points else NULL,
            source_bits=self.op.bits,
            source_column_bytes=math.prod(self.anchor.inputs[1].sizes[1:]),
            has_float_zero_points=zero_points is not None and zero_points.dtype == np.float32,
        )


@implements(ops.MatMulNBits, refuses=_refuses, fuses=fuses_epilogue)
class GemmNBits(_PackedNBits[ops.MatMulNBits]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        self._rounds_input = anchor_of(node).op.input_ranges != "none"
        super().__init__(node, device, math.prod(node.inputs[0].sizes[:-1]))
        self.name = f"matmul_{'i8' if self._rounds_input else 'f32'}_by_{self.op.bits}_bits"

    def choose_microkernel(self) -> Microkernel:
        return self.device.microkernel("nbits" if self._rounds_input else "f32")

    def row_bytes(self) -> int:
        return self.op.depth * 3 // 2 if self._rounds_input else super().row_bytes()

    def cycles(self) -> int:
        rows = max_size(self.layout.rows, 4)  # A single row waits for memory, not for arithmetic.
        return vector_cycles(self.device, rows * self.panels.weight_count) // (4 if self._rounds_input else 1)

    def scratch_fields(self) -> dict[str, Any]:
        return super().scratch_fields() | {"input_ranges": _RANGES[self.op.input_ranges]}

    def fields(self, call: Call, linker: Linker, packed: Address) -> dict[str, Any]:
        return super().fields(call, linker, packed) | {"input_ranges": _RANGES[self.op.input_ranges]}


@implements(ops.GatherNBits, refuses=_refuses)
class LookupNBits(_PackedNBits[ops.GatherNBits]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device, rows=1)
        self.name = f"gather_{self.op.bits}_bits"

    def strided(self) -> list[Value]:
        return []

    def thread_bytes(self) -> int:
        return 0

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        return lookup_step(call, linker, self.panels, packed)
