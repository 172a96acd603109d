"""The tables with which Resize samples each axis. C fills them, at the start of the call's scratch."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Node, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._link import FLOAT_BYTES, Linker, Step, aligned, ceil_div
from lanewise_neon._native import lib

_INDEX_BYTES = 8
_CYCLES_PER_TAP = 10


class TapTables:
    def __init__(self, node: Node[ops.Resize]) -> None:
        self._node = node
        self.scales = node.op.changed_scales(*node.inputs)
        self.size_bytes = 0
        self._offsets_bytes = {}  # Of each changed axis's indices and weights.
        for axis in self.scales:
            count, indices = node.output.sizes[axis] * self._taps(axis), self.size_bytes
            weights = indices + aligned(count * _INDEX_BYTES)
            self._offsets_bytes[axis] = indices, weights
            self.size_bytes = weights + (0 if node.op.mode == "nearest" else aligned(count * FLOAT_BYTES))

    def _taps(self, axis: int) -> int:
        op, scale = self._node.op, self.scales[axis]
        if op.mode == "nearest":
            return 1
        reach = 1 if op.mode == "linear" else 2
        if not op.antialias:
            return 2 * reach
        old, new = self._node.inputs[0].sizes[axis], self._node.output.sizes[axis]
        return 2 * max_size(reach, ceil_div(reach * old, new) if scale is None else math.ceil(reach / scale))

    def axis(self, call: Call, linker: Linker, axis: int, size: int) -> dict[str, Any]:
        """The C `resampled_axis` for one that has `size` before it is resized."""
        if axis not in self.scales:
            return {"from": size, "to": size}
        indices, weights = (linker.operand(call.scratch, offset) for offset in self._offsets_bytes[axis])
        new = self._node.output.sizes[axis]
        return {"from": size, "to": new, "taps": self._taps(axis), "indices": indices, "weights": weights}

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, steps = self._node.op, []
        sampling = op.nearest_mode if op.mode == "nearest" else op.mode
        for axis, scale in self.scales.items():
            table = self.axis(call, linker, axis, self._node.inputs[0].sizes[axis])
            params = linker.params(
                "resize_taps_params",
                axis=table,
                scale=scale or 0,
                coordinates=getattr(lib, f"PLACE_{op.coordinate_transformation_mode.upper()}"),
                sampling=getattr(lib, f"SAMPLE_{sampling.upper()}"),
                cubic_coeff_a=op.cubic_coeff_a,
                antialias=bool(op.antialias),
                exclude_outside=bool(op.exclude_outside),
            )
            steps.append(
                Step("resize_taps", params, table["to"], table["to"] * table["taps"] * _CYCLES_PER_TAP)
            )
        return steps
