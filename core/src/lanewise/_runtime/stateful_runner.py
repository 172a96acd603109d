"""Runs a model on a session's state, which stays in the session's own memory from one run to the next."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise._api.kernel import BindableTask
from lanewise._api.memory import Block
from lanewise._api.stop import CURRENT_STOP
from lanewise._ir.types import Array, dense
from lanewise._planning.plan import Plan
from lanewise._planning.stages import Pair
from lanewise._runtime.arena_pool import Arenas
from lanewise._runtime.backup import Backup
from lanewise._runtime.binding import bind_outputs, delivered
from lanewise._runtime.executor import Executor
from lanewise._runtime.state import State
from lanewise._runtime.tasks import run_tasks

_SMALL_BYTES = 64 << 10  # Copying this much takes a microsecond or two.
# Bound once, as each lookup would show in the time of a small model.
_current_stop, _copy = CURRENT_STOP.get, np.ndarray.copy


class BoundRun(NamedTuple):
    """A plan with every address settled: calling its `tasks` makes `outputs` from `inputs`."""

    inputs: list[Array]
    keyed: list[tuple[Array, bytes]]  # The inputs whose contents the plan is for.
    tasks: list[Callable[[], None]]
    outputs: list[Array]
    arenas: Arenas
    plan: Plan
    blocks: list[Block]


class StatefulRunner:
    """Takes and gives only the inputs and outputs that are in no pair. It is for one thread at a time.

    When runs repeat, it binds two of them, which follow each other: from the state to its spares, and back.
    """

    def __init__(self, executor: Executor, pairs: tuple[Pair, ...]) -> None:
        program = executor.first_stage.program
        paired_inputs, paired_outputs = [it.input for it in pairs], [it.output for it in pairs]
        self._given = [at for at in range(len(program.inputs)) if at not in paired_inputs]
        self._returned = [at for at in range(len(program.outputs)) if at not in paired_outputs]
        order = self._given + paired_inputs
        self._input_order = sorted(range(len(order)), key=order.__getitem__)
        self._executor, self._pairs = executor, pairs
        # Small state is as quick to copy as to update in place, so the model's own plans serve.
        types = [program.inputs[at].type for at in paired_inputs]
        is_small = all(it.is_concrete for it in types) and sum(it.size_bytes for it in types) <= _SMALL_BYTES
        self._stage = executor.first_stage if is_small else executor.stage_with_state(pairs)
        self._state_decides_shapes = not set(self._stage.keyed).issubset(self._given)
        self._buffers: list[Array] | None = None
        self._last_plan: Plan | None = None
        self._backup = Backup()
        self._now: tuple[State, BoundRun | None] = (State.of([]), None)
        self._next: tuple[State, BoundRun | None] = self._now
        executor.arenas.note_keeper(self)

    @property
    def state(self) -> State:
        return self._now[0]

    def set_state(self, state: State) -> None:
        self._now = self._next = (state, None)

    def release_arenas(self) -> None:
        """Drop the bound runs, which keep them."""
        self.set_state(self.state)

    def bind(self, buffers: list[Array]) -> None:
        """Bind only runs on these dense inputs, and read them where they are."""
        self._buffers = buffers
        self.set_state(self.state)

    def repeat(self, given: Sequence[Array]) -> list[Array] | None:
        """The hot path of a small model: a run that is like the last two. None if this one is not."""
        run = self._now[1]
        if run is None:
            return None
        for at, buffer in enumerate(run.inputs):
            if given[at].shape != buffer.shape:
                return None
            buffer[...] = given[at]
        outputs = self.run_bound()
        return outputs and [*map(_copy, outputs)]

    def run_bound(self) -> list[Array] | None:
        """Run on what the bound inputs hold, and give the bound outputs. None if no bound run suits them."""
        run = self._now[1]
        if run is None:
            return None
        for array, contents in run.keyed:
            if array.tobytes() != contents:
                return None
        if _current_stop() is None:
            for task in run.tasks:
                task()
        elif self.state.overwritten_by(run.plan):
            return None  # It needs a backup.
        else:
            run_tasks(run.plan.tasks, run.blocks)  # Bound tasks do not spend time on looking for a stop.
        self._now, self._next = self._next, self._now
        return run.outputs

    def run(self, given: Sequence[Array], out: Sequence[Array | None] | None) -> list[Array]:
        executor, stage, state = self._executor, self._stage, self.state
        self.set_state(state)  # Bound runs would not follow if its memory moved.
        given = [*map(dense, given)]
        planned_on = state.tensors() if self._state_decides_shapes else state.stand_ins()
        plan = executor.planner.plan(stage, self._inputs(given, planned_on))
        rooms = plan.rooms or [()] * len(self._pairs)
        state.move(rooms)
        inputs, buffers = self._inputs(given, state.memories), out and self._outputs(out)
        if plan.rest is not None:
            results = executor.run(stage, inputs, buffers)
        else:
            targets: list[Array | None] = [None] * len(plan.outputs)
            if buffers:
                targets = bind_outputs(stage.program, plan, given, buffers)
            state.fill_targets(plan, self._pairs, rooms, targets)
            results = delivered(self._execute(plan, inputs, targets), buffers or ())
        returned, after = [results[at] for at in self._returned], state.after(plan, self._pairs, results)
        repeats, self._last_plan = plan is self._last_plan and after.shapes == state.shapes, plan
        if repeats and self._suits_binding(plan, given, returned):
            self._now, self._next = self._bound_runs(plan, given, returned, after, state)
        else:
            self.set_state(after)
        return returned

    def _execute(self, plan: Plan, inputs: list[Array], targets: list[Array | None]) -> list[Array]:
        if overwritten := self.state.overwritten_by(plan):
            return self._backup.run(overwritten, partial(self._executor.execute, plan, inputs, targets))
        return self._executor.execute(plan, inputs, targets)

    def _inputs(self, given: list[Array], state: list[Array]) -> list[Array]:
        return [*map((given + state).__getitem__, self._input_order)]

    def _outputs(self, returned: Sequence[Array | None]) -> list[Array | None]:
        by_position = dict(zip(self._returned, returned, strict=True))
        return [by_position.get(at) for at in range(len(self._stage.program.outputs))]

    def _suits_binding(self, plan: Plan, given: list[Array], returned: list[Array]) -> bool:
        """`repeat` copies what the caller gives and gets, which beats finding addresses if it is small."""
        if plan.rest or plan.loans or self._state_decides_shapes:
            return False
        if self._backup.was_made and self.state.overwritten_by(plan):
            return False
        if self._buffers is not None:
            return all(map(operator.is_, given, self._buffers))
        return sum(it.nbytes for it in (*given, *returned)) <= _SMALL_BYTES

    def _bound_runs(
        self, plan: Plan, given: list[Array], returned: list[Array], now: State, before: State
    ) -> list[tuple[State, BoundRun]]:
        """Two runs, each with the state that it reads: from `now` to the memory of `before`, and back."""
        inputs = self._buffers or [it.copy() for it in given]
        outputs = [it.copy() for it in returned]
        keyed = [(inputs[at], inputs[at].tobytes()) for at in map(self._given.index, self._stage.keyed)]
        arenas, runs = self._executor.arenas.take(plan.arena_sizes), []
        for source, target in ((now, before), (before, now)):
            made = self._outputs(outputs)
            for (_, at), memory in zip(self._pairs, target.memories, strict=True):
                made[at] = np.empty(*plan.outputs[at]) if 0 in plan.outputs[at][0] else memory
            blocks = [*self._inputs(inputs, source.memories), *made, *arenas.blocks, plan.registers]
            tasks = [
                it.bind(blocks) if isinstance(it, BindableTask) else partial(it, blocks) for it in plan.tasks
            ]
            state = source._replace(spares=[None] * len(self._pairs))
            runs.append((state, BoundRun(inputs, keyed, tasks, outputs, arenas, plan, blocks)))
        return runs
