"""Settles where in a run's blocks each buffer lies."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._api.memory import MemoryManager, Operand, Place
from lanewise._ir.value import Value
from lanewise._planning.aliases import as_sub_tensors, lifetimes, overwrite_inputs
from lanewise._planning.arena import Lifetime, assign_offsets, assign_offsets_in_segments
from lanewise._planning.buffers import Buffer, Transfer, Use
from lanewise._planning.padding import add_padding


class MemoryMap:
    """A run's slots are its inputs, its outputs, an arena for each manager, the registers, and imports."""

    def __init__(
        self, steps: Sequence[Use | Transfer], managers: Sequence[MemoryManager], first_arena_slot: int
    ) -> None:
        self.steps = as_sub_tensors(steps)
        add_padding([step for step in self.steps if isinstance(step, Use)])
        spans = lifetimes(self.steps)
        overwrite_inputs(self.steps, spans)
        self.arena_sizes = tuple(
            _fill_arena(spans, manager, slot) for slot, manager in enumerate(managers, first_arena_slot)
        )
        imported = [buffer for buffer in spans if buffer.lender is not None]
        for slot, buffer in enumerate(imported, first_arena_slot + len(managers) + 1):
            buffer.slot = slot

    def operand(self, value: Value, buffer: Buffer) -> Operand:
        """`value`, which is `buffer`'s own or a view of it, as a kernel sees it."""
        owner = buffer.top
        offset_bytes = owner.offset_bytes + (0 if owner is buffer else buffer.offset_bytes)
        assert owner.slot is not None
        strides = buffer.strides_of(value)
        return Operand(value.type, buffer.factory, Place(owner.slot, offset_bytes, strides, buffer.padding))


def _fill_arena(spans: dict[Buffer, list[int]], manager: MemoryManager, slot: int) -> int:
    buffers = [buffer for buffer in spans if buffer.is_free and buffer.factory.manager is manager]
    alignment_bytes = max((buffer.factory.alignment_bytes for buffer in buffers), default=1)
    wanted = [Lifetime(spans[it][0], spans[it][1], it.size_bytes) for it in buffers]
    offsets, size_bytes = assign_offsets(wanted, alignment_bytes)
    segment_bytes = getattr(manager, "segment_bytes", None)  # A plugin may bring a class of its own.
    if segment_bytes and size_bytes > segment_bytes:
        offsets, size_bytes = assign_offsets_in_segments(wanted, alignment_bytes, segment_bytes)
    for buffer, offset in zip(buffers, offsets, strict=True):
        buffer.slot = slot
        buffer.offset_bytes += offset
    return size_bytes
