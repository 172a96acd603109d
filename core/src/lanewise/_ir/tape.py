"""The record of a plan's arithmetic on sizes. Replaying it gives the plan's numbers for other shapes."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from lanewise._errors import BackendError
from lanewise._ir.size import TracedSize
from lanewise._ir.types import Array

Registers: TypeAlias = Array
"""The int64 results of a replay: the tape's inputs, and then one for each instruction."""
Replay: TypeAlias = Callable[[Sequence[int]], Registers | None]
"""From a tape's inputs to its registers. It gives None if a guard fails or a result passes 64 bits."""

GUARDS = frozenset([operator.eq, operator.ne, operator.lt, operator.le])
_INT64 = range(-(2**63), 2**63)
_BAND_RATIO = 16  # Narrower bands give better hints, and need more templates.
_OPPOSITES: dict[Any, Any] = {operator.eq: operator.ne, operator.lt: operator.le, operator.le: operator.lt}
_COMMUTATIVE = frozenset([operator.add, operator.mul, min, max, operator.eq, operator.ne])
_RIGHT_IDENTITIES: dict[Any, int] = {operator.add: 0, operator.sub: 0, operator.mul: 1, operator.floordiv: 1}


class Instruction(NamedTuple):
    """`operation(*registers at operands)`.

    The operation is one of the module `operator`'s add, sub, mul, floordiv, mod and pos; `min` or `max`; an
    `int`, which is a constant; one of `GUARDS`, which must give True; or what a backend gave to `Tape.call`.
    """

    operation: Any
    operands: tuple[int, ...]


class Cause(NamedTuple):
    """Where a guard comes from."""

    subject: object
    module: str
    line: int


class Tape:
    """Registers count from 0: first the inputs, and then the result of each instruction."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self.inputs: list[Any] = [
            TracedSize(self, at, number, number, 0) for at, number in enumerate(numbers)
        ]
        self.instructions: list[Instruction] = []
        self.subject: object = None  # What is being planned, such as a node.
        self.causes: dict[int, Cause] = {}  # Of each guard, by its register.
        self._state: Literal["recording", "frozen", "closed"] = "recording"
        self._values = list(numbers)  # The value of every register.
        self._known: dict[Hashable, Any] = {}  # The result of each instruction, so that none comes twice.
        self._constants: dict[int, int] = {}  # The register of each constant.
        self._pinned: set[int] = set()
        self._bands: list[tuple[Sequence[Any], int]] = []  # The sizes, and the least product that fits.
        self._guarded_bands = 0

    def freeze(self) -> None:
        """End the recording for a plan that serves only the traced shapes. Its sizes become plain numbers."""
        self._state, self._known = "frozen", {}

    def close(self) -> None:
        """End the recording for a template. To read one of its sizes is then an error, as it may be stale."""
        self._state, self._known = "closed", {}

    def pin_inputs(self) -> None:
        """Make it serve only the numbers that it is traced on."""
        for size in self.inputs:
            int(size)

    def is_free(self, number: object) -> bool:
        """Whether a number may be different in a replay."""
        return type(number) is TracedSize and number.register not in self._pinned

    def register(self, number: Any) -> int:
        """Where a replay leaves a size or a plain number."""
        if type(number) is TracedSize:
            return number.register
        if number not in self._constants:
            self._constants[number] = self._append(int(number), (), number)
        return self._constants[number]

    def copy(self, numbers: Sequence[int]) -> int:
        """Lay `numbers` out in consecutive registers, and return the first."""
        sources, first = [self.register(number) for number in numbers], len(self._values)
        for source in sources:
            self._append(operator.pos, (source,), self._values[source])
        return first

    def apply(self, operation: Callable[[int, int], int], a: Any, b: Any) -> Any:
        """The result of some arithmetic: a size, or a plain number if it is the same for all shapes."""
        a, b = self._resolved(a), self._resolved(b)
        if type(b) is not TracedSize:
            if type(a) is not TracedSize:
                return operation(a, b)
            if b == _RIGHT_IDENTITIES.get(operation):
                return a
            if (b == 0 and operation is operator.mul) or b not in _INT64:
                return operation(int(a) if b else 0, b)
        elif type(a) is not TracedSize and a not in _INT64:
            return operation(a, int(b))
        i, j = self.register(a), self.register(b)
        if i == j and operation in (min, max, operator.sub):
            return 0 if operation is operator.sub else a
        operands = (j, i) if i > j and operation in _COMMUTATIVE else (i, j)
        known = self._known.get((operation, operands))
        return self._result(operation, operands, (a, b)) if known is None else known

    def call(self, function: Callable[..., int], numbers: Sequence[int]) -> Any:
        """`function(*numbers)`, which a replay calls again. Equal functions count as one.

        It must be pure and take any positive numbers, as it is also tried on typical ones: see `hint`.
        """
        numbers = [self._resolved(number) for number in numbers]
        if TracedSize not in map(type, numbers):
            return function(*numbers)
        operands = tuple(map(self.register, numbers))
        known = self._known.get((function, operands))
        return self._result(function, operands, numbers, least=1) if known is None else known

    def compare(self, test: Callable[[int, int], bool], a: Any, b: Any) -> bool:
        """The outcome of eq, lt or le, with a guard that a replay has the same."""
        a, b = self._resolved(a), self._resolved(b)
        holds = test(a.value if type(a) is TracedSize else a, b.value if type(b) is TracedSize else b)
        if type(a) is not TracedSize:
            if type(b) is not TracedSize or a not in _INT64:
                return holds
        elif type(b) is not TracedSize and b not in _INT64:
            return holds
        i, j = self.register(a), self.register(b)
        guard, operands = (test, (i, j)) if holds else (_OPPOSITES[test], (j, i))
        if i != j and (guard, operands) not in self._known:
            self._known[guard, operands] = True
            self._append(guard, operands, True)
            self.causes[len(self._values) - 1] = Cause(self.subject, *_caller())
            if guard is operator.eq:
                self._merge(a, b)
        return holds

    def band(self, sizes: Sequence[Any]) -> None:
        """Make some inputs one band, such as a picture's height and width, before any arithmetic on them.

        The band is the range between two powers of `_BAND_RATIO` in which their product lies.
        """
        product, least = math.prod(size.value for size in sizes), 1
        while product >= least * _BAND_RATIO:
            least *= _BAND_RATIO
        for size in sizes:
            size.typical = round((least * math.sqrt(_BAND_RATIO)) ** (1 / len(sizes)))
            size.bands = 1 << len(self._bands)
        self._bands.append((sizes, least))

    def hint(self, size: TracedSize) -> int:
        """The typical value of `size`, with guards that a replay's inputs lie in the same bands."""
        if self._state == "frozen":  # Steps that are linked later must choose as the template's would.
            return max(size.typical, 1) if self.is_free(size) else size.value
        if self._resolved(size) is not size:
            return size.value
        typical, unguarded = size.typical, size.bands & ~self._guarded_bands
        self._guarded_bands |= unguarded
        for at, (sizes, least) in enumerate(self._bands if unguarded else ()):
            if unguarded >> at & 1:
                if least > 1:  # The first band also has 0, which an amount of padding often is.
                    self.compare(operator.lt, math.prod(sizes), least)
                self.compare(operator.lt, math.prod(sizes), least * _BAND_RATIO)
        return max(typical, 1)

    def replay(self, numbers: Sequence[int]) -> Registers | None:
        """The `Replay` in Python, used where no backend has a quicker one."""
        results = self.results(numbers)
        return np.array(results, np.int64) if len(results) == len(self._values) else None

    def results(self, numbers: Sequence[int]) -> list[int]:
        """The registers, up to the first instruction that fails."""
        if len(numbers) != len(self.inputs):
            return []
        results = list(numbers)
        for operation, operands in self.instructions:
            try:
                result = operation(*[results[at] for at in operands]) if operands else operation
            except ZeroDivisionError:
                break
            if result is False or result not in _INT64:
                break
            results.append(result)
        return results

    def _resolved(self, number: Any) -> Any:
        if type(number) is not TracedSize or (
            self._state == "recording" and number.register not in self._pinned
        ):
            return number
        if self._state == "closed" and number.register not in self._pinned:
            raise BackendError(
                "a traced size was read after planning; a task must take it from the registers"
            )
        return number.value

    def _append(self, operation: Any, operands: tuple[int, ...], value: int) -> int:
        self.instructions.append(Instruction(operation, operands))
        self._values.append(value)
        return len(self._values) - 1

    def _result(
        self, operation: Any, operands: tuple[int, ...], numbers: Sequence[Any], least: int = _INT64.start
    ) -> Any:
        value, typicals, bands = operation(*[self._values[at] for at in operands]), [], 0
        if value not in _INT64:  # No register holds it, so what it comes from is pinned.
            return operation(*map(int, numbers))
        for number in numbers:
            typicals.append(max(number.typical, least) if type(number) is TracedSize else number)
            bands |= number.bands if type(number) is TracedSize else 0
        try:
            typical = operation(*typicals)
        except ZeroDivisionError:
            typical = 1
        size = TracedSize(self, self._append(operation, operands, value), value, typical, bands)
        self._known[operation, operands] = size
        return size

    def _merge(self, a: Any, b: Any) -> None:
        """Two numbers that a guard holds equal become one, so that what follows from them is shared."""
        if type(a) is TracedSize and type(b) is TracedSize:
            first, later = (a, b) if a.register < b.register else (b, a)
            later.register, later.typical, later.bands = first.register, first.typical, first.bands
        else:
            self._pinned.add((a if type(a) is TracedSize else b).register)


def _caller() -> tuple[str, int]:
    """The module and the line that made a comparison."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__") in (__name__, TracedSize.__module__):
        frame = frame.f_back
    return frame.f_globals.get("__name__", ""), frame.f_lineno
