"""Add, Sub and Mul of 8, 16 and 32-bit integers, of mixed types too, wrapping or saturating."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Call, Needs, Node, dense_strides
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import BlockGrid, any_gaps, as_matrix, input_of, row_view
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_NAMES = "uint8 int8 uint16 int16 int32"
_TYPES = {np.dtype(name): getattr(lib, f"PIXEL_{name.upper()}") for name in _NAMES.split()}
_OPERATIONS = {ops.Add: lib.INTEGER_ADD, ops.Sub: lib.INTEGER_SUB, ops.Mul: lib.INTEGER_MUL}
_DIRECT_BLOCK = 1 << 16  # Where nothing is converted or broadcast, a block needs no buffer.


@implements(*_OPERATIONS, refuses=lambda node, device: needs_type(_NAMES, *node.inputs, node.output))
class IntegerArithmetic(NodeKernel[ops.Arithmetic]):
    def __init__(self, node: Node[ops.Arithmetic], device: Device) -> None:
        super().__init__(node, device)
        self.name = f"{node.op.name.lower()}_{node.op.overflow}_{node.output.dtype}"

    def configure(self) -> Needs:
        return Needs(gaps=any_gaps(*self.node.inputs, self.node.output))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, y, inputs = self.op, call.outputs[0], [input_of(call, 0), input_of(call, 1)]
        sizes = y.type.sizes
        split, rows, cols = as_matrix(sizes, [y, *inputs])
        *views, result = (row_view(linker, operand, sizes, split) for operand in (*inputs, y))
        is_direct = all(
            view["col_stride"] and x.type.dtype == y.type.dtype for view, x in zip(views, inputs, strict=True)
        )
        block_cols = min(cols, _DIRECT_BLOCK if is_direct else lib.INTEGER_BLOCK)
        is_dense = y.place.strides == dense_strides(sizes)
        block_rows = max(1, lib.INTEGER_BLOCK // cols) if is_dense and not (is_direct and cols >= 256) else 1
        grid = BlockGrid(rows, cols, block_rows, block_cols)
        params = linker.params(
            "integer_arithmetic_params",
            inputs=views,
            y=result,
            input_types=[_TYPES[x.type.dtype] for x in inputs],
            formula={
                "operation": _OPERATIONS[type(op)],
                "type": _TYPES[y.type.dtype],
                "saturates": op.overflow == "saturate",
            },
            grid=grid,
        )
        return [Step("integer_arithmetic", params, grid.blocks, y.type.size_bytes // 8)]
