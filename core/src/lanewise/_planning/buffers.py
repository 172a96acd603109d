"""The buffers behind a plan's values, and the transfers between kinds of memory."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lanewise._api.host import HOST
from lanewise._api.memory import TensorHandleFactory
from lanewise._backends import Backend
from lanewise._ir.size import tape_of
from lanewise._ir.types import TensorType, dense_strides
from lanewise._ir.value import TracedValue, Value
from lanewise._lowering.edges import choose_factory, cross
from lanewise._planning.stages import Placed
from lanewise._planning.work import Work
from lanewise._windows.region import NO_BORDER

Factories: TypeAlias = Mapping[Value, TensorHandleFactory]

_BYTE = np.dtype(np.uint8)


class Buffer:
    """One tensor's bytes in one kind of memory: in a slot, inside another buffer, or else in an arena."""

    def __init__(self, value: Value, factory: TensorHandleFactory, slot: int | None = None) -> None:
        self.value = value
        self.factory = factory
        self.slot = slot
        self.parent: Buffer | None = None
        self.offset_bytes = 0  # Of the first element, from the parent's or from the start of its own room.
        self.size_bytes = value.type.size_bytes
        self.strides = dense_strides(value.sizes)
        self.view_strides: Mapping[Value, tuple[int, ...]] = {}  # For those of its views that have gaps.
        self.padding = NO_BORDER
        self.users: list[Work] = []
        self.must_be_dense = False  # Something reads it as other than it was made: a view or a transfer.
        self.has_parts = False
        self.lender: Buffer | None = None  # Whose memory it is, for a buffer that is imported on each run.

    @property
    def is_free(self) -> bool:
        """Whether the planner may still choose where it lies."""
        return self.slot is None and self.parent is None and self.lender is None

    @property
    def top(self) -> Buffer:
        """The outermost buffer around this one, which becomes the parent of all on the way there.

        That path compression keeps a long chain of Concats from being walked again for each link.
        """
        path, top = [], self
        while top.parent is not None:
            path.append(top)
            top = top.parent
        offset_bytes = 0
        for buffer in reversed(path):
            offset_bytes += buffer.offset_bytes
            buffer.parent, buffer.offset_bytes = top, offset_bytes
        return top

    def strides_of(self, value: Value) -> tuple[int, ...]:
        """`value` is the buffer's own, or a view of it."""
        if value is self.value:
            return self.strides
        return self.view_strides.get(value) or dense_strides(value.sizes)

    def gap_axes(self, besides: Work | None = None) -> set[int]:
        """The axes on which all that use the buffer accept a gap."""
        axes = set() if self.must_be_dense else set(range(len(self.strides) - 1))
        for user in self.users:
            if user is not besides:
                axes.intersection_update(user.needs.gaps.get(self.value, ()))
        return axes


class Use(NamedTuple):
    """A kernel with its buffers. A constant has none, as it lives in the model's store."""

    work: Work
    inputs: list[Buffer | None]
    outputs: list[Buffer]
    scratch: Buffer | None

    @property
    def buffers(self) -> list[Buffer]:
        return [buffer for buffer in (*self.inputs, *self.outputs, self.scratch) if buffer]


class Transfer(NamedTuple):
    """`lend` has the target work in an output that the caller will get."""

    kind: Literal["copy", "export", "lend"]
    value: Value
    source: Buffer | None  # None for a constant.
    target: Buffer

    @property
    def buffers(self) -> list[Buffer]:
        return [buffer for buffer in (self.source, self.target) if buffer]


def choose_factories(nodes: Sequence[Placed]) -> Factories:
    """The kind of memory for each value whose producer has a choice."""
    if all(len(backend.factories) == 1 for _, backend, _ in nodes):
        return {}
    readers: dict[Value, list[Backend]] = {}
    for node, backend, _ in nodes:
        for value in node.present_inputs:
            readers.setdefault(value, []).append(backend)
    return {
        value: choose_factory(backend, readers.get(value, ()))
        for node, backend, _ in nodes
        for value in node.outputs
    }


class Connector:
    """Lists a plan's steps: its kernels, with one transfer for each value and each memory that lacks it."""

    def __init__(
        self, inputs: Sequence[Value], roots: Mapping[Value, Value], chosen: Factories, registers_slot: int
    ) -> None:
        self._registers_slot = registers_slot
        self.inputs = [Buffer(value, HOST, slot) for slot, value in enumerate(inputs)]
        self.steps: list[Use | Transfer] = []
        self._roots, self._chosen = roots, chosen
        self._homes = {buffer.value: buffer for buffer in self.inputs}  # Where each value is made.
        self._guests: dict[tuple[Buffer, str], Buffer] = {}  # A home buffer's copy or import, by factory.

    def root(self, value: Value) -> Value:
        """The value whose bytes a view is."""
        return self._roots.get(value, value)

    def add(self, works: Sequence[Work]) -> None:
        for _, run in itertools.groupby(works, lambda work: work.backend):
            # A run's transfers all go before it, so that its kernels can be linked into one task.
            uses = [self._use(work) for work in run]
            self.steps += uses

    def deliver(self, outputs: Sequence[Value]) -> None:
        """Have each output made in the caller's array if it can be, and copied there if not."""
        for slot, value in enumerate(outputs, len(self.inputs)):
            root = self.root(value)
            if not value.type.size_bytes:
                continue
            source, target = None if root.is_constant else self._home(root), Buffer(value, HOST, slot)
            if source and source.is_free and source.factory is HOST:
                source.slot = slot
            elif source and source.is_free and source.factory.imports:
                source.lender, source.must_be_dense = target, True
                self.steps.insert(0, Transfer("lend", value, target, source))
            else:
                self.steps.append(Transfer("copy", value, source, target))
                if source:
                    source.must_be_dense = True

    def _home(self, value: Value) -> Buffer:
        if value not in self._homes and isinstance(value, TracedValue) and (tape := tape_of(value.items)):
            self._homes[value] = buffer = Buffer(value, HOST, self._registers_slot)
            buffer.offset_bytes = tape.copy(value.items) * value.dtype.itemsize
        return self._homes[value]

    def _use(self, work: Work) -> Use:
        backend = work.backend
        inputs = [None if value is None else self._reach(value, work) for value in work.read_inputs()]
        outputs = []
        for value in work.node.outputs:
            self._homes[value] = buffer = Buffer(value, self._chosen.get(value, backend.factories[0]))
            buffer.users.append(work)
            outputs.append(buffer)
        scratch = Value(TensorType(_BYTE, (work.needs.scratch_bytes,))) if work.needs.scratch_bytes else None
        return Use(work, inputs, outputs, Buffer(scratch, backend.factories[0]) if scratch else None)

    def _reach(self, value: Value, reader: Work) -> Buffer | None:
        root = self.root(value)
        if root.is_constant:
            return None
        if 0 in root.sizes:
            return Buffer(value, reader.backend.factories[0])
        buffer = home = self._home(root)
        strategy, factory = cross(home.factory, reader.backend.factories)
        if strategy != "direct":
            if (home, factory.id) not in self._guests:
                self._guests[home, factory.id] = guest = Buffer(root, factory)
                guest.lender = home if strategy == "export" else None
                home.must_be_dense = guest.must_be_dense = True
                self.steps.append(Transfer(strategy, root, home, guest))
            buffer = self._guests[home, factory.id]
        buffer.users.append(reader)
        buffer.must_be_dense |= root is not value
        return buffer
