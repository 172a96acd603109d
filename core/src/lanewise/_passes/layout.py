"""Puts spatial operators in their backends' layout, with as few transposes as the graph allows.

Transposes are not run where they stand, but stay pending: a node that can work on the untransposed
tensor does so, and its result is pending in turn. One is made only for a reader that cannot.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op, Spatial
from lanewise._ir.record import replace
from lanewise._ir.value import Unknown, Value
from lanewise._passes.axes import (
    Moved,
    Permutation,
    inverse,
    on_stored_axes,
    regrouped_channels,
    to_first,
    to_last,
)

_MIN_GROWTH = 16


def in_other_layout(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """A spatial node in the layout that it does not have, between two transposes."""
    sinker = _Sinker(builder)
    return [sinker.real(value) for value in node.outputs] if sinker.flip(node) else None


def choose_layouts(program: Program, channels_last: Callable[[Node[Spatial]], bool]) -> Program:
    """`channels_last` says which layout a spatial node should have."""
    flipped = {it for it in program.nodes if is_a(it, Spatial) and it.op.channels_last != channels_last(it)}
    if not flipped:
        return program
    builder = Builder()
    sinker = _Sinker(builder)
    for node in program.nodes:
        if _enlarges_an_output(node, program):
            sinker.keep(node)
        elif not (node in flipped and sinker.flip(node)):
            sinker.visit(node)
    return builder.program(program.inputs, [sinker.real(value) for value in program.outputs])


def _enlarges_an_output(node: Node[Op], program: Program) -> bool:
    """A segmenter ends so. Its scores have to be transposed anyway, which costs less while they are few."""
    if not is_a(node, ops.Resize) or node.output not in program.outputs:
        return False
    before, after = node.inputs[0].type, node.output.type
    return before.is_concrete and after.is_concrete and after.size_bytes >= _MIN_GROWTH * before.size_bytes


class _Pending(NamedTuple):
    """A value that is `stored` transposed by `perm`."""

    stored: Value
    perm: Permutation
    name: str  # For the transpose, if it has to be made.


class _Sinker:
    """Adds nodes to a builder, and sinks the transposes among them towards the outputs."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._pending: dict[Value, _Pending] = {}
        self._made: set[Value] = set()
        self._transposed: dict[tuple[Value, Permutation], Value] = {}

    def flip(self, node: Node[Op]) -> bool:
        """Add a spatial node in its other layout, if it can have that."""
        assert is_a(node, Spatial)
        shape = node.outputs[0].type.shape
        has_only_images = len(node.outputs) == 1 or is_a(node.op, ops.MaxPool)  # Its indices form an image.
        if not has_only_images or len(shape or ()) < 2 or _has_axis_scales([node.inputs[0], node.output]):
            return False
        perm = (to_last if node.op.channels_last else to_first)(node.output.rank)
        op = replace(node.op, channels_last=not node.op.channels_last)
        inputs = [self._stored(node.inputs[0], perm, node.name), *map(self.real, node.inputs[1:])]
        self._emit(node, Moved(op, inputs, perm))
        return True

    def visit(self, node: Node[Op]) -> None:
        try:
            if self._absorb_transpose(node) or self._sink(node) or self._regroup_channels(node):
                return
        except Unknown:
            pass
        self.keep(node)

    def keep(self, node: Node[Op]) -> None:
        """Add a node as it is, after any transposes that its inputs need."""
        self._builder.append(Node(node.op, map(self.real, node.inputs), node.outputs, node.name))

    def _absorb_transpose(self, node: Node[Op]) -> bool:
        if not is_a(node, ops.Transpose) or node.inputs[0].element != node.output.element:
            return False
        stored, perm = self._composed(node.inputs[0], node.op.permutation(node.output.rank))
        self._pending[node.output] = _Pending(stored, perm, node.name)
        return True

    def _sink(self, node: Node[Op]) -> bool:
        lead = next((value for value in node.inputs if self._is_channel_move(value)), None)
        if lead is None or _has_axis_scales([*node.present_inputs, *node.outputs]):
            return False
        stored, perm, _ = self._pending[lead]
        if node.op.reads_only_shapes:
            return self._sink_sizes(node)
        joins_all = is_a(node, ops.Concat, ops.Reinterpret)
        aligned = range(len(node.inputs)) if joins_all else node.op.broadcast_inputs(node.inputs)
        if node.inputs.index(lead) in aligned:  # All of these have to lie as `lead` does.
            if any(value.rank > len(perm) for value in node.present_inputs):
                return False
            inputs = [
                self._stored(value, perm, node.name) if value and at in aligned else self.real(value)
                for at, value in enumerate(node.inputs)
            ]
        elif lead is node.inputs[0]:
            inputs = [stored, *map(self.real, node.inputs[1:])]
        else:
            return False
        moved = on_stored_axes(node, inputs, perm)
        if moved is not None:
            self._emit(node, moved)
        return moved is not None

    def _regroup_channels(self, node: Node[Op]) -> bool:
        """A Reshape that only splits the channels or joins them again, as around a channel shuffle."""
        if not is_a(node, ops.Reshape) or node.inputs[0] not in self._pending:
            return False
        stored, perm, name = self._pending[node.inputs[0]]
        moved = None if _has_axis_scales([stored, node.output]) else regrouped_channels(node, perm)
        if moved is None:
            return False
        order, target, result_perm = moved
        if order != tuple(range(len(order))):
            stored = self._builder.add(ops.Transpose(order), stored, name=name)
        self._emit(node, Moved(ops.Reshape(), [stored, target], result_perm))
        return True

    def _sink_sizes(self, node: Node[Op]) -> bool:
        op = node.op
        if is_a(op, ops.Shape):
            axes = range(node.inputs[0].rank)[op.start : op.end]
            op = ops.Sizes(tuple((0, axis) for axis in axes), node.output.dtype)
        sources = [self._pending.get(value) for value in node.inputs]
        if is_a(op, ops.Sizes):
            entries = list(op.entries)
            for index, entry in enumerate(entries):
                if not isinstance(entry, int) and (source := sources[entry[0]]):
                    entries[index] = entry[0], source.perm[entry[1]]
            op = replace(op, entries=tuple(entries))
        elif not is_a(op, ops.Size):
            return False
        inputs = (source.stored if source else v for source, v in zip(sources, node.inputs, strict=True))
        self._builder.append(Node(op, inputs, node.outputs, node.name))
        return True

    def _emit(self, node: Node[Op], moved: Moved) -> None:
        results = self._builder.append(retype(node, moved.inputs, moved.op))
        for old, new in zip(node.outputs, results, strict=True):
            if old.type.shape is not None:  # Inferring again may have lost names.
                new.type = new.type._replace(shape=tuple(old.shape[axis] for axis in inverse(moved.perm)))
            self._pending[old] = _Pending(new, moved.perm, node.name)

    def _is_channel_move(self, value: Value | None) -> bool:
        perm = self._pending[value].perm if value in self._pending else ()
        return len(perm) > 2 and perm in (to_first(len(perm)), to_last(len(perm)))

    def _composed(self, value: Value, perm: Permutation) -> tuple[Value, Permutation]:
        if value not in self._pending:
            return value, perm
        stored, first, _ = self._pending[value]
        return stored, tuple(first[axis] for axis in perm)

    def _stored(self, value: Value, perm: Permutation, name: str) -> Value:
        """The tensor that, transposed by `perm`, is `value` or broadcasts as it does."""
        shape = value.type.shape
        if shape is not None and len(shape) < len(perm):
            self.real(value)
            if all(dim == 1 for dim in shape):
                return value
            axes = Value.of(range(len(perm) - len(shape)), np.int64)
            value = self._builder.add(ops.Unsqueeze(), value, axes, name=name)
        key = source, needed = self._composed(value, inverse(perm))
        if needed == tuple(range(len(needed))):
            return source
        if key not in self._transposed:
            self._transposed[key] = self._builder.add(ops.Transpose(needed), source, name=name)
        return self._transposed[key]

    def real(self, value: Any) -> Any:
        """`value` itself, for which its transpose is made if that is still pending."""
        if value in self._pending and value not in self._made:
            self._made.add(value)
            stored, perm, name = self._pending[value]
            op = ops.Identity() if perm == tuple(range(len(perm))) else ops.Transpose(perm)
            self._builder.append(Node(op, [stored], [value], name))
        return value


def _has_axis_scales(values: Sequence[Value]) -> bool:
    return any(value.quantization and value.quantization.axis is not None for value in values)
