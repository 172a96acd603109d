"""The steps that move items of any type: strided copies and transposes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from lanewise.plugin import Needs, Node, Op, Operand, Value, max_size, min_size
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import BlockGrid, any_gaps, merge_axes, view_of_axes
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, NodeKernel, OpT, Step, is_less

_BLOCK_BYTES = 16 << 10
_TRANSPOSED_SIDE = 64  # A block of floats and its transpose fill a 32 KB level 1 cache.
_PLANES, _PIXELS = 16, 1024
BYTES_PER_CYCLE = 16


class Walk(NamedTuple):
    """Strided memory: where it starts, and each axis's stride in items."""

    start: Address
    strides: Sequence[int]

    @classmethod
    def over(cls, linker: Linker, operand: Operand, corner: Sequence[int] = ()) -> Walk:
        """Through `operand`, from the element at `corner`."""
        strides = operand.place.strides
        offset = sum(index * stride for index, stride in zip(corner, strides, strict=False))
        return cls(linker.operand(operand, offset * operand.type.dtype.itemsize), strides)


def keeps_element(node: Node[Op], *data: Value | None) -> str | None:
    """Why the output cannot be made by copying the bytes of `data`'s items, or None if it can."""
    kept = node.output
    if kept.dtype.itemsize not in (1, 2, 4, 8) or kept.dtype.hasobject:
        return f"cannot move items of type {kept.dtype}"
    if kept.quantization and kept.quantization.axis is not None:
        return "cannot move a tensor that has scales along an axis"
    for value in (*data, *node.outputs):
        if value and value.element != kept.element:
            return f"cannot turn {value.element} into {kept.element} while moving it"
    return None


def moves_input(node: Node[Op], device: Device) -> str | None:
    return keeps_element(node, node.inputs[0])


class Move(NodeKernel[OpT]):
    """The base of the kernels that move items of any type."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self.name = self.op.name.lower()
        self.item_bytes = node.output.dtype.itemsize

    def configure(self) -> Needs:
        """For a first input that is data, with any strides, and others that are parameters."""
        node = self.node
        return Needs(absorbed=range(1, len(node.inputs)), gaps=any_gaps(node.inputs[0], *node.outputs))

    def copy(self, linker: Linker, x: Walk, y: Walk, sizes: Sequence[int]) -> list[Step]:
        return copy_steps(linker, x, y, sizes, self.item_bytes)

    def fill(self, linker: Linker, x: Walk, y: Operand) -> list[Step]:
        return self.copy(linker, x, Walk.over(linker, y), y.type.sizes)


def _block_side(side: int, other: int, item_bytes: int) -> int:
    """How much of one side of a matrix goes into a block of its transpose.

    Between planes and pixels, a block has few planes and a long run of each, which the CPU prefetches. That
    takes a quarter less time than square blocks on Zen 5.
    """
    size = _TRANSPOSED_SIDE * max_size(1, _TRANSPOSED_SIDE // other)
    if item_bytes == FLOAT_BYTES:
        counts_planes = is_less(2 * _PLANES, side) * is_less(2 * side, other)
        counts_pixels = is_less(2 * other, side)
        size += counts_planes * (_PLANES - size) + counts_pixels * (_PIXELS - size)
    return min_size(side, size)


def copy_steps(linker: Linker, x: Walk, y: Walk, sizes: Sequence[int], item_bytes: int) -> list[Step]:
    """Copy a box of `sizes`: one step, or none if it is empty or is already in place."""
    if 0 in sizes:
        return []
    (cols, x_step, y_step), *outer = axes = merge_axes(sizes, x.strides, y.strides)
    if x.start == y.start and all(axis[1] == axis[2] for axis in axes):
        return []
    cycles = math.prod(sizes) * item_bytes // BYTES_PER_CYCLE
    along_x = next((at for at, axis in enumerate(outer) if axis[1] == 1), None)
    if along_x is not None and y_step == 1 and x_step not in (-1, 0, 1):
        rows, _, y_step = outer.pop(along_x)
        kernel, batches = "transpose", math.prod(axis[0] for axis in outer)
        grid = BlockGrid(rows, cols, _block_side(rows, cols, item_bytes), _block_side(cols, rows, item_bytes))
        cycles *= 4
    else:
        kernel, batches = "copy", 1
        grid = BlockGrid.of(math.prod(axis[0] for axis in outer), cols, _BLOCK_BYTES // item_bytes)
    params = linker.params(
        "copy_params",
        x=view_of_axes(linker, x.start, [axis[:2] for axis in outer], x_step),
        y=view_of_axes(linker, y.start, [axis[::2] for axis in outer], y_step),
        item_bytes=item_bytes,
        grid=grid,
    )
    return [Step(kernel, params, batches * grid.blocks, cycles)]
