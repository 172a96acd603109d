"""Folds transposes, slices and cheap pointwise nodes into the kernels that read them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from lanewise.plugin import Node, Op, Pointwise, Program, Value, anchor_of, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._kernels.base import KERNELS
from lanewise_cl._kernels.elementwise.elementwise import Elementwise
from lanewise_cl._kernels.gemm.supplied import Supplied
from lanewise_cl._kernels.movement.index_map import MOVES, moved_inputs
from lanewise_cl._kernels.movement.rearranged import Rearranged

_MAX_NODES = 24

# A prologue runs again for each tile of columns. So it must be cheap, and the columns few.
_CHEAP = (ops.Add, ops.Sub, ops.Mul, ops.Relu, ops.Clip)
_MAX_COLS_AFTER_ARITHMETIC = 512
# The inputs of a prologue and of a long epilogue would not fit a kernel's arguments together.
_MAX_GEMM_INPUTS = 6


def fold_into_readers(program: Program, device: Device) -> Program:
    finder = _Finder(program, device)
    nodes: list[Node[Op]] = []
    folded: set[Node[Op]] = set()
    for node in reversed(program.nodes):
        if node in folded:
            continue
        prologue, supply = finder.prologue_of(node), finder.supply_ending_in(node)
        if prologue:
            folded.update(prologue)
            nodes.append(Supplied.wrap([*prologue, node], node.outputs, node.name))
        elif sum(not it.is_view for it in supply) > 1:
            folded.update(supply)
            nodes.append(Rearranged.wrap(supply, node.outputs, node.name))
        else:
            nodes.append(node)
    return Program(program.inputs, tuple(reversed(nodes)), program.outputs) if folded else program


class _Finder:
    def __init__(self, program: Program, device: Device) -> None:
        self._program, self._device, self._outputs = program, device, set(program.outputs)
        self._positions = {node: at for at, node in enumerate(program.nodes)}

    def supply_ending_in(self, last: Node[Op]) -> list[Node[Op]]:
        """The moves and views that only `last` needs, and then `last`. Empty if it cannot end a supply."""
        if not last.is_view and KERNELS.find(last, self._device) is Elementwise:
            wanted = [it for it in last.present_inputs if _may_have_shape_of(it, last.output)]
        elif self._can_follow(last):
            wanted = list(moved_inputs(last))
        else:
            return []
        group, candidates = [last], self._producers(wanted)
        while candidates and len(group) < _MAX_NODES:
            # The latest first, so that all of a node's readers are decided before it is.
            node = max(candidates, key=self._positions.__getitem__)
            candidates.remove(node)
            if self._can_follow(node) and self._is_only_for(node.output, group):
                group.append(node)
                candidates |= self._producers(moved_inputs(node))
        return _without_leading_views(group[::-1])

    def prologue_of(self, node: Node[Op]) -> list[Node[Op]]:
        """The nodes that a GEMM should run as it loads its first operand, if any."""
        if not self._device.hardware.local_bytes:  # The GEMM would run it again for every few columns.
            return []
        cols, x = _columns_of_gemm(anchor_of(node)), node.input(0)
        if not (x and cols and x in self._program.producers and len(node.inputs) <= _MAX_GEMM_INPUTS):
            return []
        if node.inputs.count(x) > 1 or not self._is_only_for(x, [node]):
            return []
        depth = (x.type.shape or (None,))[-1]
        if not (isinstance(depth, int) and depth and depth % 4 == 0 and x.element == np.float32):
            return []
        group = self.supply_ending_in(self._program.producers[x])
        return group if all(_suits_prologue(it, depth, cols) for it in group) else []

    def _producers(self, values: Iterable[Value]) -> set[Node[Op]]:
        return {self._program.producers[value] for value in values if value in self._program.producers}

    def _is_only_for(self, value: Value, group: Sequence[Node[Op]]) -> bool:
        readers = self._program.readers.get(value, ())
        is_data = all(value not in reader.shape_operands for reader in readers)
        return is_data and value not in self._outputs and all(reader in group for reader in readers)

    def _can_follow(self, node: Node[Op]) -> bool:
        """Core has kernels write straight into a Concat, so one is taken only if its parts are copies."""
        if is_a(node, ops.Concat):
            producers = map(self._program.producers.get, node.inputs)
            return all(is_a(it, ops.Slice, ops.Transpose) for it in producers)
        return is_a(node, *MOVES) or (node.is_view and node.op.moves_data)


def _without_leading_views(nodes: Sequence[Node[Op]]) -> list[Node[Op]]:
    """A view of a tensor in memory costs nothing as it is."""
    kept: list[Node[Op]] = []
    for node in nodes:
        if not node.is_view or any(node.inputs[0] is it.output for it in kept):
            kept.append(node)
    return kept


def _may_have_shape_of(operand: Value, result: Value) -> bool:
    own, whole = operand.type.shape, result.type.shape
    if own is None or whole is None or len(own) != len(whole):
        return False
    return all(mine != 1 or theirs == 1 for mine, theirs in zip(own, whole, strict=True))


def _columns_of_gemm(node: Node[Op]) -> int | None:
    """If `node` multiplies the rows of its first input by one constant matrix of floats."""
    op, weights = node.op, node.input(1)
    if not (weights and weights.is_constant and weights.element == np.float32):
        return None
    if is_a(op, ops.Conv):
        is_pointwise = math.prod((*weights.sizes[2:], *(op.strides or ()))) == 1 and not any(op.pads or ())
        return weights.sizes[0] if is_pointwise and op.group == 1 else None
    if is_a(op, ops.MatMul, ops.Gemm) and weights.rank == 2:
        return weights.sizes[0 if is_a(op, ops.Gemm) and op.trans_b else 1]
    return None


def _suits_prologue(node: Node[Op], depth: int, cols: int) -> bool:
    """Moves must keep whole rows together, or the search for each element would outweigh the copy."""
    if is_a(anchor_of(node), Pointwise):
        is_float = all(value.element == np.float32 for value in node.present_inputs)
        is_cheap = all(is_a(part, *_CHEAP) for part in node.op.parts())
        return is_float and is_cheap and cols <= _MAX_COLS_AFTER_ARITHMETIC
    shapes = [value.type.shape or (None,) for value in (*moved_inputs(node), node.output)]
    rank = len(shapes[0])
    moves_last_axis = is_a(node.op, ops.Transpose) and node.op.permutation(rank)[-1] != rank - 1
    return not moves_last_axis and all(shape[-1] == depth for shape in shapes)
