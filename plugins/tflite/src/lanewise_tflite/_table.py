"""Flatbuffer tables. The `flatbuffers` package checks no offset, and takes several times as long."""

from __future__ import annotations

import struct
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lanewise import ModelError
from lanewise.plugin import Array, ModelFile

BOOL, BYTE, UBYTE = Struct("?"), Struct("b"), Struct("B")
INT, UINT, LONG, ULONG = Struct("<i"), Struct("<I"), Struct("<q"), Struct("<Q")
FLOAT = Struct("<f")

_OFFSET_BYTES = 4
_USHORT = Struct("<H")
_MAX_SLOTS = 32  # More than any table of the schema has.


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

    __slots__ = ("_offsets", "_start", "source")

    def __init__(self, source: Source, reference: int) -> None:
        """`reference` is where the offset to the table is."""
        self.source = source
        self._start = reference + self._get(UINT, reference)
        # The table's vtable has its own size, the table's, and then the offset of each field.
        vtable = self._start - self._get(INT, self._start)
        if vtable < 0:
            raise source.damaged(self._start)
        slots = min(max(self._get(_USHORT, vtable) // 2 - 2, 0), _MAX_SLOTS)
        try:
            self._offsets: tuple[int, ...] = struct.unpack_from(f"<{slots}H", source.data, vtable + 4)
        except struct.error:
            raise source.damaged(self._start) from None

    def scalar(self, slot: int, kind: Struct, default: Any = 0) -> Any:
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
        return self.numbers(slot, INT)

    def numbers(self, slot: int, kind: Struct) -> tuple[Any, ...]:
        data = self.data(slot, kind.size)
        return struct.unpack(f"<{len(data) // kind.size}{kind.format[-1]}", data)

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
        offset = self._offsets[slot] if slot < len(self._offsets) else 0
        return offset and self._start + offset

    def _get(self, kind: Struct, position: int) -> Any:
        try:
            return kind.unpack_from(self.source.data, position)[0]
        except struct.error:
            raise self.source.damaged(position) from None
