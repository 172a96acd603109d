"""Describes broadcast and strided operands to C, in as few axes as they need."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lanewise.plugin import HOST, Call, Operand, Place, TensorType, Value, dense_strides, max_size, min_size
from lanewise_neon._link import Address, Linker, ceil_div
from lanewise_neon._native import lib

_NAMES = "bool int8 uint8 int16 uint16 int32 uint32 int64 float16 float32 float64"
ITEM_TYPES: dict[Any, int] = {np.dtype(name): getattr(lib, f"ITEM_{name.upper()}") for name in _NAMES.split()}

Axis: TypeAlias = tuple[int, ...]
"""A size, and then the stride of each operand."""


class BlockGrid(NamedTuple):
    """The C `block_grid`: a matrix, cut into the blocks that are a kernel's items of work."""

    rows: int
    cols: int
    block_rows: int
    block_cols: int

    @classmethod
    def of(cls, rows: int, cols: int, block_size: int) -> BlockGrid:
        """Blocks of up to `block_size` elements, which are whole rows where those fit."""
        block_cols = min_size(cols, block_size)
        return cls(rows, cols, block_size // block_cols, block_cols)

    @property
    def blocks(self) -> int:
        return ceil_div(self.rows, self.block_rows) * ceil_div(self.cols, self.block_cols)


def input_of(call: Call, index: int) -> Operand:
    """An input that is neither absent nor absorbed."""
    operand = call.inputs[index]
    assert operand is not None
    return operand


def dense_operand(type: TensorType, slot: int) -> Operand:
    return Operand(type, HOST, Place(slot, 0, dense_strides(type.sizes)))


def row_stride(operand: Operand | None) -> int:
    """From one row, or one channels-last pixel, to the next: the stride of the last axis but one."""
    assert operand is not None
    return operand.place.strides[-2] if len(operand.type.sizes) > 1 else math.prod(operand.type.sizes)


def any_gaps(*values: Value) -> dict[Value, range]:
    """For `Needs.gaps`: these operands may have any strides."""
    return {value: range(value.rank - 1) for value in values}


def broadcast_strides(operand: Operand, rank: int) -> list[int]:
    """The strides along a result's `rank` axes: 0 where `operand` has one element or no such axis."""
    pairs = zip(operand.type.sizes, operand.place.strides, strict=True)
    strides = [0] * rank + [stride if size > 1 else 0 for size, stride in pairs]
    return strides[len(strides) - rank :]


def merge_axes(sizes: Sequence[int], *strides: Sequence[int]) -> list[Axis]:
    """The axes, innermost first, with neighbours joined where every operand allows. There is at least one."""
    axes: list[Axis] = []
    for axis in reversed(list(zip(sizes, *strides, strict=True))):
        if axis[0] == 1:
            continue
        if axes and axis[1:] == tuple([axes[-1][0] * stride for stride in axes[-1][1:]]):
            axes[-1] = (axes[-1][0] * axis[0], *axes[-1][1:])
        else:
            axes.append(axis)
    return axes or [(1, *[0] * len(strides))]


def view(
    linker: Linker, data: Address, sizes: Sequence[int], strides: Sequence[int], col_stride: int = 1
) -> dict[str, Any]:
    """A C `view` whose rows run over axes of these sizes and strides, outermost first."""
    return view_of_axes(linker, data, merge_axes(sizes, strides), col_stride)


def view_of_axes(linker: Linker, data: Address, axes: Sequence[Axis], col_stride: int) -> dict[str, Any]:
    """A C `view` from the size and the stride of each axis of its rows, innermost first."""
    listed = linker.new("view_axis[]", axes or [(1, 0)])
    return {"data": data, "col_stride": col_stride, "rank": max(len(axes), 1), "axes": listed}


def row_view(linker: Linker, operand: Operand, sizes: Sequence[int], split: int = -1) -> dict[str, Any]:
    """`operand`, broadcast to `sizes`, with the axes from `split` on as columns. They must merge into one."""
    strides = broadcast_strides(operand, len(sizes))
    col_stride = int(any(strides[split:]))
    return view(linker, linker.operand(operand), sizes[:split], strides[:split], col_stride)


def as_matrix(sizes: Sequence[int], operands: Sequence[Operand]) -> tuple[int, int, int]:
    """The first axis of the columns, and the numbers of rows and columns, for operands broadcast to `sizes`.

    The columns are as many trailing axes as each operand either has densely or is broadcast along.
    """
    size, *steps = merge_axes(sizes, *(broadcast_strides(each, len(sizes)) for each in operands))[0]
    split, cols = len(sizes), 1
    while cols < size and max_size(*steps) <= 1:
        split -= 1
        cols *= sizes[split]
    return split, math.prod(sizes[:split]), cols
