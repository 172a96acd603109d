"""Digests of what a program computes. Names do not count, so equal work gets one digest in any process."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Mapping, Set
from weakref import WeakKeyDictionary

import numpy as np

from lanewise._ir.constant import Constant
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.types import Array
from lanewise._ir.value import Value

_CONTENTS: WeakKeyDictionary[Constant, str] = WeakKeyDictionary()  # So that each weight is read once.


def digest(it: object, *, with_sizes: bool = True) -> str:
    """The SHA-256 of programs, values and attributes. Without sizes, only those of constants count."""
    return hashlib.sha256(ascii(_Describer(with_sizes).describe(it)).encode()).hexdigest()


class _Describer:
    def __init__(self, with_sizes: bool) -> None:
        self._with_sizes = with_sizes
        self._numbers: dict[Value, int] = {}  # In the order in which they were met.

    def describe(self, it: object) -> object:
        """`it` as nested lists of strings and numbers."""
        match it:
            case Program():
                return self.describe([it.inputs, it.nodes, it.outputs])
            case Node():
                return self.describe([it.op, it.inputs, it.outputs])
            case Value():
                return self._describe_value(it)
            case tuple() | list():
                return [self.describe(item) for item in it]
            case Set():
                return sorted(ascii(self.describe(item)) for item in it)
            case Mapping():
                return self.describe(list(it.items()))
            case np.dtype():
                return it.name
            case np.generic():
                return it.item()
            case np.ndarray():
                return [it.dtype.name, it.shape, _array_digest(it)]
        if dataclasses.is_dataclass(it):  # An operator, or a `Quantized`.
            fields = {field.name: getattr(it, field.name) for field in dataclasses.fields(it)}
            return [it.full_name if isinstance(it, Op) else type(it).__name__, self.describe(fields)]
        return it

    def _describe_value(self, value: Value) -> object:
        """A constant is described wherever it is read. Any other value only once, and then by its number."""
        if value in self._numbers:
            return self._numbers[value]
        if not value.is_constant:
            self._numbers[value] = len(self._numbers)
        return [self.describe(value.element), self._sizes(value), _contents(value.constant)]

    def _sizes(self, value: Value) -> list[int | None] | None:
        """The names of open sizes are left out, as they differ from one compilation to the next."""
        if value.type.shape is None or not (self._with_sizes or value.is_constant):
            return None
        return [int(dim) if isinstance(dim, int) else None for dim in value.type.shape]


def _contents(constant: Constant | None) -> str | None:
    if constant is None:
        return None
    if constant not in _CONTENTS:
        _CONTENTS[constant] = _array_digest(constant.read())
    return _CONTENTS[constant]


def _array_digest(array: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).hexdigest()
