"""Protobuf's wire format, read in place so that no weight is touched or copied."""

from __future__ import annotations

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Array, ModelFile

# A field's tag is its number times 8, plus one of these.
VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5

_MAX_VARINT_BYTES = 10
_FEW_BYTES = 256  # Packed varints shorter than this are read faster by a loop than by NumPy.

Span = tuple[int, int]


class Source:
    """A file that is being parsed, and the files of external data that it has opened."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.data: Any = file.map().obj  # Bytes or a mapping: a slice of either is a copy, never a view.
        self.external: dict[str, ModelFile] = {}

    def root(self) -> Message:
        return Message(self, (0, self.file.size_bytes))

    def damaged(self, position: int) -> ModelError:
        return ModelError(f"{self.file} is truncated, damaged or not ONNX: bad field at byte {position:,}")


class Message:
    """One message's fields, by number. As in protobuf, a field of the wrong wire type is unknown.

    A message that is written in several `pieces` is read as if they were joined. So repeated fields
    concatenate, the last of a scalar wins, and the messages within merge in their turn.
    """

    __slots__ = ("_fields", "_pieces", "source")

    def __init__(self, source: Source, *pieces: Span) -> None:
        self.source = source
        self._pieces = pieces
        self._fields: dict[int, list[Any]] = {}  # By tag: the integers of varints, else spans.
        data, fields = source.data, self._fields
        for position, end in pieces:
            try:
                while position < end:
                    start = position
                    tag = data[position]
                    position += 1
                    if tag > 127:
                        tag, position = _varint(data, start)
                    kind = tag & 7
                    if kind in (DELIMITED, VARINT):
                        value = data[position]
                        position += 1
                        if value > 127:
                            value, position = _varint(data, position - 1)
                        if kind == DELIMITED:
                            if value < 0:
                                raise IndexError
                            value = position, position + value
                            position = value[1]
                    elif kind in (FIXED32, FIXED64):
                        value = position, position + (4 if kind == FIXED32 else 8)
                        position = value[1]
                    else:
                        raise IndexError
                    if tag in fields:
                        fields[tag].append(value)
                    elif tag < 8:
                        raise IndexError
                    else:
                        fields[tag] = [value]
            except IndexError:
                raise source.damaged(start) from None
            if position > end:
                raise source.damaged(start)

    def has(self, number: int, kind: int = DELIMITED) -> bool:
        return number << 3 | kind in self._fields

    def spans(self, number: int, kind: int = DELIMITED) -> Sequence[Span]:
        return self._fields.get(number << 3 | kind, ())

    def integer(self, number: int) -> int:
        found = self._fields.get(number << 3 | VARINT)
        return found[-1] if found else 0

    def integers(self, number: int) -> tuple[int, ...]:
        """A repeated field, packed or not."""
        tag, runs = number << 3 | VARINT, self.spans(number)
        if not runs:
            return tuple(self._fields.get(tag, ()))
        found: list[int] = []
        is_mixed, done = tag in self._fields, 0
        for position, end in runs:
            if is_mixed:
                found += self._between(done, end)._fields.get(tag, ())
                done = end
            try:
                while position < end:
                    value, position = _varint(self.source.data, position)
                    found.append(value)
            except IndexError:
                raise self.source.damaged(position) from None
            if position > end:
                raise self.source.damaged(end)
        if is_mixed:
            found += self.after(number)._fields.get(tag, ())
        return tuple(found)

    def integer_array(self, number: int) -> Array:
        """`integers`, as int64, for fields that may hold millions."""
        spans = self.spans(number)
        if self.has(number, VARINT) or sum(end - start for start, end in spans) < _FEW_BYTES:
            return np.array(self.integers(number), np.int64)
        stream = np.frombuffer(self.joined(spans), np.uint8)
        ends = np.flatnonzero(stream < 128) + 1
        lengths = np.diff(ends, prepend=0)
        if stream[-1] > 127 or lengths.max() > _MAX_VARINT_BYTES:
            raise self.source.damaged(spans[0][0])
        values = np.zeros(len(ends), np.int64)
        for byte in range(lengths.max()):  # From each varint's last byte, its highest, to its first.
            longer = np.flatnonzero(lengths > byte)
            values[longer] = values[longer] << 7 | stream[ends[longer] - 1 - byte] & 127
        return values

    def floats(self, number: int) -> tuple[float, ...]:
        """A float field, repeated or not, packed or not."""
        data = self.joined([*self.spans(number, FIXED32), *self.spans(number)])
        if len(data) % 4:
            raise self.source.damaged(self._pieces[0][0])
        return struct.unpack(f"<{len(data) // 4}f", data)

    def text(self, number: int) -> str:
        found = self._fields.get(number << 3 | DELIMITED)
        if not found:
            return ""
        start, end = found[-1]
        return str(self.source.data[start:end], "utf-8", "backslashreplace")

    def texts(self, number: int) -> list[str]:
        data = self.source.data
        return [str(data[start:end], "utf-8", "backslashreplace") for start, end in self.spans(number)]

    def child(self, number: int) -> Message:
        """An absent message is an empty one."""
        return Message(self.source, *self.spans(number))

    def children(self, number: int) -> list[Message]:
        return [Message(self.source, span) for span in self.spans(number)]

    def after(self, *numbers: int) -> Message:
        """What follows the last of these delimited fields. A member of a oneof clears earlier ones."""
        rest = self
        for number in numbers:
            if spans := rest._fields.get(number << 3 | DELIMITED):
                rest = rest._between(spans[-1][1], self._pieces[-1][1])
        return rest

    def _between(self, start: int, end: int) -> Message:
        """The fields from byte `start` to byte `end`, neither of which may be inside one."""
        first = bisect_right(self._pieces, start, key=lambda piece: piece[1])
        last = bisect_left(self._pieces, end, key=lambda piece: piece[0])
        return Message(self.source, *((max(a, start), min(b, end)) for a, b in self._pieces[first:last]))

    def pairs(self, number: int) -> dict[str, str]:
        """A repeated StringStringEntryProto."""
        return {entry.text(1): entry.text(2) for entry in self.children(number)}

    def serialized(self) -> bytes:
        return self.joined(self._pieces)

    def joined(self, spans: Sequence[Span]) -> bytes:
        return b"".join([self.source.data[start:end] for start, end in sorted(spans)])


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The signed 64-bit integer at `position`, and where it ends. Raises IndexError if it is malformed."""
    value = 0
    for shift in range(0, 7 * _MAX_VARINT_BYTES, 7):
        byte = data[position]
        position += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return (value + 2**63) % 2**64 - 2**63, position
    raise IndexError
