"""Finds the outputs that a caller may have written over an input, as with a running total."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._api.host import HOST
from lanewise._ir.value import Value
from lanewise._planning.aliases import lifetimes
from lanewise._planning.buffers import Buffer, Transfer, Use
from lanewise._planning.updates import may_fail


def overwritable_inputs(
    steps: Sequence[Use | Transfer], inputs: Sequence[Buffer], outputs: Sequence[Value]
) -> set[tuple[int, int]]:
    """Positions (output, input), where the output's kernel works in place and is the input's last reader.

    Each run compares the two shapes, since doing so here would add guards to a template.
    """
    found: set[tuple[int, int]] = set()
    spans, slots = lifetimes(steps), dict(enumerate(outputs, len(inputs)))
    for index, step in reversed(list(enumerate(steps))):
        if not isinstance(step, Use):
            continue
        if may_fail(step):  # A run that fails leaves its inputs as they were.
            break
        result = step.outputs[0]
        if result.factory is not HOST or result.slot is None or slots.get(result.slot) is not result.value:
            continue
        for at, source in enumerate(inputs):
            if source in step.inputs and spans[source][1] == index and _reads_in_place(step, source):
                found.add((result.slot - len(inputs), at))
    return found


def _reads_in_place(use: Use, source: Buffer) -> bool:
    """Whether the kernel reads `source` only as it is, and only as operands that it may overwrite."""
    return all(
        value is source.value and at in use.work.needs.in_place
        for at, (value, buffer) in enumerate(zip(use.work.node.inputs, use.inputs, strict=True))
        if buffer and (buffer.top is source or buffer.top.lender is not None)
    )
