"""The table of microkernels, `csrc/micro/table.c`, and which of its rows this machine can run."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from lanewise_neon._native import ffi, lib


class Microkernel(NamedTuple):
    """A row of the table. `csrc/micro/table_params.h` explains the fields."""

    format: str
    name: str
    vec: str
    needs: frozenset[str]
    rows: int
    vectors: int
    depth: int
    max_rows: int
    source: str

    @property
    def suffix(self) -> str:
        """Of the symbols that were compiled with it."""
        return self.name.replace("-", "_")

    @property
    def function(self) -> Any:
        """NULL if this build leaves it out."""
        return address_of(f"tile_{self.format}_{self.suffix}")

    @property
    def suits_cpu(self) -> bool:
        return all(map(_has_feature, self.needs))

    @property
    def can_run(self) -> bool:
        return self.suits_cpu and bool(self.function)

    @property
    def is_stand_in(self) -> bool:
        """Whether it only serves to test another row, with an instruction written in C."""
        return self.name.endswith("-in-c")


@cache
def address_of(symbol: str) -> Any:
    return lib.lw_symbol(f"lw_{symbol}".encode())


@cache
def _has_feature(name: str) -> bool:
    return bool(lib.lw_has_feature(name.encode()))


def _read(row: Any) -> Microkernel:
    texts = row.format, row.name, row.vec, row.needs, row.source
    format, name, vec, needs, source = (ffi.string(text).decode() for text in texts)
    return Microkernel(
        format, name, vec, frozenset(needs.split()), row.rows, row.vectors, row.depth, row.max_rows, source
    )


MICROKERNELS = [_read(lib.lw_microkernels[index]) for index in range(lib.lw_microkernel_count)]
"""Best first, for every architecture."""


@cache
def microkernels_within(features: frozenset[str], vec: str, format: str) -> list[Microkernel]:
    """The rows of a format that need no other features, and that suit the kernels compiled on `vec`."""
    rows = (row for row in MICROKERNELS if (row.format, row.vec) == (format, vec))
    return [row for row in rows if row.needs <= features and row.can_run]


@cache
def best_vec() -> str:
    return next(row.vec for row in MICROKERNELS if row.can_run)
