"""Templates: plans that were made on traced sizes, and so serve every shape that passes their guards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanewise._backends import Backend
from lanewise._ir.size import traced_value
from lanewise._ir.tape import Cause, Replay, Tape
from lanewise._planning.linking import link_templates
from lanewise._planning.plan import KernelStep, Plan
from lanewise._planning.replayed import copy_rows, rows_reader, rows_template


class Template:
    def __init__(self, traced: Plan, tape: Tape, backends: Sequence[Backend]) -> None:
        self.tasks = link_templates(traced.steps, tape)
        shapes, self._dtypes = [it[0] for it in traced.outputs], [it[1] for it in traced.outputs]
        sizes = [*shapes, traced.arena_sizes, [traced.size_bytes]]
        self.sizes_register = copy_rows(sizes, tape)
        self._read_sizes = rows_reader(self.sizes_register, sizes, tape)
        self._runners = {step.work.backend if isinstance(step, KernelStep) else None for step in traced.steps}
        self._read_rooms = rows_template(traced.rooms, tape)
        tape.close()
        self._tape, self.traced = tape, replace(traced, steps=())
        self.replay: Replay = next(filter(None, (it.compile_tape(tape) for it in backends)), tape.replay)

    def plan(self, numbers: Sequence[int]) -> Plan | None:
        """The plan for a call with these `call_numbers`, or None if they fail a guard. It takes no lock."""
        registers = self.replay(numbers)
        if registers is None:
            return None
        *shapes, arena_sizes, (size_bytes,) = self._read_sizes(registers)
        traced = self.traced
        return Plan(
            (),
            [make(registers) for make in self.tasks],
            list(zip(shapes, self._dtypes)),  # noqa: B905 (a keyword makes zip twice as slow)
            arena_sizes,
            size_bytes,
            traced.loans,
            traced.output_alignment_bytes,
            traced.dense_inputs,
            traced.late,
            traced.rest,
            traced.carried,
            traced.holdings,
            registers,
            traced.rooms and self._read_rooms(registers),
            traced.overwritable,
        )

    def runs_on(self, backend: Backend) -> bool:
        """Whether every step is a kernel of `backend`, so that there is one task at most."""
        return self._runners <= {backend}

    def failed_guard(self, numbers: Sequence[int]) -> tuple[int, Cause | None]:
        """How far a replay gets, and the guard that ends it."""
        reached = len(self._tape.results(numbers))
        return reached, self._tape.causes.get(reached)


def frozen(traced: Plan, tape: Tape, numbers: Sequence[int]) -> Plan:
    """A traced plan at the shapes that it was traced on, with its steps: for a run that goes through them."""
    tape.freeze()
    return replace(
        traced,
        outputs=[(tuple(map(traced_value, shape)), dtype) for shape, dtype in traced.outputs],
        arena_sizes=tuple(map(traced_value, traced.arena_sizes)),
        size_bytes=traced_value(traced.size_bytes),
        registers=tape.replay(numbers),
    )
