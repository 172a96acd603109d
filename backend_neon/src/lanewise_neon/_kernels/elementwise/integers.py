"""Add, Sub and Mul of 8, 16 and 32-bit integers, of mixed types too, wrapping or saturating."""

from __future__ import annotations

from lanewise.plugin import Call, DType, Needs, Node, Op, dense_strides, max_size, min_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import ITEM_TYPES, BlockGrid, any_gaps, as_matrix, input_of, row_view
from lanewise_neon._link import Linker, NodeKernel, Step, is_less
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_OPERATIONS: dict[type[Op], int] = {
    ops.Add: lib.INTEGER_ADD,
    ops.Sub: lib.INTEGER_SUB,
    ops.Mul: lib.INTEGER_MUL,
    ops.Min: lib.INTEGER_MIN,
    ops.Max: lib.INTEGER_MAX,
    ops.AbsDiff: lib.INTEGER_ABS_DIFF,
}
_DIRECT_BLOCK = 1 << 16  # Where nothing is converted or broadcast, a block needs no buffer.


def needs_integers(node: Node[Op], device: object) -> str | None:
    return needs_type("uint8 int8 uint16 int16 int32", *node.inputs, node.output)


def integer_params(op_type: type[Op], dtype: DType, saturates: bool) -> dict[str, int]:
    return {"operation": _OPERATIONS[op_type], "type": ITEM_TYPES[dtype], "saturates": saturates}


@implements(ops.Add, ops.Sub, ops.Mul, refuses=needs_integers)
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
        block_cols = min_size(cols, _DIRECT_BLOCK if is_direct else lib.INTEGER_BLOCK)
        is_dense = y.place.strides == dense_strides(sizes)
        joins_rows = is_dense * (is_less(cols, 256) if is_direct else 1)
        block_rows = max_size(1, joins_rows * lib.INTEGER_BLOCK // cols)
        grid = BlockGrid(rows, cols, block_rows, block_cols)
        params = linker.params(
            "integer_arithmetic_params",
            inputs=views,
            y=result,
            input_types=[ITEM_TYPES[x.type.dtype] for x in inputs],
            formula=integer_params(type(op), y.type.dtype, op.overflow == "saturate"),
            grid=grid,
        )
        return [Step("integer_arithmetic", params, grid.blocks, y.type.size_bytes // 8)]
