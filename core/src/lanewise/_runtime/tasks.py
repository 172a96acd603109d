"""Runs a plan's tasks where the executor's plain loop will not do: with a stop, loans or an observer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from lanewise._api.kernel import Task
from lanewise._api.memory import Block
from lanewise._api.stop import CURRENT_STOP
from lanewise._planning.plan import IslandStep, KernelStep, Observer, Plan
from lanewise._planning.transfers import Loan


def run_tasks(tasks: Sequence[Task], blocks: Sequence[Block]) -> None:
    """A task need not heed a `Stop` itself. One that was set during the last task still counts."""
    check_stop()
    for task in tasks:
        task(blocks)
        check_stop()


def check_stop() -> None:
    if (stop := CURRENT_STOP.get()) is not None:
        stop.check()


def run_with_loans_or_observer(plan: Plan, blocks: list[Any], observe: Observer | None) -> None:
    declined: list[Loan] = []
    if plan.loans:
        blocks += [*[None] * plan.loans, declined]
    try:
        if observe is None:
            run_tasks(plan.tasks, blocks)
        else:
            for step in plan.steps:
                check_stop()
                if isinstance(step, IslandStep):
                    step(blocks, observe)
                    continue
                task = step.work.backend.link([step.call]) if isinstance(step, KernelStep) else step
                observe(step, blocks, partial(task, blocks))
        for loan in declined:
            loan.copy_back(blocks)
    finally:
        for loan in declined:
            loan.release(blocks)
