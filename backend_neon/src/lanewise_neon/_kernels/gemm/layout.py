"""Sees every convolution and matrix multiplication in one way: as a window that slides over images."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

from lanewise.plugin import Node, Op, WindowAxis, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.sliding import axes_of

GemmOp: TypeAlias = ops.Conv | ops.MatMul | ops.Gemm
"""Their integer and dynamic forms are subclasses, which have the same shapes."""


class Layout(NamedTuple):
    """The GEMM has a row for each output pixel. A matrix is an image that is one pixel wide."""

    down: WindowAxis
    across: WindowAxis
    channels: int
    cols: int  # In one group.
    groups: int = 1
    # The axes that count the images of the result. Those of the input, and the weights', broadcast to them.
    stack: tuple[int, ...] = ()
    images: tuple[int, ...] = ()
    matrices: tuple[int, ...] = ()
    is_planar: bool = False  # The input is channels-first.

    @property
    def rows(self) -> int:
        """For one image."""
        return self.down.output * self.across.output

    @property
    def is_padded(self) -> bool:
        """Declared padding counts even if no window reaches it, so that odd and even sizes trace alike."""
        margins = (
            max_size(abs(axis.before), axis.after, axis.inputs_for(axis.output) - axis.input)
            for axis in (self.down, self.across)
        )
        return max_size(*margins) > 0


def column_axis(node: Node[Op]) -> int:
    """The axis of the weights that counts the result's columns."""
    is_transposed = isinstance(node.op, ops.Conv) or (isinstance(node.op, ops.Gemm) and node.op.trans_b)
    return 0 if is_transposed else node.inputs[1].rank - 1


def layout_of(node: Node[GemmOp], *, is_planar: bool = False) -> Layout:
    op, (x, w) = node.op, node.inputs[:2]
    cols, groups = w.sizes[column_axis(node)] if w.rank > 1 else 1, 1
    if isinstance(op, ops.Conv):
        (down, across), groups, batch = axes_of(op.geometry(x, w)), op.group, x.sizes[:1]
        if is_planar or any(axis != WindowAxis(axis.input, axis.input) for axis in (down, across)):
            return Layout(
                down, across, w.sizes[1] * groups, cols // groups, groups, batch, batch, (), is_planar
            )
    elif math.prod(w.sizes[:-2]) != 1:
        rows, stack = (x.sizes[-2], node.output.sizes[:-2]) if x.rank > 1 else (1, node.output.sizes[:-1])
        down = WindowAxis(rows, rows)
        return Layout(down, WindowAxis(), x.sizes[-1], cols, 1, stack, x.sizes[:-2], w.sizes[:-2])
    rows = math.prod(x.sizes[:-1])  # Each meets the same weights by itself, so all are one matrix.
    return Layout(WindowAxis(rows, rows), WindowAxis(), x.sizes[-1], cols // groups, groups)
