"""Runs Loop and Scan, whose bodies are planned like any other program.

A backend runs the turns for which it has templates. The others run here, as does any that fails.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from lanewise._api.loops import Turns
from lanewise._errors import InputError
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import Array, dense
from lanewise._ir.value import Value
from lanewise._operators.control import Loop, Scan
from lanewise._runtime.budget import Budget

RunBody: TypeAlias = Callable[[Program, Sequence[Array], Budget], list[Array]]
Drive: TypeAlias = Callable[[Loop | Scan, range, bool, Sequence[Array], int], Turns | None]
"""See `Bodies.drive`."""


def run_iterations(
    node: Node[Op], arrays: Sequence[Any], run_body: RunBody, drive: Drive | None, budget: Budget
) -> list[Array]:
    if is_a(node, Loop):
        return _run_loop(node, arrays, run_body, drive, budget)
    assert is_a(node, Scan)
    return _run_scan(node, arrays, run_body, drive, budget)


def _run_loop(
    node: Node[Loop], arrays: Sequence[Any], run_body: RunBody, drive: Drive | None, budget: Budget
) -> list[Array]:
    op, limits = node.op, budget.limits
    trip_count, condition = [*arrays, None, None][:2]
    values = arrays[2:]
    count = math.inf if trip_count is None else int(_one(trip_count, "trip count", node))
    going = condition is None or bool(_one(condition, "condition", node))
    certain = int(count) if condition is None and trip_count is not None else None
    if certain is not None and certain > limits.loop_iterations:
        limits.check("loop_iterations", certain, str(node))
    progress = _Progress(
        node, values[: op.carried], op.body.outputs[1 + op.carried :], certain, drive, budget
    )
    captured, (counter, flag) = values[op.carried :], op.body.inputs[:2]
    while going and progress.turn < count:
        going = progress.drive(int(min(count, limits.loop_iterations)), captured)
        if not going or progress.turn == count:
            break
        if progress.turn >= limits.loop_iterations:
            limits.check("loop_iterations", progress.turn + 1, str(node))
        state = _filled(counter, progress.turn), _filled(flag, True), *progress.carried
        again, *made = run_body(op.body, [*state, *captured], progress.budget)
        going = certain is not None or bool(_one(again, "condition", node))
        progress.add_turn(made)
    return [*progress.carried, *(stack.array() for stack in progress.stacks)]


def _run_scan(
    node: Node[Scan], arrays: Sequence[Any], run_body: RunBody, drive: Drive | None, budget: Budget
) -> list[Array]:
    op = node.op
    sequences, captured = _sequences(node, arrays), arrays[op.carried + op.num_scan_inputs :]
    count = len(sequences[0])
    budget.limits.check("loop_iterations", count, str(node))
    progress = _Progress(node, arrays[: op.carried], op.body.outputs[op.carried :], count, drive, budget)
    while progress.turn < count:
        progress.drive(count, [*sequences, *captured])
        if progress.turn < count:
            slices = (sequence[progress.turn, ...] for sequence in sequences)
            progress.add_turn(run_body(op.body, [*progress.carried, *slices, *captured], progress.budget))
    outputs, budget = list(progress.carried), progress.budget
    for at, stack in enumerate(progress.stacks):
        stacked = stack.array(_entry(op.scan_output_axes, at), bool(_entry(op.scan_output_directions, at)))
        if not stacked.flags.c_contiguous:
            budget = budget.take(stacked.nbytes, node)
        outputs.append(dense(stacked))
    return outputs


def _sequences(node: Node[Scan], arrays: Sequence[Any]) -> list[Array]:
    """The scanned inputs, each with its slices along axis 0 and in the order of the turns."""
    op, sequences = node.op, []
    for at, array in enumerate(arrays[op.carried : op.carried + op.num_scan_inputs]):
        axis = _entry(op.scan_input_axes, at)
        if not -array.ndim <= axis < array.ndim:
            raise InputError(f"{node} cannot scan axis {axis} of shape {array.shape}")
        sequences.append(np.moveaxis(array, axis, 0)[:: -1 if _entry(op.scan_input_directions, at) else 1])
    lengths = [len(sequence) for sequence in sequences]
    if len(set(lengths)) > 1:
        raise InputError(f"{node} scans inputs of different lengths: {lengths}")
    return sequences


class _Progress:
    """What the turns so far have left, and the budget with that taken."""

    def __init__(
        self,
        node: Node[Loop] | Node[Scan],
        carried: Sequence[Array],
        scanned: Sequence[Value],
        certain_turns: int | None,
        drive: Drive | None,
        budget: Budget,
    ) -> None:
        self.turn, self.carried, self.budget = 0, carried, budget
        self.stacks = [_Stack(node, value) for value in scanned]
        self._node, self._certain_turns, self._outer = node, certain_turns, budget
        self._drive = drive
        self._next_try, self._pause = 0, 1

    def drive(self, end: int, others: Sequence[Array]) -> bool:
        """Let a backend run some of the turns before `end`. Returns whether the loop's condition holds."""
        if self._drive is None or not self._next_try <= self.turn < end:
            return True
        values = [*self.carried, *others]
        copied_bytes = sum([array.nbytes for array in values if not array.flags.c_contiguous])
        spare_bytes = self.budget.spare_bytes - copied_bytes
        is_certain, turns = self._certain_turns is not None, None
        if spare_bytes >= 0:
            turns = self._drive(
                self._node.op, range(self.turn, end), is_certain, list(map(dense, values)), spare_bytes
            )
        if turns is None:  # Each try may waste most of a turn, so they become rarer.
            self._next_try, self._pause = self.turn + self._pause, 2 * self._pause
            return True
        self._pause = 1
        self._add(turns.done, turns.carried, turns.scanned)
        return turns.goes_on

    def add_turn(self, made: Sequence[Array]) -> None:
        count = len(self.carried)
        self._add(1, made[:count], [array[np.newaxis] for array in made[count:]])

    def _add(self, turns: int, carried: Sequence[Array], scanned: Sequence[Array]) -> None:
        self.turn, self.carried = self.turn + turns, carried
        # Where the number of turns is certain, the first one shows whether all will fit.
        stacked_bytes = (self._certain_turns or self.turn) * sum([it.nbytes for it in scanned]) // turns
        self.budget = self._outer.take(stacked_bytes + sum([it.nbytes for it in carried]), self._node)
        for stack, slices in zip(self.stacks, scanned, strict=True):
            stack.extend(slices)


class _Stack:
    """A scanned value's slices, end to end. A list of arrays would weigh far more than small ones hold."""

    def __init__(self, node: Node[Op], declared: Value) -> None:
        self._node, self._declared = node, declared
        self._bytes, self._count = bytearray(), 0
        self._sizes = tuple(dim if isinstance(dim, int) else 0 for dim in declared.type.shape or ())

    def extend(self, slices: Array) -> None:
        sizes = slices.shape[1:]
        if self._count and sizes != self._sizes:
            raise self._misfit(f"their shapes differ, {self._sizes} and {sizes}")
        self._bytes += slices.reshape(-1).view(np.uint8).data
        self._sizes, self._count = sizes, self._count + len(slices)

    def array(self, axis: int = 0, backwards: bool = False) -> Array:
        stacked: Array = np.ndarray((self._count, *self._sizes), self._declared.dtype, self._bytes)
        if not (axis or backwards) or not (self._count or self._sizes):  # With no turn, no rank is known.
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
