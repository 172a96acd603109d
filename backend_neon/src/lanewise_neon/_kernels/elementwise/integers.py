"""Add, Sub and Mul of 8, 16 and 32-bit integers, of mixed types too, wrapping or saturating."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import Call, Needs, Node, dense_strides
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import any_gaps, column_split, input_of, row_view
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div
from lanewise_neon._native import lib
from lanewise_neon._registry import implements

_TYPES: dict[Any, int] = {
    np.dtype(name): getattr(lib, f"PIXEL_{name.upper()}")
    for name in ("uint8", "int8", "uint16", "int16", "int32")
}
_DIRECT_BLOCK = 1 << 16  # Where nothing is converted or spread, a block needs no buffer.


def _refuses(node: Node[Any], device: Device) -> str | None:
    for value in (*node.inputs, node.output):
        if value.element not in _TYPES:
            return f"needs integers of up to 32 bits, not {value.element}"
    return None


@implements(ops.Add, ops.Sub, ops.Mul, refuses=_refuses)
class IntegerArithmetic(NativeKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        self._node = node
        self.name = f"{node.op.name.lower()}_{node.op.overflow}_{node.output.dtype}"

    def configure(self) -> Needs:
        return Needs(gaps=any_gaps(*self._node.inputs, self._node.output))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, y, inputs = self._node.op, call.outputs[0], [input_of(call, 0), input_of(call, 1)]
        sizes = y.type.sizes
        split = column_split(sizes, [y, *inputs])
        rows, cols = math.prod(sizes[:split]), math.prod(sizes[split:])
        *views, result = (row_view(linker, operand, sizes, split) for operand in (*inputs, y))
        is_direct = all(
            view["col_stride"] and x.type.dtype == y.type.dtype for view, x in zip(views, inputs, strict=True)
        )
        block_cols = min(cols, _DIRECT_BLOCK if is_direct else lib.INTEGER_BLOCK)
        is_dense = y.place.strides == dense_strides(sizes)
        block_rows = max(1, lib.INTEGER_BLOCK // cols) if is_dense and not (is_direct and cols >= 256) else 1
        params = linker.params(
            "integer_arithmetic_params",
            inputs=views,
            y=result,
            input_types=[_TYPES[x.type.dtype] for x in inputs],
            formula={
                "operation": getattr(lib, f"INTEGER_{op.name.upper()}"),
                "type": _TYPES[y.type.dtype],
                "saturates": op.overflow == "saturate",
            },
            rows=rows,
            cols=cols,
            block_rows=block_rows,
            block_cols=block_cols,
        )
        blocks = ceil_div(rows, block_rows) * ceil_div(cols, block_cols)
        return [Step("integer_arithmetic", params, blocks, cycles=y.type.size_bytes // 8)]
