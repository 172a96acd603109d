"""Reads traced numbers back from the registers of a replay."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from lanewise._api.memory import Operand, Place
from lanewise._ir.tape import Registers, Tape
from lanewise._ir.types import TensorType
from lanewise._windows.region import BorderSize


def rows_template(rows: Sequence[Sequence[int]], tape: Tape) -> Callable[[Registers], list[tuple[int, ...]]]:
    """A function that gives `rows` of traced numbers, such as shapes, as they are in a replay."""
    return rows_reader(copy_rows(rows, tape), rows, tape)


def copy_rows(rows: Sequence[Sequence[int]], tape: Tape) -> int:
    """Lay `rows` out end to end in the registers, and return the first."""
    return tape.copy([number for row in rows for number in row])


def rows_reader(
    first: int, rows: Sequence[Sequence[int]], tape: Tape
) -> Callable[[Registers], list[tuple[int, ...]]]:
    """Rows that are always equal, as the shapes of a decoder's caches are, are read once."""
    ends = list(itertools.accumulate(map(len, rows), initial=0))
    keys = [tuple(map(tape.register, row)) for row in rows]
    distinct = dict(zip(keys, itertools.starmap(slice, itertools.pairwise(ends)), strict=True))
    positions = {key: at for at, key in enumerate(distinct)}
    whole, parts, picks = slice(first, first + ends[-1]), [*distinct.values()], [positions[it] for it in keys]

    def read(registers: Registers) -> list[tuple[int, ...]]:
        numbers = tuple(registers[whole].tolist())
        found = [numbers[part] for part in parts]
        return found if len(found) == len(picks) else [found[at] for at in picks]

    return read


def operands_template(operands: Sequence[Operand], tape: Tape) -> Callable[[Registers], list[Operand]]:
    rows = [(it.type.sizes, [it.place.offset_bytes], it.place.strides, it.place.padding) for it in operands]
    read_rows = rows_template([row for four in rows for row in four], tape)

    def read(registers: Registers) -> list[Operand]:
        rows, made = iter(read_rows(registers)), []
        for (element, _), factory, place, block in operands:
            sizes, (offset_bytes,), strides, padding = itertools.islice(rows, 4)
            place = Place(place.slot, offset_bytes, strides, BorderSize(*padding))
            made.append(Operand(TensorType(element, sizes), factory, place, block))
        return made

    return read
