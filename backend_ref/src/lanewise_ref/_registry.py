"""The function of each operator: `function(op, *arrays)`, with None for an absent input.

A function returns one array, or yields several; outputs that a node leaves out are never asked for. It
never writes to its inputs, and may return views of them. Its results are then converted to the types that
the operator states, so it may compute in a wider one.
"""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from lanewise.plugin import Array, KernelTable, Node, Op, Value, anchor_of

Function = Callable[..., Array | Iterator[Array]]
FunctionT = TypeVar("FunctionT", bound=Function)

FUNCTIONS: KernelTable[Function] = KernelTable()
_NOT_WIDENED: set[type[Op]] = set()


def implements(*op_types: type[Op], widens: bool = True) -> Callable[[FunctionT], FunctionT]:
    """Register a function. Unless `widens` is off, it gets its operands as `widened` gives them."""
    if not widens:
        _NOT_WIDENED.update(op_types)
    return FUNCTIONS.implements(*op_types)


@cache
def _import_family(operator_module: str) -> None:
    """Each family here has the name of core's. Importing it late spares the models that do not use it."""
    family = f"lanewise_ref._families.{operator_module.rpartition('.')[2]}"
    if importlib.util.find_spec(family):
        importlib.import_module(family)


def functions_for(op_type: type[Op]) -> list[Function]:
    _import_family(op_type.__module__)
    return FUNCTIONS.kernels_for(op_type)


def refusal(node: Node[Op]) -> str | None:
    _import_family(anchor_of(node).op.__module__)
    return FUNCTIONS.refusal(node)


def evaluate(op: Op, inputs: Sequence[Any], count: int = 1) -> list[Array]:
    """The first `count` outputs of the function of `op`."""
    function = functions_for(type(op))[0]
    if type(op) not in _NOT_WIDENED:
        inputs = [None if array is None else widened(array) for array in inputs]
    results = function(op, *inputs)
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
