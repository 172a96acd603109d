"""Replays a tape in C."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Array, Tape
from lanewise_neon._native import ffi, lib
from lanewise_neon._structs import SizeCall, Structs

_OPERATIONS: dict[Any, int] = {
    operator.pos: lib.TAPE_COPY,
    operator.add: lib.TAPE_ADD,
    operator.sub: lib.TAPE_SUB,
    operator.mul: lib.TAPE_MUL,
    operator.floordiv: lib.TAPE_DIV,
    operator.mod: lib.TAPE_MOD,
    min: lib.TAPE_MIN,
    max: lib.TAPE_MAX,
    operator.eq: lib.TAPE_EQ,
    operator.ne: lib.TAPE_NE,
    operator.lt: lib.TAPE_LT,
    operator.le: lib.TAPE_LE,
}
# Bound once, because each lookup would show in the time of a small model.
_replay, _from_buffer, _empty = lib.lw_replay, ffi.from_buffer, np.empty
_REGISTERS, _INT64 = ffi.typeof("int64_t[]"), np.dtype(np.int64)


def compile_tape(tape: Tape) -> NativeTape | None:
    """None if another backend has put a call of its own on the tape."""
    operations = {it.operation for it in tape.instructions if it.operands}
    return (
        NativeTape(tape) if all(it in _OPERATIONS or isinstance(it, SizeCall) for it in operations) else None
    )


class NativeTape:
    """A `Replay`."""

    def __init__(self, tape: Tape) -> None:
        self._inputs = len(tape.inputs)
        self.register_count = self._inputs + len(tape.instructions)
        self._structs, self._calls = Structs(pins=True), list[SizeCall]()
        new, code, calls = self._structs.new, [], list[tuple[Any, ...]]()
        for operation, operands in tape.instructions:
            if not operands:
                code.append((lib.TAPE_CONSTANT, 0, 0, operation))
            elif isinstance(operation, SizeCall):
                code.append((lib.TAPE_CALL, 0, 0, len(calls)))
                calls.append(
                    (operation.function, operation.image.native, new("uint32_t[]", operands), len(operands))
                )
                self._calls.append(operation)
            else:
                code.append((_OPERATIONS[operation], operands[0], operands[-1], 0))
        tables = new("instruction[]", code), new("size_call[]", calls)
        self.native = new("tape *", (*tables, self._inputs, len(code)))

    def __call__(self, numbers: Sequence[int]) -> Array | None:
        if len(numbers) != self._inputs:
            return None
        registers = _empty(self.register_count, _INT64)
        return registers if _replay(self.native, numbers, _from_buffer(_REGISTERS, registers)) else None
