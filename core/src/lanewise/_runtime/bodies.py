"""The stages of a model's loop bodies, and the backend's drivers that run them without Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lanewise._api.loops import (
    InnerLoop,
    LoopBody,
    LoopDriver,
    LoopPlan,
    LoopStage,
    LoopState,
    StageTemplate,
    Turns,
)
from lanewise._backends import Backend
from lanewise._ir.graph import Program, is_a
from lanewise._ir.types import Array, TensorType, dense
from lanewise._operators.control import Loop, Scan
from lanewise._planning.plan import Late
from lanewise._planning.stages import Stage
from lanewise._planning.template import Template
from lanewise._runtime.arena_pool import ArenaPool
from lanewise._runtime.planner import Planner

_COUNTER_TYPES = [TensorType(np.dtype(np.int64), ()), TensorType(np.dtype(np.bool_), ())]


class _Linked(NamedTuple):
    age: int  # The planner's `templates_made` at the time.
    driver: LoopDriver | None = None
    templates: Sequence[Template] = ()  # Held, so that their kernels are not released under the driver.


_NOT_LINKED = _Linked(0)


class Bodies:
    def __init__(self, planner: Planner, arenas: ArenaPool) -> None:
        self._planner, self._arenas = planner, arenas
        self._backend = next((it for it in planner.resources.backends if it.drives_loops), None)
        self._no_bytes = (0,) * len(planner.resources.managers)
        self._stages: dict[Program, Stage] = {}
        self._drivers: dict[Program, _Linked] = {}

    def stage(self, body: Program) -> Stage:
        if body not in self._stages:
            stage = Stage(body, self._planner.resources.lowered, is_driven=self._backend is not None)
            self._stages.setdefault(body, stage)
        return self._stages[body]

    def drive(
        self, op: Loop | Scan, turns: range, is_certain: bool, values: Sequence[Array], spare_bytes: int
    ) -> Turns | None:
        """The first of `turns`, as far as the templates so far serve them."""
        linked = self._drivers.get(op.body, _NOT_LINKED)
        if linked.age != (now := self._planner.templates_made):
            linked = self._drivers[op.body] = self._linked(op, now)
        if linked.driver is None:
            return None
        arenas = self._arenas.take(self._no_bytes)  # Core's own turns have grown them.
        try:
            return linked.driver(
                LoopState(
                    turns.start, turns.stop, is_certain, values, arenas.blocks, arenas.sizes, spare_bytes
                )
            )
        finally:
            self._arenas.idle.append(arenas)

    def _linked(self, op: Loop | Scan, age: int) -> _Linked:
        if self._backend is None:
            return _Linked(age)
        listing = _Listing(self._backend, self.stage)
        body = listing.body(op)
        if body is None or not listing.stages[body.stage].templates:
            return _Linked(age)
        dtypes = [value.dtype for value in op.body.outputs[body.has_counter :]]
        limit = self._planner.resources.folder.limits.loop_iterations
        driver = self._backend.link_loop(LoopPlan(body, listing.stages, dtypes, limit))
        return _Linked(age, driver, listing.templates)


class _Listing:
    """Lists the stages that a body leads to, each with those templates that one backend can run alone."""

    def __init__(self, backend: Backend, stage_of: Callable[[Program], Stage]) -> None:
        self._backend, self._stage_of = backend, stage_of
        self.stages: list[LoopStage] = []
        self.templates: list[Template] = []
        self._indices: dict[Stage, int] = {}

    def body(self, op: Loop | Scan) -> LoopBody | None:
        program, has_counter = op.body, isinstance(op, Loop)
        if has_counter and (
            [value.type for value in program.inputs[:2]] != _COUNTER_TYPES or program.outputs[0].dtype != bool
        ):
            return None
        sliced = op.num_scan_inputs if isinstance(op, Scan) else 0
        scanned = len(program.outputs) - has_counter - op.carried
        return LoopBody(self._index(self._stage_of(program)), has_counter, op.carried, sliced, scanned)

    def _index(self, first: Stage) -> int:
        """Later stages are listed first. A body may have too many of them for recursion."""
        waiting = [(first, first.history.templates)]
        while first not in self._indices:
            stage, templates = waiting[-1]
            rests = (template.traced.rest for template in templates)
            if rest := next((it for it in rests if it and it not in self._indices), None):
                waiting.append((rest, rest.history.templates))
                continue
            inputs = waiting.pop()[0].program.inputs
            is_keyed_on_integers = all(inputs[at].dtype.kind in "ib" for at in stage.keyed)
            usable = list(filter(None, map(self._template, templates))) if is_keyed_on_integers else []
            self._indices[stage] = len(self.stages)
            self.stages.append(LoopStage(len(inputs), stage.keyed, usable))
        return self._indices[first]

    def _template(self, template: Template) -> StageTemplate | None:
        plan = template.traced
        rest = None if plan.rest is None else self._indices[plan.rest]
        if not template.runs_on(self._backend) or (rest is not None and not self.stages[rest].templates):
            return None
        loops = list(filter(None, map(self._inner_loop, plan.late)))
        if len(loops) < len(plan.late):
            return None
        self.templates.append(template)
        outputs = [(len(shape), dtype) for shape, dtype in plan.outputs]
        task = template.tasks[0] if template.tasks else None
        return StageTemplate(
            template.replay, task, outputs, template.sizes_register, loops, rest, plan.carried
        )

    def _inner_loop(self, late: Late) -> InnerLoop | None:
        node = late.placed.node
        if not is_a(node, Loop) or any(it and it.dtype.kind not in "ib" for it in node.inputs[:2]):
            return None
        pairs = zip(node.inputs, late.positions, strict=True)
        inputs = [dense(value.array()) if value and at is None else at for value, at in pairs]
        body = self.body(node.op)
        return body and InnerLoop(body, [*inputs, *[None] * (2 - len(inputs))])
