"""Joins each backend's consecutive kernels into one task. Any other step is a task as it is."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from lanewise._api.kernel import Call, Task, TaskTemplate
from lanewise._backends import Backend
from lanewise._ir.tape import Registers, Tape
from lanewise._planning.plan import CoreStep, IslandStep, KernelStep, Step
from lanewise._planning.replayed import operands_template

T = TypeVar("T")


def link_tasks(steps: Sequence[Step | IslandStep]) -> list[Task]:
    return list(_linked(steps, Backend.link, lambda step: step))


def link_templates(steps: Sequence[Step | IslandStep], tape: Tape) -> list[TaskTemplate]:
    tape.subject = None
    return list(_linked(steps, partial(_link_template, tape), lambda it: it.template(tape)))


def _link_template(tape: Tape, backend: Backend, calls: Sequence[Call]) -> TaskTemplate:
    if backend.traces:
        return backend.link_template(calls, tape)
    # The reference's kernels serve any sizes, so only their operands change.
    read_operands = operands_template(
        [it for call in calls for it in (*call.inputs, *call.outputs, call.scratch) if it], tape
    )

    def link(registers: Registers) -> Task:
        operands = iter(read_operands(registers))
        return backend.link(
            [
                Call(
                    call.kernel,
                    tuple(it and next(operands) for it in call.inputs),
                    tuple(next(operands) for _ in call.outputs),
                    call.scratch and next(operands),
                )
                for call in calls
            ]
        )

    return link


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
