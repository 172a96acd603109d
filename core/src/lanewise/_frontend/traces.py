"""Lets one model serve eager calls, or calls of a jitted function, at many sizes.

A graph is built on traced sizes, so its shape rules leave guards on a tape. Other sizes that pass the guards
would give the same graph, with no error. The sizes that nothing pinned are left open in its model.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from lanewise._backends import all_have_templates
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Network, Program
from lanewise._ir.size import traced_value
from lanewise._ir.tape import Replay, Tape
from lanewise._ir.types import Shape, TensorInfo, TensorType
from lanewise._ir.value import Value
from lanewise._model.model import Model

T = TypeVar("T")

_MAX_TRACES = 64
_MAX_CHANNELS = 4


class TracedCall:
    """The sizes of a call, as one list: traced while its graph is built, and then a test for other calls."""

    def __init__(self, sizes: list[int]) -> None:
        self._tape, self._latest = Tape(sizes), sizes
        self._untaken: Iterator[int] = iter(self._tape.inputs)
        self._replay: Replay | None = None

    def take(self, count: int) -> tuple[int, ...]:
        """The next of the sizes, traced."""
        return tuple(itertools.islice(self._untaken, count))

    def take_shape(self, rank: int) -> tuple[int, ...]:
        """Sizes of 0 and 1, and an image's channels, are pinned: passes do better when they know those."""
        shape = tuple(int(size) if size <= 1 else size for size in self.take(rank))
        return (*shape[:2], int(shape[2])) if rank == 3 and shape[2] <= _MAX_CHANNELS else shape

    def pin(self) -> None:
        self._tape.pin_inputs()

    def finish(self, backends: Sequence[str] | None) -> None:
        """A backend without templates may refuse open sizes, so for one of those all are pinned."""
        if self._is_open and not all_have_templates(backends):
            self.pin()
        self._tape.freeze()
        self._replay = self._tape.replay if self._is_open else None

    def is_free(self, size: object) -> bool:
        return self._tape.is_free(size)

    def open_shape(self, shape: Shape) -> Shape:
        """None for each size that may differ in another call."""
        return tuple(None if self.is_free(size) else traced_value(size) for size in shape)

    def replay_with(self, model: Model) -> None:
        """Test other calls in C, if one of the model's backends can."""
        replays = (backend.compile_tape(self._tape) for backend in model._executor.resources.backends)
        if self._replay is not None:
            self._replay = next(filter(None, replays), self._replay)

    def serves(self, sizes: list[int]) -> bool:
        if sizes != self._latest:
            try:
                if self._replay is None or self._replay(sizes) is None:
                    return False
            except OverflowError:  # A size that is an argument may be any number.
                return False
            self._latest = sizes
        return True

    @property
    def _is_open(self) -> bool:
        return any(map(self.is_free, self._tape.inputs))


class TraceCache(Generic[T]):
    """The latest traces, by a key that holds all they depend on but sizes. Threads need no lock for it."""

    def __init__(self) -> None:
        self._by_key: dict[Hashable, tuple[tuple[TracedCall, T], ...]] = {}
        self._added: deque[Hashable] = deque()

    def find(self, key: Hashable, sizes: list[int]) -> T | None:
        for call, trace in self._by_key.get(key, ()):
            if call.serves(sizes):
                return trace
        return None

    def add(self, key: Hashable, call: TracedCall, trace: T) -> None:
        self._by_key[key] = ((call, trace), *self._by_key.get(key, ()))
        self._added.append(key)
        if len(self._added) > _MAX_TRACES:
            oldest = self._added.popleft()
            if rest := self._by_key.pop(oldest, ())[:-1]:
                self._by_key[oldest] = rest


def network_at(program: Program, shapes: Sequence[Shape], output_names: Sequence[str]) -> Network:
    """A program that was built on traced sizes, for inputs of these plain `shapes`."""
    builder, pairs = Builder(), zip(program.inputs, shapes, strict=True)
    inputs = [Value(TensorType(value.element, shape), value.name) for value, shape in pairs]
    outputs = builder.inline(program, inputs)
    infos = tuple(TensorInfo.of(name, it.type) for name, it in zip(output_names, outputs, strict=True))
    return Network(builder.program(inputs, outputs), infos)
