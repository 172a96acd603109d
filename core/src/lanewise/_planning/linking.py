"""Joins each backend's consecutive kernels into one task. Any other step is a task as it is."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from lanewise._api.kernel import Call, Task, TaskTemplate
from lanewise._backends import Backend
from lanewise._ir.tape import Tape
from lanewise._planning.plan import CoreStep, IslandStep, KernelStep, Step

T = TypeVar("T")


def link_tasks(steps: Sequence[Step | IslandStep]) -> list[Task]:
    return list(_linked(steps, Backend.link, lambda step: step))


def link_templates(steps: Sequence[Step | IslandStep], tape: Tape) -> list[TaskTemplate]:
    tape.subject = None
    return list(_linked(steps, lambda it, calls: it.link_template(calls, tape), lambda it: it.template(tape)))


def _linked(
    steps: Sequence[Step | IslandStep],
    link_calls: Callable[[Backend, Sequence[Call]], T],
    link_step: Callable[[CoreStep], T],
) -> Iterator[T]:
    def backend_of(step: Step | IslandStep) -> Backend | None:
        return step.work.backend if isinstance(step, KernelStep) else None

    for backend, group in itertools.groupby(steps, backend_of):
        run = list(group)
        if backend is None:
            yield from (link_step(step) for step in run if not isinstance(step, KernelStep))
            continue
        try:
            yield link_calls(backend, [step.call for step in run if isinstance(step, KernelStep)])
        except Exception as error:
            raise backend.blame(error, "linking its kernels") from error
