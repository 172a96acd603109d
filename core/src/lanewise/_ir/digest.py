"""Digests of what a program computes. Names do not count, so equal work gets one digest in any process."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Mapping, Set
from weakref import WeakKeyDictionary

import numpy as np

from lanewise._ir.constant import Constant
from lanewise._ir.graph import Program
from lanewise._ir.op import Op
from lanewise._ir.types import Array
from lanewise._ir.value import Value

_CONTENTS: WeakKeyDictionary[Constant, str] = WeakKeyDictionary()  # So that each weight is read once.


def digest(it: object, *, with_sizes: bool = True) -> str:
    """The SHA-256 of programs, values and attributes. Without sizes, only those of constants count."""
    return hashlib.sha256(ascii(_described(it, with_sizes)).encode()).hexdigest()


def _described(it: object, with_sizes: bool) -> object:
    """`it` as nested lists of strings and numbers."""
    match it:
        case Program():
            return _described_program(it, with_sizes)
        case Value():
            return [_described(it.element, with_sizes), _sizes(it, with_sizes), _contents(it.constant)]
        case tuple() | list():
            return [_described(item, with_sizes) for item in it]
        case Set():
            return sorted(ascii(_described(item, with_sizes)) for item in it)
        case Mapping():
            return _described(list(it.items()), with_sizes)
        case np.dtype():
            return it.name
        case np.generic():
            return it.item()
        case np.ndarray():
            return [it.dtype.name, it.shape, _array_digest(it)]
    if dataclasses.is_dataclass(it):  # An operator, or a `Quantized`.
        fields = {field.name: getattr(it, field.name) for field in dataclasses.fields(it)}
        return [it.full_name if isinstance(it, Op) else type(it).__name__, _described(fields, with_sizes)]
    return it


def _described_program(program: Program, with_sizes: bool) -> object:
    """Values are numbered as they are made. A constant is described wherever it is read."""
    made = [*program.inputs, *(value for node in program.nodes for value in node.outputs)]
    numbers = {value: number for number, value in enumerate(made)}
    nodes = [(node.op, [numbers.get(it, it) for it in node.inputs], node.outputs) for node in program.nodes]
    outputs = [numbers.get(value, value) for value in program.outputs]
    return _described([program.inputs, nodes, outputs], with_sizes)


def _sizes(value: Value, with_sizes: bool) -> list[int | None] | None:
    """The names of open sizes are left out, as they differ from one compilation to the next."""
    if value.type.shape is None or not (with_sizes or value.is_constant):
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
