"""Finds the plan for a call's shapes and runs it, stage by stage. This is the hot path."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from lanewise._api.host import aligned_empty
from lanewise._backends import Backend
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.types import Array, dense
from lanewise._lowering.lowered import Lowered
from lanewise._passes.fold import Folder
from lanewise._planning.plan import KernelStep, Late, Observer, Plan
from lanewise._planning.stages import Stage
from lanewise._planning.transfers import Loan
from lanewise._planning.weights import SharedForms, WeightStore
from lanewise._planning.workload import Resources, make_plan
from lanewise._runtime.arena_pool import ArenaPool
from lanewise._runtime.binding import bind_outputs, check_shapes, gapped_strides, span
from lanewise._runtime.budget import Budget, max_result_bytes
from lanewise._runtime.cache import PlanCache
from lanewise._runtime.loops import run_iterations

_DENSE: Mapping[int, tuple[int, ...]] = {}


class _Planning:
    """One lock for all models, since they may share constants. Running takes none."""

    lock = threading.RLock()


# A thread that held the lock does not exist in a forked child.
os.register_at_fork(after_in_child=lambda: setattr(_Planning, "lock", threading.RLock()))


class Executor:
    def __init__(
        self,
        lowered: Lowered,
        backends: Sequence[Backend],
        reference: Backend | None,
        folder: Folder,
        shared: SharedForms | None = None,
    ) -> None:
        self.arenas = ArenaPool(backends)
        weights = WeightStore(lowered.program, shared)
        self.resources = Resources(lowered, reference, folder, weights, self.arenas.registry.memory_managers)
        self.first_stage = Stage(lowered.program, lowered)
        self.kernel_names: dict[Node[Op], str] = {}  # For each lowered node, in the latest plan.
        self.arena_bytes: int | None = None  # The most that any plan has needed.
        self._bodies: dict[Program, Stage] = {}
        self._plans = PlanCache()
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
        given, budget = arrays, outer
        while True:
            plan = self.plan(stage, arrays)
            blocks = arrays
            if strided:
                plan, blocks = self._bind_strided(stage, plan, arrays)
            if budget is not None:  # A plan that starts from nothing was checked when it was made.
                budget.take(plan.size_bytes, "its next stage")
            if plan.rest is None:
                if out is None:
                    return self._execute(plan, blocks, None, observe)
                targets = bind_outputs(stage.program, plan, arrays, out)
                return _delivered(self._execute(plan, blocks, targets, observe), out)
            arrays = arrays + self._execute(plan, blocks, None, observe)
            budget = (budget or self._whole_budget).take(plan.size_bytes, "its next stage")
            for late in plan.late:
                results = self._run_late(late, arrays, observe, budget)
                budget = budget.take(sum(result.nbytes for result in results), late.placed.node)
                arrays += results
                del results  # Only what is carried may outlive the stage.
            stage, arrays, strided = plan.rest, [dense(arrays[at]) for at in plan.carried], False
            budget = (outer or self._whole_budget).take(_made_bytes(arrays, given), "what it carries on")

    def plan(
        self, stage: Stage, arrays: Sequence[Array], strides: Mapping[int, tuple[int, ...]] = _DENSE
    ) -> Plan:
        key: tuple[Hashable, ...] = (stage, *[array.shape for array in arrays])
        if stage.keyed or strides:
            key = (*key, *[arrays[at].tobytes() for at in stage.keyed], *strides.items())
        plan = self._plans.get(key)
        if plan is None:
            with _Planning.lock:
                return self._plans.get(key) or self._make_plan(key, stage, arrays, strides)
        plan.was_used = True
        return plan

    def plan_ahead(self, shapes: Sequence[tuple[int, ...]]) -> None:
        """Pack weights and raise errors now, rather than at the first run."""
        pairs = zip(self.first_stage.program.inputs, shapes, strict=True)
        self.plan(self.first_stage, [np.broadcast_to(np.zeros((), it.dtype), shape) for it, shape in pairs])

    def _make_plan(
        self, key: Hashable, stage: Stage, arrays: Sequence[Array], strides: Mapping[int, tuple[int, ...]]
    ) -> Plan:
        check_shapes(stage.program, arrays)
        plan = make_plan(stage, arrays, strides, self.resources)
        works = [step.work for step in (*plan.steps, *plan.late) if isinstance(step, KernelStep | Late)]
        self.kernel_names.update((work.origin, work.kernel.name) for work in reversed(works) if work)
        self.arena_bytes = max(self.arena_bytes or 0, sum(plan.arena_sizes))
        self._plans.add(key, plan)
        return plan

    def _bind_strided(self, stage: Stage, plan: Plan, arrays: Sequence[Array]) -> tuple[Plan, list[Array]]:
        """Crops are read in place where all their readers allow it. Other strided inputs are copied."""
        found = (gapped_strides(array, gaps) for array, gaps in zip(arrays, plan.input_gaps, strict=True))
        strides = {index: given for index, given in enumerate(found) if given}
        blocks = [span(it, strides[at]) if at in strides else dense(it) for at, it in enumerate(arrays)]
        return self.plan(stage, arrays, strides) if strides else plan, blocks

    def _execute(
        self,
        plan: Plan,
        inputs: list[Array],
        targets: Sequence[Array | None] | None,
        observe: Observer | None,
    ) -> list[Array]:
        if targets is None and not plan.loans:
            outputs = [np.empty(shape, dtype) for shape, dtype in plan.outputs]
        else:
            outputs = _completed(plan, targets)
        arenas = self.arenas.take(plan.arena_sizes)
        try:
            blocks = [*inputs, *outputs, *arenas.blocks]
            if plan.loans or observe:
                _execute_with_loans_or_observer(plan, blocks, observe)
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
        results: list[Array] = []
        if late.work is None:
            results += run_iterations(node, inputs, partial(self._run_body, observe), budget)
        elif observe is None:
            results += late.work.kernel.compute(inputs)
        else:
            compute = late.work.kernel.compute
            observe(late, (), lambda: results.extend(compute(inputs)))
        return [np.asarray(result, value.dtype) for result, value in zip(results, node.outputs, strict=False)]

    def _run_body(
        self, observe: Observer | None, body: Program, arrays: Sequence[Array], budget: Budget
    ) -> list[Array]:
        if body not in self._bodies:
            self._bodies[body] = Stage(body, self.resources.lowered)
        return self.run(self._bodies[body], [dense(array) for array in arrays], None, observe, False, budget)


def _made_bytes(arrays: Sequence[Array], given: Sequence[Array]) -> int:
    """The size of those `arrays` that the run made itself."""
    foreign = set(map(id, given))
    return sum(array.nbytes for array in arrays if id(array) not in foreign)


def _completed(plan: Plan, targets: Sequence[Array | None] | None) -> list[Array]:
    def allocate(shape: tuple[int, ...], dtype: Any) -> Array:
        alignment_bytes = plan.output_alignment_bytes
        return aligned_empty(shape, dtype, alignment_bytes) if plan.loans else np.empty(shape, dtype)

    pairs = zip(targets or [None] * len(plan.outputs), plan.outputs, strict=True)
    return [allocate(*wanted) if target is None else target for target, wanted in pairs]


def _delivered(results: list[Array], out: Sequence[Array | None]) -> list[Array]:
    for index, buffer in enumerate(out):
        if buffer is not None and buffer is not results[index]:
            buffer[...] = results[index]
            results[index] = buffer
    return results


def _execute_with_loans_or_observer(plan: Plan, blocks: list[Any], observe: Observer | None) -> None:
    declined: list[Loan] = []
    if plan.loans:
        blocks += [*[None] * plan.loans, declined]
    try:
        if observe is None:
            for task in plan.tasks:
                task(blocks)
        else:
            for step in plan.steps:
                task = step.work.backend.link([step.call]) if isinstance(step, KernelStep) else step
                observe(step, blocks, partial(task, blocks))
        for loan in declined:
            loan.copy_back(blocks)
    finally:
        for loan in declined:
            loan.release(blocks)
