"""How sequences and optionals become a network's inputs and outputs, which are all tensors."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from lanewise import InputError, UnsupportedError
from lanewise.plugin import Array, Value
from lanewise_onnx._proto import ValueInfo
from lanewise_onnx._scope import Item, Scope, Stack

_STACK, _ABSENT = "[:]", "[absent]"


def item_name(name: str, index: int) -> str:
    return f"{name}[{index}]"


def add_input(scope: Scope, info: ValueInfo) -> list[Value | None]:
    """The tensors that stand for an input. None is one that is not supported."""
    lengths, content = scope.importing.lengths, info.inside_optional or info
    item = content.inside_sequence
    if info.name in lengths and lengths[info.name] is None:
        if content is info:
            raise InputError(f"input {info.name!r} is not optional")
        scope.bind(info.name, None)
        return []
    if item is None:
        return [scope.add_input(content)]
    length = lengths.get(info.name)
    if length is None:
        raise UnsupportedError(
            f"input {info.name!r} is a sequence: give its length with `lanewise.load(..., lengths=)`, "
            "or use `lanewise_onnx.InferenceSession`"
        )
    if not isinstance(length, int) or length < 0:
        raise InputError(f"the length of {info.name!r} must be a whole number, not {length!r}")
    scope.importing.count_nodes(length)
    values = [scope.add_input(item._replace(name=item_name(info.name, at))) for at in range(length)]
    scope.bind(info.name, tuple(filter(None, values)))
    return values


def flatten_output(name: str, item: Item) -> dict[str, Value]:
    if isinstance(item, Value):
        return {name: item}
    if isinstance(item, Stack):
        return {name + _STACK: item.value}
    if item:
        return {item_name(name, at): value for at, value in enumerate(item)}
    return {name + (_ABSENT if item is None else _STACK): Value.of(np.empty(0, np.float32))}


def restore_output(name: str, arrays: Mapping[str, Array]) -> Array | list[Array] | None:
    """The inverse of `flatten_output`, on a run's results."""
    if name in arrays or name + _ABSENT in arrays:
        return arrays.get(name)
    if (stack := arrays.get(name + _STACK)) is not None:
        return [stack[at, ...] for at in range(len(stack))]
    names = (item_name(name, at) for at in itertools.count())
    return [arrays[it] for it in itertools.takewhile(arrays.__contains__, names)]
