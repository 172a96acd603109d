"""Runs a model on a session's state, which stays in the session's own memory from one run to the next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from lanewise._api.host import aligned_empty
from lanewise._api.kernel import BindableTask
from lanewise._ir.types import Array, dense
from lanewise._planning.plan import Plan
from lanewise._planning.stages import Pair
from lanewise._runtime.arena_pool import Arenas
from lanewise._runtime.binding import bind_outputs, delivered
from lanewise._runtime.executor import Executor

_SMALL_BYTES = 64 << 10  # Copying this much takes a microsecond or two.


class Turn(NamedTuple):
    """A plan with every address settled: calling its `tasks` makes `outputs` from `inputs`."""

    inputs: list[Array]
    keyed: list[tuple[Array, bytes]]  # The inputs whose contents the plan is for.
    tasks: list[Callable[[], None]]
    outputs: list[Array]
    arenas: Arenas


class State(NamedTuple):
    """What a session holds between runs. A run replaces it whole, once nothing more can fail."""

    arrays: list[Array]  # For each pair. Each is dense, or else the corner of a room.
    spares: list[Array | None]  # Where the next value may be made: the one before the present one.
    turn: Turn | None = None  # The next run, if it is like the last.


class StatefulRunner:
    """Takes and gives only the inputs and outputs that are in no pair. It is for one thread at a time."""

    def __init__(self, executor: Executor, pairs: tuple[Pair, ...]) -> None:
        program = executor.first_stage.program
        paired_inputs, paired_outputs = [it.input for it in pairs], [it.output for it in pairs]
        order = [at for at in range(len(program.inputs)) if at not in paired_inputs] + paired_inputs
        self._input_order = sorted(range(len(order)), key=order.__getitem__)
        self._given = order[: len(order) - len(pairs)]
        self._returned = [at for at in range(len(program.outputs)) if at not in paired_outputs]
        self._executor, self._pairs = executor, pairs
        # Small state is as quick to copy as to update in place, so the model's own plans serve.
        types = [program.inputs[at].type for at in paired_inputs]
        is_small = all(it.is_concrete for it in types) and sum(it.size_bytes for it in types) <= _SMALL_BYTES
        self._stage = executor.first_stage if is_small else executor.stage_with_state(pairs)
        self._bound: list[Array] | None = None
        self.set_state([])

    def set_state(self, arrays: list[Array]) -> None:
        """`arrays` are dense, and become the runner's own."""
        self.state = self._other_state = State(arrays, [None] * len(arrays))
        self._rooms: list[Array | None] = [None] * len(arrays)
        self._last_plan: Plan | None = None

    def bind(self, given: list[Array]) -> None:
        """Promise that all runs will be on these dense arrays, which turns then read where they are."""
        self._bound = given
        self.set_state([*map(dense, self.state.arrays)])

    def repeat(self, given: Sequence[Array]) -> list[Array] | None:
        """The hot path of a small model: a run that is like the last two. None if this one is not."""
        turn = self.state.turn
        if turn is None:
            return None
        for at, buffer in enumerate(turn.inputs):
            if given[at].shape != buffer.shape:
                return None
            buffer[...] = given[at]
        outputs = self.take_turn()
        return outputs and [output.copy() for output in outputs]

    def take_turn(self) -> list[Array] | None:
        """Run on what the turn's inputs hold, and give its own outputs. None if no turn suits them."""
        state = self.state
        turn = state.turn
        if turn is None:
            return None
        for array, contents in turn.keyed:
            if array.tobytes() != contents:
                return None
        for task in turn.tasks:
            task()
        self.state, self._other_state = self._other_state, state
        return turn.outputs

    def run(self, given: Sequence[Array], out: Sequence[Array | None] | None) -> list[Array]:
        executor, stage = self._executor, self._stage
        given = [*map(dense, given)]
        inputs = self._inputs(given, self.state.arrays)
        plan = executor.planner.plan(stage, inputs)
        buffers = out and self._outputs(out)
        if plan.rest is not None:
            results = executor.run(stage, [*map(dense, inputs)], buffers)
            self._keep(results, [None] * len(self._pairs))
            return [results[at] for at in self._returned]
        targets: list[Array | None] = [None] * len(plan.outputs)
        if buffers:
            targets = bind_outputs(stage.program, plan, given, buffers)
        spares = self._bind_state(plan, self.state, inputs, targets)
        results = executor.execute(plan, inputs, targets)
        if buffers:
            results = delivered(results, buffers)
        returned = [results[at] for at in self._returned]
        for room, (_, at) in zip(plan.rooms, self._pairs, strict=False):
            if room:
                results[at] = results[at][_corner(plan.outputs[at][0])]
        before = self.state.arrays
        self._keep(results, spares)
        if plan is self._last_plan and self._suits_turns(plan, before, [*given, *returned]):
            self._prepare_turns(plan, given, returned)
        self._last_plan = plan
        return returned

    def _inputs(self, given: list[Array], state: list[Array]) -> list[Array]:
        return [*map((given + state).__getitem__, self._input_order)]

    def _outputs(self, returned: Sequence[Array | None]) -> list[Array | None]:
        by_position = dict(zip(self._returned, returned, strict=True))
        return [by_position.get(at) for at in range(len(self._stage.program.outputs))]

    def _bind_state(
        self, plan: Plan, state: State, inputs: list[Array], targets: list[Array | None]
    ) -> list[Array | None]:
        """Put the state's memory among a run's inputs and outputs. Returns what is spare after the run."""
        spares: list[Array | None] = [None] * len(self._pairs)
        for index, (input, output) in enumerate(self._pairs):
            array, room = state.arrays[index], self._rooms[index]
            if plan.rooms and (room_shape := plan.rooms[index]):
                if room is None or room.shape != room_shape or room.base is not array.base:
                    room = self._move(state, index, room_shape)
                inputs[input] = targets[output] = room
                continue
            inputs[input] = array = dense(array)
            spare, (shape, _) = state.spares[index], plan.outputs[output]
            if shape == array.shape:
                spares[index] = array
                targets[output] = spare if spare is not None and spare.shape == shape else None
        return spares

    def _move(self, state: State, index: int, room_shape: tuple[int, ...]) -> Array:
        """Give a tensor a new room. Its value stays, and its old memory is free before the next one moves."""
        array = state.arrays[index]
        self.state = self._other_state = self.state._replace(turn=None)  # Turns hold the old address.
        self._rooms[index] = room = aligned_empty(room_shape, array.dtype)
        corner = room[_corner(array.shape)]
        corner[...] = array
        state.arrays[index] = corner
        return room

    def _keep(self, results: list[Array], spares: list[Array | None]) -> None:
        arrays = [results[at] for _, at in self._pairs]
        for index, array in enumerate(arrays):
            if not array.size:
                arrays[index], spares[index] = self.state.arrays[index], None
        self.state = self._other_state = State(arrays, spares)

    def _suits_turns(self, plan: Plan, before: list[Array], copied: Sequence[Array]) -> bool:
        """`repeat` copies what the caller gives and gets, which beats finding addresses if it is small."""
        reads_state = not set(self._stage.keyed).issubset(self._given)
        grew = [it.shape for it in before] != [it.shape for it in self.state.arrays]
        is_cheap = self._bound is not None or sum(it.nbytes for it in copied) <= _SMALL_BYTES
        return is_cheap and not (plan.loans or reads_state or grew)

    def _prepare_turns(self, plan: Plan, given: list[Array], returned: list[Array]) -> None:
        """Two runs that follow each other for ever: from the state to its spares, and back."""
        arrays, spares, _ = self.state
        inputs = self._bound or [it.copy() for it in given]
        outputs = [it.copy() for it in returned]
        keyed = [(inputs[at], inputs[at].tobytes()) for at in map(self._given.index, self._stage.keyed)]
        arenas = self._executor.arenas.take(plan.arena_sizes)

        def with_turn(state: State) -> State:
            blocks, targets = self._inputs(inputs, state.arrays), self._outputs(outputs)
            self._bind_state(plan, state, blocks, targets)
            for target, wanted in zip(targets, plan.outputs, strict=True):
                blocks.append(np.empty(*wanted) if target is None else target)
            bound = [*blocks, *arenas.blocks, plan.registers]
            tasks = [
                it.bind(bound) if isinstance(it, BindableTask) else partial(it, bound) for it in plan.tasks
            ]
            return state._replace(turn=Turn(inputs, keyed, tasks, outputs, arenas))

        pairs = list(zip(arrays, spares, strict=True))
        swapped = State(
            [array if spare is None else spare for array, spare in pairs],
            [None if spare is None else array for array, spare in pairs],
        )
        self.state, self._other_state = with_turn(self.state), with_turn(swapped)


@lru_cache(16)
def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))
