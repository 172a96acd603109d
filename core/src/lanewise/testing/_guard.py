"""Runs a model among canaries, to catch a kernel that writes where it did not say it would."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lanewise._api.memory import Block, Operand, Place, TensorHandle
from lanewise._ir.types import Array, TensorType
from lanewise._model.model import Model
from lanewise._planning.plan import KernelStep, Late, Step
from lanewise._planning.transfers import Copy

_CANARY = 0xA5


def run_guarded(model: Model, inputs: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """`model.run(inputs)`, one kernel at a time, with canaries in the padding and the gaps of its arenas.

    Raises `AssertionError` if a kernel changes any byte there but those of its outputs, its scratch memory
    and the padding that its access windows touch.
    """
    return model._run_observed(inputs, _Guard().observe)


class _Guard:
    def __init__(self) -> None:
        self._filled: list[Operand] = []  # What earlier steps wrote, and later ones may read.

    def observe(self, step: Step | Late, blocks: Sequence[Block], do: Callable[[], object]) -> None:
        if not isinstance(step, KernelStep):
            self._filled += [step.target] if isinstance(step, Copy) else []
            do()
            return
        arenas = _arenas(step, blocks)
        before = {slot: self._with_canaries(arena) for slot, arena in arenas.items()}
        do()
        self._filled += step.call.outputs
        for slot, arena in arenas.items():
            changed = _read(arena) != before[slot]
            for operand in _writable(step):
                _clear(changed, slot, operand)
            if changed.any():
                raise AssertionError(
                    f"the kernel {step.work.kernel.name!r} of {step.work.node} wrote {changed.sum()} bytes "
                    f"outside what it declared, the first at offset {changed.argmax()} of its arena"
                )

    def _with_canaries(self, arena: TensorHandle) -> Array:
        contents = _read(arena)
        is_gap = np.ones(contents.size, bool)
        for operand in self._filled:
            _clear(is_gap, arena.place.slot, operand)
        contents[is_gap] = _CANARY
        arena.write(contents)
        return contents


def _arenas(step: KernelStep, blocks: Sequence[Block]) -> dict[int, TensorHandle]:
    """Each arena that holds one of the kernel's operands, as bytes."""
    operands = filter(None, (*step.call.inputs, *step.call.outputs, step.call.scratch))
    factories = {operand.place.slot: operand.factory for operand in operands}
    return {
        slot: factories[slot].create(
            TensorType(np.dtype(np.uint8), (size,)), blocks[slot], Place(slot, 0, (1,))
        )
        for slot, size in step.arena_sizes.items()
        if slot in factories and size
    }


def _read(arena: TensorHandle) -> Array:
    contents = np.empty(arena.type.sizes, np.uint8)
    arena.read(contents)
    return contents


def _writable(step: KernelStep) -> Iterator[Operand]:
    node, needs, call = step.work.node, step.work.needs, step.call
    yield from filter(None, (*call.outputs, call.scratch))
    for value, operand in zip((*node.inputs, *node.outputs), (*call.inputs, *call.outputs), strict=True):
        if operand and value in needs.access and needs.window and any(operand.place.padding):
            yield from _touched_padding(operand, *needs.access[value].touched(needs.window))


def _touched_padding(operand: Operand, rows: range, columns: range) -> Iterator[Operand]:
    """The four sides of a plane's padding, as far as `rows` and `columns` reach into them."""
    height, width = operand.type.sizes[0], math.prod(operand.type.sizes[1:])
    room, stride = operand.place.padding, operand.place.strides[0]
    top, bottom = max(rows.start, -room.top), min(rows.stop, height + room.bottom)
    left, right = max(columns.start, -room.left), min(columns.stop, width + room.right)
    sides = (
        (top, left, 0, right),
        (height, left, bottom, right),
        (top, left, bottom, 0),
        (top, width, bottom, right),
    )
    for y, x, end_y, end_x in sides:
        offset_bytes = operand.place.offset_bytes + (y * stride + x) * operand.type.dtype.itemsize
        yield operand._replace(
            type=operand.type._replace(shape=(max(end_y - y, 0), max(end_x - x, 0))),
            place=Place(operand.place.slot, offset_bytes, (stride, 1)),
        )


def _clear(flags: Array, slot: int, operand: Operand) -> None:
    """Clear the flags of `operand`'s bytes, if it lies in the arena in `slot`."""
    place, item_bytes = operand.place, operand.type.dtype.itemsize
    strides = [stride * item_bytes for stride in place.strides]
    last = sum((size - 1) * stride for size, stride in zip(operand.type.sizes, strides, strict=True))
    # An earlier stage's tensor may lie beyond a later stage's arena.
    if (
        place.slot == slot
        and operand.type.size_bytes
        and place.offset_bytes + last + item_bytes <= flags.size
    ):
        np.ndarray((*operand.type.sizes, item_bytes), bool, flags, place.offset_bytes, (*strides, 1)).fill(
            False
        )
