"""A session's state, and the memory that a plan reads it from and writes it to."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from lanewise._api.host import aligned_empty
from lanewise._ir.types import Array
from lanewise._planning.plan import Plan
from lanewise._planning.stages import Pair
from lanewise._planning.updates import Room


class State(NamedTuple):
    """Each list has an item for each pair. A run replaces the whole, once nothing more can fail."""

    shapes: list[tuple[int, ...]]
    memories: list[Array]  # Each is dense, and has its tensor at the start of each axis.
    spares: list[Array | None]  # Where the next value may be made: the memory of the one before.

    @classmethod
    def of(cls, arrays: list[Array]) -> State:
        """Dense `arrays` become the state's own."""
        return cls([array.shape for array in arrays], arrays, [None] * len(arrays))

    def tensor(self, index: int) -> Array:
        shape, memory = self.shapes[index], self.memories[index]
        return memory if memory.shape == shape else memory[_corner(shape)]

    def tensors(self) -> list[Array]:
        return [self.tensor(index) for index in range(len(self.shapes))]

    def stand_ins(self) -> list[Array]:
        """Dummy arrays of the right shapes, to find a plan with. Views of a decoder's caches cost more."""
        return [*map(_stand_in, self.shapes)]

    def move(self, rooms: Sequence[Room]) -> None:
        """Give each tensor its room, or dense memory if it has none. No value changes."""
        for index, memory in enumerate(self.memories):
            layout = rooms[index] or self.shapes[index]
            if memory.shape != layout:
                tensor, moved = self.tensor(index), aligned_empty(layout, memory.dtype)
                moved[_corner(tensor.shape)] = tensor
                self.memories[index] = moved

    def overwritten_by(self, plan: Plan) -> list[Array]:
        """The tensors that `plan` changes in place. They fill their rooms, unlike those that it lengthens."""
        return [*compress(self.memories, map(operator.eq, plan.rooms, self.shapes))]

    def fill_targets(
        self, plan: Plan, pairs: Sequence[Pair], rooms: Sequence[Room], targets: list[Array | None]
    ) -> None:
        """Set each pair's output in `targets` to its room, or to its spare memory if that fits."""
        for (_, at), room, memory, spare in zip(pairs, rooms, self.memories, self.spares, strict=True):
            if room:
                targets[at] = memory
            elif spare is not None and spare.shape == plan.outputs[at][0]:
                targets[at] = spare

    def after(self, plan: Plan, pairs: Sequence[Pair], results: Sequence[Array]) -> State:
        """The state that a run's `results` leave. One that is empty leaves its tensor as it was."""
        shapes, memories, spares = self.shapes.copy(), self.memories.copy(), self.spares.copy()
        for index, (_, at) in enumerate(pairs):
            result = results[at]
            if result is memories[index]:
                shapes[index], spares[index] = plan.outputs[at][0], None
            elif result.size:
                spares[index] = memories[index] if result.shape == shapes[index] else None
                shapes[index], memories[index] = result.shape, result
        return State(shapes, memories, spares)


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))


@lru_cache(16)
def _stand_in(shape: tuple[int, ...]) -> Array:
    return np.ndarray(shape, np.uint8, b"\0", 0, (0,) * len(shape))
