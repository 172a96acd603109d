"""A stage that is ready to run at one set of shapes. It holds no arena, so threads share it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lanewise._api.kernel import Call, Task
from lanewise._api.memory import Block
from lanewise._ir.types import DType
from lanewise._planning.stages import Placed, Stage
from lanewise._planning.transfers import Copy, Loan
from lanewise._planning.weights import Form
from lanewise._planning.work import Work


class KernelStep(NamedTuple):
    work: Work
    call: Call
    arena_sizes: Mapping[int, int]  # In bytes, by slot.


class Late(NamedTuple):
    """A node that is sized by data. It runs on arrays, after the plan's tasks."""

    placed: Placed
    work: Work | None  # None for Loop and Scan.
    positions: list[int | None]  # Of its inputs among a run's arrays; None if absent or constant.


Step: TypeAlias = KernelStep | Copy | Loan
Observer: TypeAlias = Callable[[Step | Late, Sequence[Block], Callable[[], object]], None]
"""Is given each step with the run's blocks, and a function that it must call to do the step."""


@dataclass(slots=True)
class Plan:
    steps: Sequence[Step]
    tasks: Sequence[Task]  # The steps, with each backend's consecutive kernels linked.
    outputs: Sequence[tuple[tuple[int, ...], DType]]
    arena_sizes: tuple[int, ...]  # In bytes, for each of the model's memory managers.
    size_bytes: int  # Of the arenas and the outputs.
    loans: int
    output_alignment_bytes: int  # What the factories that import the outputs ask for.
    input_gaps: Sequence[set[int]]  # For each input, the axes on which it may have gaps.
    late: Sequence[Late]
    rest: Stage | None
    carried: Sequence[int]
    forms: Sequence[Form]  # Constants that only this plan has.
    was_used: bool = True  # Since the cache last looked.
