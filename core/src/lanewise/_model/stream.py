"""Runs a model again and again, on accessors: functions that fill an input's array, or read an output's."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lanewise._api.host import aligned_empty
from lanewise._errors import InputError
from lanewise._ir.types import Array, TensorInfo, TensorType, format_shape
from lanewise._model.inputs import check_names

Accessor: TypeAlias = Callable[[Array], object]

_PAGE_BYTES = 4096  # Any device that shares host memory can import a buffer aligned to this.


def stream(
    run: Callable[[list[Any], Sequence[Array | None]], list[Array]],
    inputs: Sequence[TensorInfo],
    outputs: Sequence[TensorInfo],
    defaults: Mapping[str, Array],
    fillers: Mapping[str, Accessor],
    readers: Mapping[str, Accessor],
) -> int:
    _check_accessors("input", inputs, fillers, optional=defaults)
    _check_accessors("output", outputs, readers, optional={})
    arrays = [_input_buffer(it) if it.name in fillers else defaults[it.name] for it in inputs]
    filled = [(fillers[it.name], x) for it, x in zip(inputs, arrays, strict=True) if it.name in fillers]
    reused: list[Array | None] = [None] * len(outputs)
    runs = 0
    while _all_carry_on(filled):
        results = run(list(arrays), reused)
        runs += 1
        if not _all_carry_on([(readers[it.name], array) for it, array in zip(outputs, results, strict=True)]):
            break
        reused = [y if y.shape == it.shape else None for it, y in zip(outputs, results, strict=True)]
    return runs


def _all_carry_on(calls: Sequence[tuple[Accessor, Array]]) -> bool:
    """Every accessor is called, even after one has said to stop."""
    answers = [accessor(array) for accessor, array in calls]
    return not any(answer is False or answer is np.False_ for answer in answers)


def _check_accessors(
    kind: str, tensors: Sequence[TensorInfo], accessors: Mapping[str, Accessor], optional: Mapping[str, Array]
) -> None:
    if not isinstance(accessors, Mapping):
        raise InputError(f"the {kind} accessors must be a dict by name, not {type(accessors).__name__}")
    check_names(kind, tensors, accessors)
    for name, *_ in tensors:
        if not callable(accessors.get(name)) and (name in accessors or name not in optional):
            raise InputError(f"{kind} {name!r} needs an accessor: a function that takes its array")


def _input_buffer(info: TensorInfo) -> Array:
    type = TensorType(info.dtype, info.shape)
    if not type.is_concrete:
        raise InputError(
            f"to stream, input {info.name!r} needs a fixed shape, not {format_shape(info.shape)}: "
            "compile with shapes="
        )
    array = aligned_empty(type.sizes, info.dtype, _PAGE_BYTES)
    array.fill(0)
    return array
