"""Runs Loop and Scan, whose bodies are planned like any other program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from lanewise._errors import InputError
from lanewise._ir.graph import Node
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._limits import Limits
from lanewise._operators.control import Loop, Scan

RunBody: TypeAlias = Callable[[Sequence[Array]], list[Array]]


def run_loop(node: Node[Loop], arrays: Sequence[Any], run_body: RunBody, limits: Limits) -> list[Array]:
    op = node.op
    trip_count, condition = [*arrays, None, None][:2]
    values = list(arrays[2:])
    count = None if trip_count is None else int(_one(trip_count, "trip count", node))
    going = condition is None or bool(_one(condition, "condition", node))
    if going and count is not None and condition is None:
        limits.check("loop_iterations", count, str(node))
    carried, captured = values[: op.carried], values[op.carried :]
    scanned: list[list[Array]] = []
    iteration, counter, flag = 0, *op.body.inputs[:2]
    while going and (count is None or iteration < count):
        if iteration >= limits.loop_iterations:
            limits.check("loop_iterations", iteration + 1, str(node))
        again, *results = run_body([_filled(counter, iteration), _filled(flag, True), *carried, *captured])
        going = (condition is None and count is not None) or bool(_one(again, "condition", node))
        carried = results[: op.carried]
        if results[op.carried :]:
            scanned.append(results[op.carried :])
        iteration += 1
    outputs = op.body.outputs[1 + op.carried :]
    return [*carried, *(_stacked([it[at] for it in scanned], v, 0, node) for at, v in enumerate(outputs))]


def run_scan(node: Node[Scan], arrays: Sequence[Any], run_body: RunBody, limits: Limits) -> list[Array]:
    op = node.op
    carried, end = list(arrays[: op.carried]), op.carried + op.num_scan_inputs
    sequences = []
    for at, array in enumerate(arrays[op.carried : end]):
        axis = _entry(op.scan_input_axes, at)
        if not -array.ndim <= axis < array.ndim:
            raise InputError(f"{node} cannot scan axis {axis} of shape {array.shape}")
        sequences.append(np.moveaxis(array, axis, 0)[:: -1 if _entry(op.scan_input_directions, at) else 1])
    lengths = [len(sequence) for sequence in sequences]
    if len(set(lengths)) > 1:
        raise InputError(f"{node} scans inputs of different lengths: {lengths}")
    limits.check("loop_iterations", lengths[0], str(node))
    scanned = []
    for index in range(lengths[0]):
        results = run_body([*carried, *(sequence[index, ...] for sequence in sequences), *arrays[end:]])
        carried = results[: op.carried]
        scanned.append(results[op.carried :])
    for at, value in enumerate(op.body.outputs[op.carried :]):
        slices = [it[at] for it in scanned][:: -1 if _entry(op.scan_output_directions, at) else 1]
        carried.append(_stacked(slices, value, _entry(op.scan_output_axes, at), node))
    return carried


def _entry(listed: Sequence[int], index: int) -> int:
    return listed[index] if listed else 0


def _one(array: Array, what: str, node: Node[Any]) -> Any:
    if array.size != 1:
        raise InputError(f"the {what} of {node} must be one element, not of shape {array.shape}")
    return array.item()


def _filled(declared: Value, number: int) -> Array:
    """Some exporters declare a body's counter and condition as vectors of one element."""
    return np.full((1,) * len(declared.type.shape or ()), number, declared.dtype)


def _stacked(slices: Sequence[Array], declared: Value, axis: int, node: Node[Any]) -> Array:
    if not slices:
        sizes = [dim if isinstance(dim, int) else 0 for dim in declared.type.shape or ()]
        return np.moveaxis(np.empty((0, *sizes), declared.dtype), 0, axis if sizes else 0)
    try:
        return np.stack(slices, axis)
    except ValueError as error:
        raise InputError(f"{node} cannot stack its values of {declared.name!r}: {error}") from error
