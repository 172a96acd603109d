"""What a trace depends on in a call's arguments, and which of them keeps changing."""

from __future__ import annotations

import dataclasses
import reprlib
from collections import Counter
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from lanewise._frontend.apply import as_tensor
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import TensorType


def is_tensor(x: object) -> bool:
    is_array = hasattr(x, "__array__") and not isinstance(x, type)  # The class `np.float32` has it too.
    return is_array or (type(x) is list and all(map(_is_numbers, x)))


def describe(x: Any, tensors: list[Any]) -> Any:
    """What a trace depends on in `x`, apart from sizes. Its tensors are appended to `tensors`."""
    if type(x) is np.ndarray:
        tensors.append(x)
        return x.ndim, x.dtype
    if isinstance(x, Symbol):
        tensors.append(x)
        return None
    if type(x) is not tuple and is_tensor(x):
        return describe(as_tensor(x), tensors)
    if isinstance(x, tuple | list):
        return type(x), *[describe(item, tensors) for item in x]
    if isinstance(x, dict):
        return dict, *[(_exactly(key), describe(item, tensors)) for key, item in x.items()]
    return _exactly(x)


class Changes:
    """Counts how often each argument differed from the trace before."""

    def __init__(self) -> None:
        self.traces = 0
        self._last: dict[str, tuple[Any, str]] = {}
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def record(self, arguments: Mapping[str, Any]) -> None:
        self.traces += 1
        for name, x in arguments.items():
            tensors: list[Any] = []
            key, text = (describe(x, tensors), [it.shape for it in tensors]), _Brief().repr(x)
            last_key, last_text = self._last.get(name, (key, text))
            if key != last_key:
                self._counts[name] += 1
                self._examples[name] = f"from {last_text} to {text}"
            self._last[name] = key, text

    def cause(self) -> str:
        if not self._counts:
            return "the arguments keep changing in number, or in the order of their keywords"
        ((name, _),) = self._counts.most_common(1)
        return f"argument {name!r} keeps changing, last {self._examples[name]}"


class _Brief(reprlib.Repr):
    """Shows a tensor as its type."""

    def __init__(self) -> None:
        super().__init__()
        self.maxother = 80

    def repr1(self, x: Any, level: int) -> str:
        if not is_tensor(x):
            return super().repr1(x, level)
        tensor = as_tensor(x)
        return str(TensorType(tensor.dtype, tensor.shape))


def _is_numbers(x: object) -> bool:
    return isinstance(x, int | float) or (type(x) is list and all(map(_is_numbers, x)))


def _exactly(x: Any) -> Any:
    """A key that tells apart what `==` does not: 1, 1.0 and True, or 0.0 and -0.0. NaN equals itself."""
    if x is None or isinstance(x, int | str):
        return type(x), x
    if isinstance(x, Number):
        return type(x), repr(x)
    if isinstance(x, tuple | frozenset):
        return type(x), *map(_exactly, x)
    if dataclasses.is_dataclass(x) and type(x).__hash__ not in (None, object.__hash__):
        compared = (getattr(x, field.name) for field in dataclasses.fields(x) if field.compare)
        return type(x), x, *(_exactly(item) for item in compared if type(item).__hash__ is not None)
    return type(x), x
