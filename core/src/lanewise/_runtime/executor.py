"""Finds the plan for a call's shapes and runs it, stage by stage. This is the hot path."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from lanewise._api.host import aligned_empty
from lanewise._api.memory import Allocator
from lanewise._api.stop import CURRENT_STOP
from lanewise._backends import Backend
from lanewise._ir.graph import Program
from lanewise._ir.types import Array, dense
from lanewise._lowering.lowered import Lowered
from lanewise._passes.fold import Folder
from lanewise._planning.plan import Late, Observer, Plan
from lanewise._planning.resources import Resources
from lanewise._planning.stages import Pair, Stage
from lanewise._planning.weights import SharedForms, WeightStore
from lanewise._runtime.arena_pool import ArenaPool
from lanewise._runtime.binding import bind_outputs, delivered, gapped_strides, span
from lanewise._runtime.bodies import Bodies
from lanewise._runtime.budget import Budget, max_result_bytes
from lanewise._runtime.loops import run_iterations
from lanewise._runtime.output_pool import FEW_OUTPUTS, OutputPool
from lanewise._runtime.planner import DENSE, Planner
from lanewise._runtime.tasks import check_stop, run_tasks, run_with_loans_or_observer

_current_stop = CURRENT_STOP.get  # Bound once, as the lookup would show in the time of a small model.


class Executor:
    def __init__(
        self,
        lowered: Lowered,
        backends: Sequence[Backend],
        reference: Backend | None,
        folder: Folder,
        shared: SharedForms | None = None,
        allocator: Allocator | None = None,
    ) -> None:
        self.arenas = ArenaPool([*backends, *filter(None, [reference])], allocator)
        self._outputs = OutputPool()
        weights, managers = WeightStore(lowered.program, shared), self.arenas.managers
        run = partial(Executor.run, weakref.proxy(self))  # A cycle would delay freeing the model.
        self.resources = Resources(lowered, backends, reference, folder, weights, managers, run)
        self.planner = Planner(self.resources)
        self.first_stage = Stage(lowered.program, lowered)
        self._bodies = Bodies(self.planner, self.arenas)
        self._stages_with_state: dict[tuple[Pair, ...], Stage] = {}
        self._whole_budget = Budget(folder.limits)

    def run(
        self,
        stage: Stage,
        arrays: list[Array],
        out: Sequence[Array | None] | None = None,
        observe: Observer | None = None,
        strided: bool = False,
        outer: Budget | None = None,
    ) -> list[Array]:
        """The program's outputs. Unless `strided`, every array is dense and aligned.

        For the body of a loop, `outer` has what the run around it holds.
        """
        given, budget = arrays, outer or self._whole_budget
        while True:
            if strided:
                plan, blocks = self._bind_strided(stage, arrays, observe)
            else:
                plan, blocks = self.planner.plan(stage, arrays, DENSE, observe is not None), arrays
            if plan.size_bytes > budget.spare_bytes:
                budget.take(plan.size_bytes, "its next stage")
            if plan.rest is None:
                if out is None:
                    return self.execute(plan, blocks, None, observe)
                targets = bind_outputs(stage.program, plan, arrays, out)
                return delivered(self.execute(plan, blocks, targets, observe), out)
            is_idle = not (plan.tasks or plan.outputs or observe)  # As before a Loop on the model's inputs.
            arrays = arrays + ([] if is_idle else self.execute(plan, blocks, None, observe))
            if plan.late:
                budget = budget.take(plan.size_bytes, "its next stage")
            for late in plan.late:
                results = self._run_late(late, arrays, observe, budget)
                budget = budget.take(sum([result.nbytes for result in results]), late.placed.node)
                arrays += results
                del results  # Only what is carried may outlive the stage.
            stage, arrays, strided = plan.rest, [dense(arrays[at]) for at in plan.carried], False
            budget = (outer or self._whole_budget).take(_made_bytes(arrays, given), "what it carries on")

    def plan_ahead(self, shapes: Sequence[tuple[int, ...]]) -> None:
        """Pack weights and raise errors now, rather than at the first run."""
        pairs = zip(self.first_stage.program.inputs, shapes, strict=True)
        self.planner.plan(
            self.first_stage, [np.broadcast_to(np.zeros((), it.dtype), shape) for it, shape in pairs]
        )

    def release_memory(self) -> None:
        self.arenas.release_arenas()
        self._outputs = OutputPool()

    def stage_with_state(self, pairs: tuple[Pair, ...]) -> Stage:
        """The first stage as sessions with these pairs plan it. They share its templates."""
        lowered = self.resources.lowered
        return self._stages_with_state.setdefault(pairs, Stage(lowered.program, lowered, pairs=pairs))

    def _bind_strided(
        self, stage: Stage, arrays: Sequence[Array], observe: Observer | None
    ) -> tuple[Plan, list[Array]]:
        """Crops are read in place where all their readers allow it. Other strided inputs are copied."""
        found = (None if at in stage.dense_inputs else gapped_strides(it) for at, it in enumerate(arrays))
        strides = {index: given for index, given in enumerate(found) if given}
        plan = self.planner.plan(stage, arrays, strides, observe is not None)
        stage.dense_inputs.update(plan.dense_inputs)
        in_place = strides.keys() - plan.dense_inputs
        return plan, [span(it, strides[at]) if at in in_place else dense(it) for at, it in enumerate(arrays)]

    def execute(
        self,
        plan: Plan,
        inputs: list[Array],
        targets: Sequence[Array | None] | None,
        observe: Observer | None = None,
    ) -> list[Array]:
        """Run one plan. The outputs that have no target are made here."""
        if targets is not None or plan.loans:
            outputs = _completed(plan, targets)
        elif len(plan.outputs) > FEW_OUTPUTS:
            outputs = self._outputs.take(plan.outputs)
        else:
            outputs = [np.empty(shape, dtype) for shape, dtype in plan.outputs]
        arenas = self.arenas.take(plan.arena_sizes)
        try:
            blocks = [*inputs, *outputs, *arenas.blocks, plan.registers]
            if plan.loans or observe:
                run_with_loans_or_observer(plan, blocks, observe)
            elif _current_stop() is not None:
                run_tasks(plan.tasks, blocks)
            else:
                for task in plan.tasks:
                    task(blocks)
        finally:
            self.arenas.idle.append(arenas)
        return outputs

    def _run_late(
        self, late: Late, arrays: Sequence[Array], observe: Observer | None, budget: Budget
    ) -> list[Array]:
        node = late.placed.node
        inputs = [
            value and (value.array() if at is None else dense(arrays[at]))
            for value, at in zip(node.inputs, late.positions, strict=True)
        ]
        budget.take(max_result_bytes(node, inputs), node)
        check_stop()
        results: list[Array] = []
        if late.island is not None:
            pairs = zip(node.inputs, inputs, late.positions, strict=True)
            given = {value: array for value, array, at in pairs if at is not None}
            results += self.run(late.island, list(given.values()), None, observe)
        elif late.work is None:
            drive = None if observe else self._bodies.drive
            results += run_iterations(node, inputs, partial(self._run_body, observe), drive, budget)
        elif observe is None:
            results += late.work.kernel.compute(inputs)
        else:
            compute = late.work.kernel.compute
            observe(late, (), lambda: results.extend(compute(inputs)))
        return [np.asarray(result, value.dtype) for result, value in zip(results, node.outputs, strict=False)]

    def _run_body(
        self, observe: Observer | None, body: Program, arrays: Sequence[Array], budget: Budget
    ) -> list[Array]:
        return self.run(
            self._bodies.stage(body), [dense(array) for array in arrays], None, observe, False, budget
        )


def _made_bytes(arrays: Sequence[Array], given: Sequence[Array]) -> int:
    """The size of those `arrays` that the run made itself."""
    foreign, total = set(map(id, given)), 0
    for array in arrays:
        if id(array) not in foreign:
            total += array.nbytes
    return total


def _completed(plan: Plan, targets: Sequence[Array | None] | None) -> list[Array]:
    def allocate(shape: tuple[int, ...], dtype: Any) -> Array:
        alignment_bytes = plan.output_alignment_bytes
        return aligned_empty(shape, dtype, alignment_bytes) if plan.loans else np.empty(shape, dtype)

    pairs = zip(targets or [None] * len(plan.outputs), plan.outputs, strict=True)
    return [allocate(*wanted) if target is None else target for target, wanted in pairs]
