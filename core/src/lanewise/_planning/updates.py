"""Lays a session's new state over its old, where the kernel that makes the one from the other allows it.

The two then share a *room*: a dense array with the state at the start of each axis. A cache of shape
[batch, heads, length, size] gets a room with a greater length, and so has a gap after each head.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

from lanewise import _operators as ops
from lanewise._api.host import HOST
from lanewise._ir.graph import is_a
from lanewise._ir.op import Pointwise
from lanewise._ir.size import max_size, min_size
from lanewise._ir.types import dense_strides
from lanewise._ir.value import Value
from lanewise._planning.aliases import gap_axes
from lanewise._planning.buffers import Buffer, Connector, Transfer, Use

Room: TypeAlias = tuple[int, ...]
"""A room's shape, or () where there is no room."""

_MIN_CAPACITY = 64


class Updater:
    """Call `room` once for each pair, after the outputs have their slots and before memory is mapped."""

    def __init__(self, connector: Connector) -> None:
        self._connector, self._steps = connector, connector.steps
        self._touching: dict[Buffer, list[int]] = {}  # The steps that read or write each buffer.
        for index, step in enumerate(self._steps):
            for buffer in step.buffers:
                self._touching.setdefault(buffer, []).append(index)
        self._delivered = {buffer.slot: buffer for buffer in self._touching if buffer.factory is HOST}
        self._last_check: int | None = None

    def room(self, input: int, output: Value, output_slot: int) -> Room:
        """The room in which an input becomes an output. With none, each is dense in memory of its own."""
        old, new = self._connector.inputs[input], self._delivered.get(output_slot)
        if new is None or old.value.rank != output.rank:
            return ()
        index = self._touching[new][0]
        if not self._updates(self._steps[index], old, new):
            return ()
        axis = _changed_axis(old.value.sizes, output.sizes)
        if axis is None:
            room = output.sizes if self._may_overwrite(old, index) else ()
        else:
            room = self._growing_room(old, new, output.sizes, axis, index)
        if room:
            new.slot = old.slot
        return room

    def _updates(self, step: Use | Transfer, old: Buffer, new: Buffer) -> bool:
        if not isinstance(step, Use) or new not in step.outputs:
            return False
        at = step.work.needs.updates.get(step.outputs.index(new))
        return at is not None and self._connector.root(step.work.node.inputs[at]) is old.value

    def _growing_room(self, old: Buffer, new: Buffer, sizes: tuple[int, ...], axis: int, index: int) -> Room:
        before, after = list(old.value.sizes), list(sizes)
        if before.pop(axis) > after.pop(axis) or before != after:
            return ()
        room = (*sizes[:axis], _capacity(sizes[axis]), *sizes[axis + 1 :])
        rows, row_stride = math.prod(sizes[:axis]), math.prod(room[axis:])
        if not self._grows_each_row(index, new, rows):
            return ()
        strides = [self._strides_in_room(buffer, rows, row_stride) for buffer in (old, new)]
        if strides[0] is None or strides[1] is None:
            return ()
        for buffer, found in ((old, strides[0]), (new, strides[1])):
            buffer.view_strides, buffer.strides = found, found.get(buffer.value, buffer.strides)
        return room

    def _grows_each_row(self, index: int, new: Buffer, rows: int) -> bool:
        """The kernel may see the state through views. It must lengthen the same rows as the session does."""
        use = self._steps[index]
        assert isinstance(use, Use)
        source = use.work.node.inputs[use.work.needs.updates[use.outputs.index(new)]]
        axis = _changed_axis(source.sizes, new.value.sizes)
        return axis is not None and math.prod(source.sizes[:axis]) == rows

    def _strides_in_room(
        self, buffer: Buffer, rows: int, row_stride: int
    ) -> dict[Value, tuple[int, ...]] | None:
        """For each value under which kernels know the buffer. None unless they all accept the gaps."""
        found = {}
        for step in map(self._steps.__getitem__, self._touching.get(buffer, ())):
            if not isinstance(step, Use):
                return None
            node = step.work.node
            for value, used in zip((*node.inputs, *node.outputs), (*step.inputs, *step.outputs), strict=True):
                if used is buffer:
                    strides = _row_strides(value.sizes, rows, row_stride)
                    accepted = step.work.needs.gaps.get(value, ())
                    if strides is None or not gap_axes(value.sizes, strides).issubset(accepted):
                        return None
                    found[value] = strides
        return found

    def _may_overwrite(self, old: Buffer, index: int) -> bool:
        """Nothing may read the old state afterwards, and nothing may fail, as it could not be put back."""
        if self._last_check is None:
            self._last_check = _last_check(self._steps)
        touching = self._touching.get(old, [])
        is_exported = any(isinstance(self._steps[at], Transfer) for at in touching)
        return index >= max([self._last_check, *touching]) and not is_exported


def _changed_axis(before: Sequence[int], after: Sequence[int]) -> int | None:
    """The first on which two shapes differ."""
    return next((axis for axis, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)


def _capacity(length: int) -> int:
    """The least power of two above `length`. It takes no branch, so that one template serves all lengths."""
    length, power = max_size(length, _MIN_CAPACITY - 1), 1
    for factor in (2**32, 2**16, 2**8, 2**4, 2**2, 2):
        power *= 1 + (factor - 1) * min_size(1, length // power // factor)
    return 2 * power


def _row_strides(sizes: tuple[int, ...], rows: int, row_stride: int) -> tuple[int, ...] | None:
    """The strides of a tensor that is `rows` dense rows, `row_stride` apart. None if no axis starts a row."""
    for split in range(len(sizes)):
        if math.prod(sizes[:split]) == rows:
            outer = (stride * row_stride for stride in dense_strides(sizes[:split]))
            return (*outer, *dense_strides(sizes[split:]))
    return None


def may_fail(use: Use) -> bool:
    """Python code and devices may, and so may a kernel that checks indices."""
    checks_nothing = is_a(use.work.node, Pointwise, ops.Concat, ops.DynamicUpdateSlice)
    return not use.work.backend.traces or (not checks_nothing and bool(_indices(use)))


def _indices(use: Use) -> list[Buffer | Value]:
    read = zip(use.work.read_inputs(), use.inputs, strict=True)  # A constant has no buffer.
    return [buffer or it for it, buffer in read if it and it.real_dtype.name in ("int32", "int64")]


def _last_check(steps: Sequence[Use | Transfer]) -> int:
    """The last step that may fail although all before it have passed.

    Each layer of a decoder checks the same positions against the same sizes, and only the first can fail.
    """
    last, seen = 0, []
    for index, step in enumerate(steps):
        if not isinstance(step, Use) or not may_fail(step):
            continue
        node = step.work.node
        if not step.work.backend.traces:
            last = index
        else:
            check = (_indices(step), node.op, [value and value.sizes for value in node.inputs])
            if check not in seen:
                seen.append(check)
                last = index
    return last
