"""Traced sizes: numbers that record on a tape how they were worked out, so that it can be done again.

Planning runs once on such sizes. Arithmetic adds an instruction to the tape. A comparison adds a *guard*, an
instruction that checks that it comes out the same way. Any other use, as in `range` or a NumPy array, *pins*
the size with a guard that it has this very value. So code that knows nothing of tracing stays right.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from numbers import Integral, Number
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from lanewise._ir.tape import Tape

_Method = Callable[..., Any]


def _arithmetic(operation: Callable[[int, int], int], *, swapped: bool = False) -> _Method:
    def method(self: TracedSize, other: Any) -> Any:
        if type(other) is not int and type(other) is not TracedSize:
            if not isinstance(other, Integral):
                return operation(other, int(self)) if swapped else operation(int(self), other)
            other = int(other)
        return self.tape.apply(operation, other, self) if swapped else self.tape.apply(operation, self, other)

    return method


def _comparison(test: Callable[[Any, Any], bool], *, swapped: bool = False) -> _Method:
    def method(self: TracedSize, other: Any) -> Any:
        if type(other) is not int and type(other) is not TracedSize:
            if not isinstance(other, Number | np.ndarray):
                return NotImplemented
            if not isinstance(other, Integral):
                return test(other, int(self)) if swapped else test(int(self), other)
            other = int(other)
        return self.tape.compare(test, other, self) if swapped else self.tape.compare(test, self, other)

    return method


def _pinning(operation: _Method) -> _Method:
    return lambda self, *arguments: operation(int(self), *arguments)


class TracedSize:
    """An `int` to `isinstance` and to mypy, but no subclass of it: C code would read one without a guard."""

    __slots__ = ("bands", "register", "tape", "typical", "value")
    __array_priority__ = 1  # NumPy's numbers then leave their arithmetic with it to the methods below.

    def __init__(self, tape: Tape, register: int, value: int, typical: int, bands: int) -> None:
        self.tape = tape
        self.register = register  # Where a replay of the tape leaves it.
        self.value = value  # At the shapes that are being traced. Reading this adds no guard.
        self.typical = typical  # See `hint`.
        self.bands = bands  # A bit for each of the tape's bands that it depends on.

    @property  # type: ignore[misc]
    def __class__(self) -> type[int]:  # type: ignore[override]
        return int

    def __index__(self) -> int:
        self.tape.compare(operator.eq, self, self.value)
        return self.value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(int(self), dtype)

    def __bool__(self) -> bool:
        return not self.tape.compare(operator.eq, self, 0)

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else equal ^ True

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return self.tape.apply(max, self, -self)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __repr__(self) -> str:
        return repr(int(self))  # Text may become a key or source code, so it pins too.

    def __getattr__(self, name: str) -> Any:
        """The methods of `int`, such as `bit_length`."""
        getattr(0, name)  # Fails for any other name, without a pin.
        return getattr(int(self), name)

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, swapped=True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(operator.floordiv, swapped=True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, swapped=True)
    __eq__ = _comparison(operator.eq)
    __lt__, __gt__ = _comparison(operator.lt), _comparison(operator.lt, swapped=True)
    __le__, __ge__ = _comparison(operator.le), _comparison(operator.le, swapped=True)
    __int__ = __index__
    __float__, __hash__, __format__ = _pinning(float), _pinning(hash), _pinning(format)
    __truediv__, __rtruediv__ = _pinning(operator.truediv), _pinning(lambda size, other: other / size)
    __pow__, __rpow__ = _pinning(operator.pow), _pinning(lambda size, other: other**size)
    __and__ = __rand__ = _pinning(operator.and_)
    __or__ = __ror__ = _pinning(operator.or_)
    __lshift__, __rlshift__ = _pinning(operator.lshift), _pinning(lambda size, other: other << size)
    __rshift__, __rrshift__ = _pinning(operator.rshift), _pinning(lambda size, other: other >> size)


def tape_of(numbers: Iterable[object]) -> Tape | None:
    """The tape of the first of `numbers` that is traced."""
    for number in numbers:
        if type(number) is TracedSize:
            return number.tape
    return None


def min_size(*sizes: int) -> int:
    """`min`, without a guard on which is least."""
    return _extreme(min, sizes)


def max_size(*sizes: int) -> int:
    """`max`, without a guard on which is greatest."""
    return _extreme(max, sizes)


def hint(size: int) -> int:
    """A plain number of about this size, for a choice such as a tiling that is right whichever way it goes.

    For a traced size, this is its value for typical inputs of the band that the real ones fall in. So one
    template serves the whole band, and the choice does not depend on the shapes that were traced.
    """
    traced: Any = size
    return traced.tape.hint(traced) if type(traced) is TracedSize else size


def as_int(number: Any) -> int:
    """`int(number)`, which leaves a traced size as it is."""
    return number if type(number) is TracedSize else int(number)  # type: ignore[return-value]


def traced_value(number: Any) -> int:
    """A number's value at the shapes that are being traced. No result may depend on it: it has no guard."""
    return number.value if type(number) is TracedSize else int(number)


def _extreme(operation: Callable[..., int], sizes: Sequence[int]) -> int:
    tape = tape_of(sizes)
    if tape is None:
        return operation(sizes)
    return reduce(lambda a, b: tape.apply(operation, a, b), map(as_int, sizes))
