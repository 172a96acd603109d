"""Loops that count. TensorFlow has only `while`, so it carries a counter and compares that with a bound."""

from __future__ import annotations

import math

import numpy as np

from lanewise import _operators as ops
from lanewise._errors import ModelError
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._limits import Limits
from lanewise._operators.elementwise import cast
from lanewise._passes.loops.draft import LoopDraft, whole_number
from lanewise._passes.rules import Decline, Replacement, Rewriter, Rule, either_order, rule

# Starting and ending a loop costs as much as some hundred small kernels.
_MAX_UNROLLED_TURNS, _MAX_UNROLLED_NODES = 8, 256
_COUNTER_DTYPES = np.dtype(np.int32), np.dtype(np.int64)


def turn_offsets(loop: LoopDraft) -> dict[Value, int]:
    """The body's values that are the turn's number plus a constant, with that constant."""
    offsets = {loop.turn: 0}
    for node in loop.nodes:
        if node.output.element not in _COUNTER_DTYPES:
            continue
        if is_a(node, ops.Cast, ops.View) and node.inputs[0] in offsets:
            offsets[node.output] = offsets[node.inputs[0]]
        elif (increment := _increment(node)) and increment[0] in offsets:
            offsets[node.output] = offsets[increment[0]] + increment[1]
    return offsets


def _increment(node: Node[Op] | None) -> tuple[Value, int] | None:
    """The operands of `x + constant`."""
    if is_a(node, ops.Add) and node.op == ops.Add():
        for x, constant in either_order(node):
            if (step := whole_number(constant)) is not None:
                return x, step
    return None


@rule(ops.Loop)
def count_from_the_turn(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """A counter is `initial + step * turn`. It is then carried only if it is read after the loop."""
    loop = LoopDraft(node)
    for initial, current, next, _ in loop.carried:
        start, increment = whole_number(initial), _increment(loop.body.producers.get(next))
        if start is None or increment is None or increment[0] is not current:
            continue
        if current.element in _COUNTER_DTYPES and initial.type == next.type and loop.turn.type.shape == ():
            counter = cast(loop.prologue, loop.turn, current.dtype)
            if increment[1] != 1:
                counter = loop.prologue.add(ops.Mul(), counter, Value.of(increment[1], current.dtype))
            loop.replaced[current] = (
                loop.prologue.add(ops.Add(), counter, initial) if start or initial.rank else counter
            )
    return loop.outputs(loop.finish(graph)) if loop.replaced else None


@rule(ops.Loop)
def count_turns(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """A condition that only bounds the turn's number becomes the trip count."""
    loop = LoopDraft(node)
    starts = whole_number(loop.condition) == 1 if loop.condition else loop.trip_count is None
    turns = _allowed_turns(loop) if starts else None
    if turns is None or (turns == math.inf and loop.trip_count is None):
        return None
    if turns != math.inf:
        count = whole_number(loop.trip_count) if loop.trip_count else turns
        if count is None:
            return None
        loop.trip_count = Value.of(min(count, turns, np.iinfo(np.int64).max), np.int64)
    loop.condition, loop.again = None, loop.flag
    return loop.outputs(loop.finish(graph))


def _allowed_turns(loop: LoopDraft) -> float | None:
    """How many turns there are until the body's condition fails. None if that depends on data."""
    offsets, turns, waiting, seen = turn_offsets(loop), math.inf, [loop.again], {loop.flag}
    while waiting:
        condition = waiting.pop()
        if condition in seen or whole_number(condition) == 1:
            continue
        seen.add(condition)
        node = loop.body.producers.get(condition)
        if is_a(node, ops.And):
            waiting += node.inputs
        elif is_a(node, ops.Less) and node.inputs[0] in offsets:
            bound, offset = whole_number(node.inputs[1]), offsets[node.inputs[0]]
            if bound is None or not 0 <= offset <= np.iinfo(np.int32).max:
                return None
            turns = min(turns, max(bound - offset, 0) + 1)
        else:
            return None
    return turns


def unrolling_rule(limits: Limits) -> Rule:
    @rule(ops.Loop)
    def unroll_short_loop(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
        """A streaming model's recurrent layer often has one step."""
        loop = LoopDraft(node)
        turns = loop.certain_turns
        if not turns or turns > min(_MAX_UNROLLED_TURNS, limits.loop_iterations):
            return None
        can_repeat = not any(it.op.bodies() or it.op.is_random for it in loop.nodes)
        if turns > 1 and (turns * len(loop.nodes) > _MAX_UNROLLED_NODES or not can_repeat):
            return None
        if not all(it.slice.type.is_concrete for it in loop.scanned) and turns > 1:
            return Decline("its slices may differ in shape")
        try:
            return _unrolled(loop, turns, graph)
        except ModelError:
            return Decline("one of its turns fails")

    return unroll_short_loop


def _unrolled(loop: LoopDraft, turns: int, graph: Rewriter) -> list[Value]:
    carried, rows = [it.initial for it in loop.carried], []
    for turn in range(turns):
        counters = [
            Value.of(np.full((1,) * it.rank, n, it.dtype)) for it, n in [(loop.turn, turn), (loop.flag, 1)]
        ]
        _, *made = graph.inline(loop.body, [*counters, *carried, *loop.captured.values()])
        carried, slices = made[: len(carried)], made[len(carried) :]
        rows.append([graph.add(ops.Unsqueeze(), it, Value.of([0], np.int64)) for it in slices])
    return [*carried, *(graph.add(ops.Concat(axis=0), *column) for column in zip(*rows, strict=True))]
