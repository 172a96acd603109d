"""What a plan depends on: the inputs' shapes, the contents of those that decide shapes, and any strides."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from lanewise._ir.tape import Tape
from lanewise._ir.types import Array, Shape, TensorType
from lanewise._ir.value import MAX_DIMS, Value
from lanewise._planning.stages import Arguments, Stage

Strides: TypeAlias = Mapping[int, tuple[int, ...]]
"""In elements, for each input that has gaps, by its position."""

_END = -1  # Follows each shape, so that the numbers tell the ranks.


def call_numbers(stage: Stage, arrays: Sequence[Array], strides: Strides) -> list[int]:
    """The inputs of a template's tape."""
    numbers: list[int] = []
    for array in arrays:
        numbers += array.shape
        numbers.append(_END)
    for at in stage.keyed:
        numbers += _contents(arrays[at])
    for at, steps in strides.items():
        numbers.append(at)
        numbers += steps
    return numbers


def exact_arguments(stage: Stage, arrays: Sequence[Array], strides: Strides) -> Arguments:
    declared = stage.program.inputs
    inputs = [
        Value(TensorType(it.element, array.shape), it.name)
        for it, array in zip(declared, arrays, strict=True)
    ]
    contents = {
        at: Value.of(arrays[at].copy(), declared[at].element, declared[at].name) for at in stage.keyed
    }
    return Arguments(inputs, contents, strides, None)


def traced_arguments(stage: Stage, arrays: Sequence[Array], strides: Strides) -> Arguments:
    """Takes the tape's inputs in the order of `call_numbers`. With none left open, they are exact."""
    tape = Tape(call_numbers(stage, arrays, strides))
    numbers, exact = iter(tape.inputs), exact_arguments(stage, arrays, strides)
    inputs = []
    for at, (value, declared) in enumerate(zip(exact.inputs, stage.shapes, strict=True)):
        tape.subject = f"input {value.name!r}"
        shape = _traced_shape(
            _take(numbers, value.rank), value.sizes if at in stage.keyed else declared, tape
        )
        _pin(_take(numbers, 1))
        inputs.append(Value(TensorType(value.element, shape), value.name))
    contents = {}
    for at, value in exact.contents.items():
        tape.subject = f"the contents of {value.name!r}"
        are_whole, *items = _take(numbers, len(_contents(arrays[at])))
        if int(are_whole):
            contents[at] = _traced_contents(value, items, tape)
    traced_strides = {}
    for at, steps in strides.items():
        position, *outer, last = _take(numbers, 1 + len(steps))
        _pin([position])
        traced_strides[at] = (*outer, int(last))
    is_template = stage.is_driven or any(map(tape.is_free, tape.inputs))
    return Arguments(inputs, contents, traced_strides, tape) if is_template else exact


def _traced_shape(sizes: Sequence[int], declared: Shape | None, tape: Tape) -> tuple[int, ...]:
    """Sizes of 0 and 1 are pinned: they broadcast, and leave out work, so they need plans of their own."""
    fixed = [isinstance(dim, int) for dim in declared or [None] * len(sizes)]
    shape = tuple(
        int(size) if is_fixed or size <= 1 else size for size, is_fixed in zip(sizes, fixed, strict=True)
    )
    if free := list(filter(tape.is_free, shape)):
        tape.band(free)
    return shape


def _contents(array: Array) -> list[int]:
    """1 and then the elements, if they are whole numbers; otherwise only 0, as a tape holds no fractions."""
    if array.dtype.kind in "ib":
        return [1, *array.astype(np.int64).ravel().tolist()]
    if array.dtype in (np.float32, np.float64) and np.all(np.abs(array) < 2**24):
        whole = array.astype(np.int64)
        if whole.astype(array.dtype).tobytes() == array.tobytes():
            return [1, *whole.ravel().tolist()]
    return [0]


def _traced_contents(constant: Value, items: Sequence[int], tape: Tape) -> Value:
    if len(items) > MAX_DIMS or constant.quantization:
        _pin(items)
        return constant
    for item in items:
        tape.band([item])
    return Value.of_sizes(items, constant.type, constant.name)


def _take(numbers: Iterator[int], count: int) -> list[int]:
    return list(itertools.islice(numbers, count))


def _pin(numbers: Sequence[int]) -> None:
    for number in numbers:
        int(number)
