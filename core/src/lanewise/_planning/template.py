"""Templates: plans that were made on traced sizes, and so serve every shape that passes their guards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanewise._backends import Backend
from lanewise._ir.size import traced_value
from lanewise._ir.tape import Cause, Replay, Tape
from lanewise._planning.linking import link_templates
from lanewise._planning.plan import Plan
from lanewise._planning.replayed import rows_template


class Template:
    def __init__(self, traced: Plan, tape: Tape, backends: Sequence[Backend]) -> None:
        self._tasks = link_templates(traced.steps, tape)
        shapes, self._dtypes = [it[0] for it in traced.outputs], [it[1] for it in traced.outputs]
        self._read_sizes = rows_template([*shapes, traced.arena_sizes, [traced.size_bytes]], tape)
        tape.close()
        self._tape, self._traced = tape, replace(traced, steps=())
        self._replay: Replay = next(filter(None, (it.compile_tape(tape) for it in backends)), tape.replay)

    def plan(self, numbers: Sequence[int]) -> Plan | None:
        """The plan for a call with these `call_numbers`, or None if they fail a guard. It takes no lock."""
        registers = self._replay(numbers)
        if registers is None:
            return None
        *shapes, arena_sizes, (size_bytes,) = self._read_sizes(registers)
        traced = self._traced
        return Plan(
            (),
            [make(registers) for make in self._tasks],
            list(zip(shapes, self._dtypes)),  # noqa: B905 (a keyword makes zip twice as slow)
            arena_sizes,
            size_bytes,
            traced.loans,
            traced.output_alignment_bytes,
            traced.dense_inputs,
            traced.late,
            traced.rest,
            traced.carried,
            traced.forms,
            registers,
        )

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
