"""The tables with which Resize samples each axis. C fills them.

For fixed sizes it does so once. For traced ones it does so on every run, at the start of the call's scratch.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from lanewise.plugin import Array, Node, Operand, TracedSize, aligned_empty, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._link import FLOAT_BYTES, Linker, Step, aligned, ceil_div, run_now
from lanewise_neon._native import lib

_INDEX_BYTES = 8
_CYCLES_PER_TAP = 10


class TapTables:
    def __init__(self, node: Node[ops.Resize], device: Device) -> None:
        self._node = node
        self.scales = node.op.changed_scales(*node.inputs)
        size_bytes = 0
        self._offsets_bytes = {}  # Of each changed axis's indices and weights.
        for axis in self.scales:
            count, indices = node.output.sizes[axis] * self._taps(axis), size_bytes
            weights = indices + aligned(count * _INDEX_BYTES)
            self._offsets_bytes[axis] = indices, weights
            size_bytes = weights + (0 if node.op.mode == "nearest" else aligned(count * FLOAT_BYTES))
        sizes = (value.sizes[axis] for value in (node.inputs[0], node.output) for axis in self.scales)
        is_traced = any(isinstance(size, TracedSize) for size in sizes)
        self.scratch_bytes = size_bytes if is_traced else 0
        self._filled: Array | None = None if is_traced else aligned_empty(size_bytes, np.uint8)
        for axis in () if is_traced else self.scales:
            run_now(device, partial(self._fill_step, axis, None))

    def _taps(self, axis: int) -> int:
        op, scale = self._node.op, self.scales[axis]
        if op.mode == "nearest":
            return 1
        reach = 1 if op.mode == "linear" else 2
        if not op.antialias:
            return 2 * reach
        old, new = self._node.inputs[0].sizes[axis], self._node.output.sizes[axis]
        return 2 * max_size(reach, ceil_div(reach * old, new) if scale is None else math.ceil(reach / scale))

    def axis(self, scratch: Operand | None, linker: Linker, axis: int, size: int) -> dict[str, Any]:
        """The C `resampled_axis` for one that has `size` before it is resized."""
        if axis not in self.scales:
            return {"from": size, "to": size}
        indices, weights = (
            linker.operand(scratch, at) if self._filled is None else linker.array(self._filled, at)
            for at in self._offsets_bytes[axis]
        )
        new = self._node.output.sizes[axis]
        return {"from": size, "to": new, "taps": self._taps(axis), "indices": indices, "weights": weights}

    def steps(self, scratch: Operand | None, linker: Linker) -> list[Step]:
        return [self._fill_step(axis, scratch, linker) for axis in self.scales if self._filled is None]

    def _fill_step(self, axis: int, scratch: Operand | None, linker: Linker) -> Step:
        op, table = self._node.op, self.axis(scratch, linker, axis, self._node.inputs[0].sizes[axis])
        sampling = op.nearest_mode if op.mode == "nearest" else op.mode
        params = linker.params(
            "resize_taps_params",
            axis=table,
            scale=self.scales[axis] or 0,
            coordinates=getattr(lib, f"PLACE_{op.coordinate_transformation_mode.upper()}"),
            sampling=getattr(lib, f"SAMPLE_{sampling.upper()}"),
            cubic_coeff_a=op.cubic_coeff_a,
            antialias=bool(op.antialias),
            exclude_outside=bool(op.exclude_outside),
        )
        return Step("resize_taps", params, table["to"], table["to"] * table["taps"] * _CYCLES_PER_TAP)
