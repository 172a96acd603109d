"""What a backend needs to run a loop's turns by itself: the templates of its body, stage by stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from lanewise._api.kernel import TaskTemplate
from lanewise._api.memory import Block
from lanewise._ir.tape import Replay
from lanewise._ir.types import Array, DType


class LoopBody(NamedTuple):
    """A body maps (*carried, *slices, *captured) to (*carried, *scanned).

    With `has_counter`, its inputs start with the turn's number, as an int64, and True. Its outputs then
    start with the condition.
    """

    stage: int  # Its first stage, as an index into `LoopPlan.stages`.
    has_counter: bool
    carried: int
    sliced: int
    scanned: int


class InnerLoop(NamedTuple):
    """A Loop that runs after a stage's task."""

    body: LoopBody
    inputs: Sequence[int | Array | None]  # Each is a position among the stage's values, a constant or absent.


class StageTemplate(NamedTuple):
    """One way to run a stage. The stage's *values* are its inputs, its outputs, then each loop's results.

    The task's slots are the inputs, the outputs, the arenas and the registers.
    """

    replay: Replay
    task: TaskTemplate | None  # None if there is nothing to compute.
    outputs: Sequence[tuple[int, DType]]  # The rank and the type of each.
    sizes_register: int  # From here on lie the outputs' shapes, and then the bytes of each arena.
    loops: Sequence[InnerLoop]
    rest: int | None  # The next stage. If there is none, the outputs are the body's.
    carried: Sequence[int]  # The positions of that stage's inputs among the values.


class LoopStage(NamedTuple):
    """A stage of a body. `keyed` has the positions of the inputs whose contents decide shapes.

    A replay takes one list of numbers. For each input, that has its sizes and then -1. After those, for each
    keyed input, it has 1 and then the input's elements.
    """

    inputs: int
    keyed: Sequence[int]
    templates: Sequence[StageTemplate]


class LoopPlan(NamedTuple):
    """A loop's body, with the stages of that body and of any loops inside it."""

    body: LoopBody
    stages: Sequence[LoopStage]
    result_dtypes: Sequence[DType]  # Of the carried values, and then of the scanned.
    max_inner_turns: int


class LoopState(NamedTuple):
    """Where a loop stands. All arrays are dense, and none may be written."""

    turn: int
    end: int  # The first turn that must not run.
    is_certain: bool  # It goes on to `end` whatever the body's condition says.
    values: Sequence[Array]  # The carried values, whole sequences to slice along axis 0, and the captured.
    arenas: Sequence[Block]  # The host's comes first.
    arena_sizes: Sequence[int]
    spare_bytes: int  # For all that the turns hold at once, with their use of the arenas.


class Turns(NamedTuple):
    """One or more whole turns."""

    done: int
    goes_on: bool  # The condition that the last turn gave.
    carried: Sequence[Array]
    scanned: Sequence[Array]  # Each has a slice for every turn.


LoopDriver: TypeAlias = Callable[[LoopState], Turns | None]
"""Runs as many turns as it can in a few milliseconds, from any thread, and gives None if it can run none.

It drops a turn that it cannot finish, whatever the cause. Core runs that turn, and plans or raises.
"""
