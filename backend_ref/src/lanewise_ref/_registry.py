"""The function of each operator: `function(op, *arrays)`, with None for an absent input.

A function returns one array, or yields several; outputs that a node leaves out are never asked for. It
never writes to its inputs, and may return views of them. Its results are then converted to the types that
the operator states, so it may compute in a wider one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from lanewise.plugin import Array, KernelTable, Op, Value

Function = Callable[..., Array | Iterator[Array]]
FunctionT = TypeVar("FunctionT", bound=Function)

FUNCTIONS: KernelTable[Function] = KernelTable()
_NOT_WIDENED: set[type[Op]] = set()


def implements(*op_types: type[Op], widens: bool = True) -> Callable[[FunctionT], FunctionT]:
    """Register a function. Unless `widens` is off, it gets its operands as `widened` gives them."""
    if not widens:
        _NOT_WIDENED.update(op_types)
    return FUNCTIONS.implements(*op_types)


def evaluate(op: Op, inputs: Sequence[Any], count: int = 1) -> list[Array]:
    """The first `count` outputs of the function of `op`."""
    if type(op) not in _NOT_WIDENED:
        inputs = [None if array is None else widened(array) for array in inputs]
    results = FUNCTIONS.kernels_for(type(op))[0](op, *inputs)
    return list(map(np.asarray, islice(results, count) if isinstance(results, Iterator) else [results]))


def widened(array: Array) -> Array:
    """Floats narrower than float32 as float32, and integers narrower than a byte as int8."""
    dtype = array.dtype
    if dtype.kind == "V":  # One of ml_dtypes'.
        return array.astype(np.float32 if "float" in dtype.name else np.int8)
    return array.astype(np.float32) if dtype.kind == "f" and dtype.itemsize < 4 else array


def values(*arrays: Array | None) -> list[Any]:
    """Arrays as the constant values that an operator's own rules and helpers take."""
    return [None if array is None else Value.of(array) for array in arrays]


def result_sizes(op: Op, *arrays: Array | None) -> tuple[int, ...]:
    """The shape of the first output."""
    return op.infer_shapes(*values(*arrays))[0]  # type: ignore[return-value]
