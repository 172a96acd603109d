"""Runs Loop and Scan, whose bodies are planned like any other program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from lanewise._errors import InputError
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import Array, dense
from lanewise._ir.value import Value
from lanewise._operators.control import Loop, Scan
from lanewise._runtime.budget import Budget

RunBody: TypeAlias = Callable[[Program, Sequence[Array], Budget], list[Array]]


def run_iterations(node: Node[Op], arrays: Sequence[Any], run_body: RunBody, budget: Budget) -> list[Array]:
    if is_a(node, Loop):
        return _run_loop(node, arrays, run_body, budget)
    assert is_a(node, Scan)
    return _run_scan(node, arrays, run_body, budget)


def _run_loop(node: Node[Loop], arrays: Sequence[Any], run_body: RunBody, budget: Budget) -> list[Array]:
    op, limits = node.op, budget.limits
    trip_count, condition = [*arrays, None, None][:2]
    values = list(arrays[2:])
    count = None if trip_count is None else int(_one(trip_count, "trip count", node))
    going = condition is None or bool(_one(condition, "condition", node))
    certain = count if condition is None else None
    if certain is not None:
        limits.check("loop_iterations", certain, str(node))
    results = _Results(node, values[: op.carried], op.body.outputs[1 + op.carried :], certain, budget)
    iteration, counter, flag = 0, *op.body.inputs[:2]
    while going and (count is None or iteration < count):
        if iteration >= limits.loop_iterations:
            limits.check("loop_iterations", iteration + 1, str(node))
        state = _filled(counter, iteration), _filled(flag, True), *results.carried
        again, *made = run_body(op.body, [*state, *values[op.carried :]], results.budget)
        going = certain is not None or bool(_one(again, "condition", node))
        results.add(made)
        iteration += 1
    return [*results.carried, *(stack.array() for stack in results.stacks)]


def _run_scan(node: Node[Scan], arrays: Sequence[Any], run_body: RunBody, budget: Budget) -> list[Array]:
    op = node.op
    end = op.carried + op.num_scan_inputs
    sequences = []
    for at, array in enumerate(arrays[op.carried : end]):
        axis = _entry(op.scan_input_axes, at)
        if not -array.ndim <= axis < array.ndim:
            raise InputError(f"{node} cannot scan axis {axis} of shape {array.shape}")
        sequences.append(np.moveaxis(array, axis, 0)[:: -1 if _entry(op.scan_input_directions, at) else 1])
    lengths = [len(sequence) for sequence in sequences]
    if len(set(lengths)) > 1:
        raise InputError(f"{node} scans inputs of different lengths: {lengths}")
    budget.limits.check("loop_iterations", lengths[0], str(node))
    results = _Results(node, arrays[: op.carried], op.body.outputs[op.carried :], lengths[0], budget)
    for index in range(lengths[0]):
        slices = (sequence[index, ...] for sequence in sequences)
        results.add(run_body(op.body, [*results.carried, *slices, *arrays[end:]], results.budget))
    outputs, budget = list(results.carried), results.budget
    for at, stack in enumerate(results.stacks):
        stacked = stack.array(_entry(op.scan_output_axes, at), bool(_entry(op.scan_output_directions, at)))
        if not stacked.flags.c_contiguous:
            budget = budget.take(stacked.nbytes, node)
        outputs.append(dense(stacked))
    return outputs


class _Results:
    """What the iterations so far have left, and the budget with that taken."""

    def __init__(
        self,
        node: Node[Op],
        carried: Sequence[Array],
        scanned: Sequence[Value],
        certain_iterations: int | None,
        budget: Budget,
    ) -> None:
        self.carried, self.budget = carried, budget
        self.stacks = [_Stack(node, value) for value in scanned]
        self._node, self._certain_iterations, self._outer = node, certain_iterations, budget
        self._iterations = 0

    def add(self, made: Sequence[Array]) -> None:
        self.carried, slices = made[: len(self.carried)], made[len(self.carried) :]
        self._iterations += 1
        # Where the number of iterations is certain, the first one shows whether all will fit.
        stacked_bytes = (self._certain_iterations or self._iterations) * sum(it.nbytes for it in slices)
        self.budget = self._outer.take(stacked_bytes + sum(it.nbytes for it in self.carried), self._node)
        for stack, array in zip(self.stacks, slices, strict=True):
            stack.append(array)


class _Stack:
    """A scanned value's slices, end to end. A list of arrays would weigh far more than small ones hold."""

    def __init__(self, node: Node[Op], declared: Value) -> None:
        self._node, self._declared = node, declared
        self._bytes, self._count = bytearray(), 0
        self._sizes = tuple(dim if isinstance(dim, int) else 0 for dim in declared.type.shape or ())

    def append(self, array: Array) -> None:
        if self._count and array.shape != self._sizes:
            raise self._misfit(f"their shapes differ, {self._sizes} and {array.shape}")
        self._bytes += array.reshape(-1).view(np.uint8).data
        self._sizes, self._count = array.shape, self._count + 1

    def array(self, axis: int = 0, backwards: bool = False) -> Array:
        stacked: Array = np.ndarray((self._count, *self._sizes), self._declared.dtype, self._bytes)
        if not self._count and not self._sizes:  # With no iteration, even the rank may be unknown.
            return stacked
        if not -stacked.ndim <= axis < stacked.ndim:
            raise self._misfit(f"shape {self._sizes} has no place for axis {axis}")
        return np.moveaxis(stacked[:: -1 if backwards else 1], 0, axis)

    def _misfit(self, cause: str) -> InputError:
        return InputError(f"{self._node} cannot stack its values of {self._declared.name!r}: {cause}")


def _entry(listed: Sequence[int], index: int) -> int:
    return listed[index] if listed else 0


def _one(array: Array, what: str, node: Node[Op]) -> Any:
    if array.size != 1:
        raise InputError(f"the {what} of {node} must be one element, not of shape {array.shape}")
    return array.item()


def _filled(declared: Value, number: int) -> Array:
    """Some exporters declare a body's counter and condition as vectors of one element."""
    return np.full((1,) * len(declared.type.shape or ()), number, declared.dtype)
