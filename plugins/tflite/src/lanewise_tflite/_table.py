"""Flatbuffer tables whose every offset is checked, which the runtime's own are not."""

from __future__ import annotations

import struct
from typing import Any

import flatbuffers
import numpy as np
from flatbuffers import number_types
from numpy.typing import DTypeLike

from lanewise import ModelError
from lanewise.plugin import Array, ModelFile

BOOL, BYTE, UBYTE = number_types.BoolFlags, number_types.Int8Flags, number_types.Uint8Flags
INT, UINT, ULONG = number_types.Int32Flags, number_types.Uint32Flags, number_types.Uint64Flags
FLOAT = number_types.Float32Flags

_OFFSET_BYTES = 4
_OUT_OF_RANGE = (struct.error, TypeError)  # What the runtime raises.


class Source:
    """A file that is being parsed."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.data: Any = file.map().obj  # Bytes or a mapping: a slice of either is a copy, never a view.
        # Tables may share vectors, so a small file could otherwise spell an enormous model.
        self._budget_bytes = 16 * file.size_bytes + (1 << 20)

    def root(self) -> Table:
        return Table(self, 0)

    def spend(self, size_bytes: int) -> None:
        self._budget_bytes -= size_bytes
        if self._budget_bytes < 0:
            raise ModelError(f"{self.file} is damaged: its tables refer to the same bytes over and over")

    def damaged(self, position: int) -> ModelError:
        return ModelError(
            f"{self.file} is truncated or damaged: it has {self.file.size_bytes:,} bytes, "
            f"and the offset at byte {position:,} leads outside them"
        )


class Table:
    """A table's fields, by their slots: their places in the schema, from 0."""

    __slots__ = ("_table", "source")

    def __init__(self, source: Source, reference: int) -> None:
        """`reference` is where the offset to the table is."""
        self.source = source
        try:
            position = flatbuffers.Table(source.data, 0).Indirect(reference)
            self._table = flatbuffers.Table(source.data, position)
            vtable = position - self._table.Get(number_types.SOffsetTFlags, position)
        except _OUT_OF_RANGE:
            raise source.damaged(reference) from None
        if not 0 <= vtable < source.file.size_bytes:
            raise source.damaged(position)

    def scalar(self, slot: int, kind: Any, default: Any = 0) -> Any:
        position = self._position(slot)
        return self._get(kind, position) if position else default

    def span(self, slot: int, item_bytes: int = 1) -> tuple[int, int]:
        """Where a vector's items start, and how many there are. An absent vector is empty."""
        position = self._position(slot)
        if not position:
            return 0, 0
        vector = position + self._get(UINT, position)
        start, count = vector + _OFFSET_BYTES, self._get(UINT, vector)
        if start + count * item_bytes > self.source.file.size_bytes:
            raise self.source.damaged(position)
        return start, count

    def data(self, slot: int, item_bytes: int = 1) -> bytes:
        start, count = self.span(slot, item_bytes)
        self.source.spend(count * item_bytes)
        return bytes(self.source.data[start : start + count * item_bytes])

    def array(self, slot: int, dtype: DTypeLike) -> Array:
        return np.frombuffer(self.data(slot, np.dtype(dtype).itemsize), dtype)

    def ints(self, slot: int) -> tuple[int, ...]:
        return tuple(self.array(slot, np.int32).tolist())

    def text(self, slot: int) -> str:
        return self.data(slot).decode(errors="backslashreplace")

    def table(self, slot: int) -> Table | None:
        position = self._position(slot)
        return Table(self.source, position) if position else None

    def tables(self, slot: int) -> list[Table]:
        start, count = self.span(slot, _OFFSET_BYTES)
        self.source.spend(count * 16 * _OFFSET_BYTES)
        return [Table(self.source, start + index * _OFFSET_BYTES) for index in range(count)]

    def _position(self, slot: int) -> int:
        """Where a field is, or 0 if it is absent."""
        try:
            offset = self._table.Offset(4 + 2 * slot)
        except _OUT_OF_RANGE:
            raise self.source.damaged(self._table.Pos) from None
        return int(offset and self._table.Pos + offset)

    def _get(self, kind: Any, position: int) -> Any:
        try:
            return self._table.Get(kind, position)
        except _OUT_OF_RANGE:
            raise self.source.damaged(position) from None
