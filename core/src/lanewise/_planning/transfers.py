"""Tasks that bring a tensor into another kind of memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise._api.host import HOST
from lanewise._api.kernel import TaskTemplate
from lanewise._api.memory import Block, Operand
from lanewise._ir.tape import Tape
from lanewise._planning.replayed import operands_template


class Copy:
    def __init__(self, source: Operand, target: Operand) -> None:
        self.source, self.target = source, target

    def template(self, tape: Tape) -> TaskTemplate:
        ends = operands_template([self.source, self.target], tape)
        return lambda registers: Copy(*ends(registers))

    def __call__(self, blocks: Sequence[Block], /) -> None:
        source, target = self.source.handle(blocks), self.target.handle(blocks)
        if self.target.factory is HOST:
            with target.map("w") as array:
                source.read(array)
        else:
            with source.map("r") as array:
                target.write(array)


class Loan:
    """Lets the target's factory work in the source's memory. If it declines, it gets a block and a copy."""

    def __init__(self, source: Operand, target: Operand, *, is_output: bool) -> None:
        self.source, self.target = source, target
        self.is_output = is_output  # The target writes, rather than reads.

    def template(self, tape: Tape) -> TaskTemplate:
        ends = operands_template([self.source, self.target], tape)
        return lambda registers: Loan(*ends(registers), is_output=self.is_output)

    def __call__(self, blocks: Any, /) -> None:
        factory, slot = self.target.factory, self.target.place.slot
        with self.source.handle(blocks).map("w" if self.is_output else "r") as array:
            blocks[slot] = factory.import_array(array)
            if blocks[slot] is None:
                blocks[slot] = factory.manager.acquire(self.target.type.size_bytes)
                blocks[-1].append(self)  # The last slot lists the loans that were declined.
                if not self.is_output:
                    self.target.handle(blocks).write(array)

    def copy_back(self, blocks: Sequence[Block]) -> None:
        if self.is_output:
            Copy(self.target, self.source)(blocks)

    def release(self, blocks: Sequence[Block]) -> None:
        self.target.factory.manager.release(blocks[self.target.place.slot])
