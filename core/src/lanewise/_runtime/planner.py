"""Finds the plan for a call: in the cache, by replaying a template, or else by planning."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from typing import ClassVar
from weakref import WeakSet

from lanewise._collector import collector_paused
from lanewise._ir.types import Array
from lanewise._planning.arguments import Strides, call_numbers, exact_arguments, traced_arguments
from lanewise._planning.linking import link_tasks
from lanewise._planning.plan import Plan
from lanewise._planning.resources import Resources
from lanewise._planning.stages import Stage
from lanewise._planning.template import Template, frozen
from lanewise._planning.workload import lay_out
from lanewise._runtime.binding import check_shapes
from lanewise._runtime.cache import PlanCache
from lanewise._runtime.notes import PlanNotes
from lanewise._system import after_fork

DENSE: Strides = {}
_MAX_TEMPLATES = 64  # For a stage. A new shape may try them all.


class Planner:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.notes = PlanNotes(resources.lowered)
        self.arena_bytes: int | None = None  # The most that any plan has needed.
        self.stages: WeakSet[Stage] = WeakSet()  # Those that have been planned.
        self.templates_made = 0
        self._plans = PlanCache()
        # A constant's accessor may serve several models, and a plugin may count on planning one at a time.
        has_accessors = any(any(it.accessors()) for it in resources.weights.numbers)
        has_plugins = not all(it.joins_templates for it in resources.backends)
        self._lock = _SHARED_LOCK if has_accessors or has_plugins else _Lock()

    def plan(
        self, stage: Stage, arrays: Sequence[Array], strides: Strides = DENSE, with_steps: bool = False
    ) -> Plan:
        """This is the hot path. A plan has its `steps` for certain only if they are asked for."""
        key: tuple[Hashable, ...] = (stage, *[array.shape for array in arrays])
        if stage.keyed or strides or with_steps:
            key = (*key, *[arrays[at].tobytes() for at in stage.keyed], *strides.items())
            if with_steps and stage.traces:
                key = (*key, with_steps)
                return self._plans.get(key) or self._planned(key, stage, arrays, strides, with_steps)
        return (
            self._plans.get(key)
            or self._replayed(key, stage, arrays, strides)
            or self._planned(key, stage, arrays, strides, with_steps)
        )

    def _replayed(
        self, key: Hashable, stage: Stage, arrays: Sequence[Array], strides: Strides
    ) -> Plan | None:
        history = stage.history
        if not (templates := history.templates):
            return None
        numbers = call_numbers(stage, arrays, strides)
        for template in templates:
            if plan := template.plan(numbers):
                if template is not templates[0]:
                    history.templates = (template, *(it for it in history.templates if it is not template))
                history.replayed += 1
                self.arena_bytes = max(self.arena_bytes or 0, sum(plan.arena_sizes))
                self._plans.add_replayed(key, plan)
                return plan
        history.last_miss = numbers
        return None

    def _planned(
        self, key: Hashable, stage: Stage, arrays: Sequence[Array], strides: Strides, with_steps: bool
    ) -> Plan:
        with self._lock.held, collector_paused():
            # Another thread may have done it meanwhile.
            if plan := self._plans.get(key) or (
                not with_steps and self._replayed(key, stage, arrays, strides)
            ):
                return plan
            check_shapes(stage.program, arrays)
            arguments = (traced_arguments if stage.traces else exact_arguments)(stage, arrays, strides)
            plan = laid_out = lay_out(stage, arguments, self.resources)
            history = stage.history
            if arguments.tape is None:
                plan.tasks = link_tasks(plan.steps)
            elif with_steps:
                plan = frozen(plan, arguments.tape, call_numbers(stage, arrays, strides))
            else:
                template = Template(plan, arguments.tape, self.resources.backends)
                history.templates = (template, *history.templates[: _MAX_TEMPLATES - 1])
                self.templates_made += 1
                plan = template.plan(call_numbers(stage, arrays, strides))
                assert plan is not None
            history.planned += not with_steps
            self.stages.add(stage)
            self.notes.add(stage, laid_out)
            self.arena_bytes = max(self.arena_bytes or 0, sum(plan.arena_sizes))
            self._plans.add_planned(key, plan, len(laid_out.steps))
            return plan


class _Lock:
    """A forked child gets each one anew, as a thread that held it does not exist there."""

    every: ClassVar[WeakSet[_Lock]] = WeakSet()

    def __init__(self) -> None:
        self.held = threading.RLock()
        self.every.add(self)

    @classmethod
    def renew_all(cls) -> None:
        for lock in cls.every:
            lock.held = threading.RLock()


_SHARED_LOCK = _Lock()
after_fork(_Lock.renew_all)
