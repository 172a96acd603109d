"""A stage that is ready to run at one set of shapes. It holds no arena, so threads share it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lanewise._api.host import HostHandle
from lanewise._api.kernel import Call, Task, TaskTemplate
from lanewise._api.memory import Block, Operand
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.tape import Registers, Tape
from lanewise._ir.types import Array, DType
from lanewise._lowering.lowered import Placement
from lanewise._planning.blobs import Answer
from lanewise._planning.forms import Form
from lanewise._planning.leases import Lease
from lanewise._planning.replayed import operands_template
from lanewise._planning.stages import Placed, Stage
from lanewise._planning.transfers import Copy, Loan
from lanewise._planning.work import Work


class KernelStep(NamedTuple):
    work: Work
    call: Call
    arena_sizes: Mapping[int, int]  # In bytes, by slot.


class IslandStep:
    """A stage of its own within a template: see `islands.py`."""

    def __init__(self, run: RunStage, stage: Stage, operands: Sequence[Operand]) -> None:
        self.run, self.stage = run, stage
        self.operands = operands  # The inputs, and then the outputs.

    def template(self, tape: Tape) -> TaskTemplate:
        operands = operands_template(self.operands, tape)
        return lambda registers: IslandStep(self.run, self.stage, operands(registers))

    def __call__(self, blocks: Sequence[Block], /, observe: Observer | None = None) -> None:
        handles = (operand.handle(blocks) for operand in self.operands)
        arrays = [handle.array for handle in handles if isinstance(handle, HostHandle)]
        count = len(self.stage.program.inputs)
        self.run(self.stage, arrays[:count], arrays[count:], observe)


class Late(NamedTuple):
    """A node that is sized by data. It runs on arrays, after the plan's tasks."""

    placed: Placed
    work: Work | None  # None for Loop and Scan, and for an island.
    positions: list[int | None]  # Of its inputs among a run's arrays; None if absent or constant.
    island: Stage | None = None  # The node alone, if its kernel is made for each set of shapes.


Step: TypeAlias = KernelStep | Copy | Loan
Observer: TypeAlias = Callable[[Step | Late, Sequence[Block], Callable[[], object]], None]
"""Is given each step with the run's blocks, and a function that it must call to do the step."""
CoreStep: TypeAlias = Copy | Loan | IslandStep
RunStage: TypeAlias = Callable[[Stage, list[Array], Sequence[Array], Observer | None], object]
"""Runs a stage on some arrays, into others."""


class Holdings(NamedTuple):
    """What a plan keeps alive."""

    forms: Sequence[Form]  # Constants that only this plan has.
    leases: Sequence[Lease]
    answers: Sequence[Answer]  # Its blobs, and the compiler's refusals.
    new_blob_bytes: int  # Of the blobs that it was the first to hold.
    first_node: Node[Op] | None  # Of the model. Unlike a stage, it is the same for every shape.


class Handover(NamedTuple):
    """A backend refused some of the model's nodes at one set of shapes, and later backends took them."""

    nodes: tuple[Node[Op], ...]
    backend: str
    shapes: str
    reason: str
    takers: tuple[str, ...]
    placement: Placement  # Of the main node among those that run instead.


@dataclass(slots=True, eq=False, repr=False)
class Plan:
    """All that a call needs, besides its arenas."""

    steps: Sequence[Step | IslandStep]  # Empty if the plan comes from a template.
    tasks: Sequence[Task]  # The steps, with each backend's consecutive kernels linked.
    outputs: Sequence[tuple[tuple[int, ...], DType]]
    arena_sizes: tuple[int, ...]  # In bytes, for each of the model's memory managers.
    size_bytes: int  # Of the arenas and the outputs.
    loans: int
    output_alignment_bytes: int  # What the factories that import the outputs ask for.
    dense_inputs: Collection[int]  # Those that came with gaps, and that the caller must copy.
    late: Sequence[Late]
    rest: Stage | None
    carried: Sequence[int]
    holdings: Holdings
    registers: Registers | None = None  # Of its template's replay.
    rooms: Sequence[tuple[int, ...]] = ()  # For each of the stage's pairs: see `updates.py`.
    overwritable: Collection[tuple[int, int]] = ()  # Each (output, input) that may be one array.
    handovers: Sequence[Handover] = ()
