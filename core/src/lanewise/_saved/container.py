"""The bytes of a saved model: a header, sections that each hold an array, and an index in JSON.

The header is the magic, the format's version, the index's offset, size and CRC32, and its own CRC32, all
little-endian. The index is last, so a truncated file always lacks it. Sections start at multiples of 64.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from lanewise._api.files import ModelFile
from lanewise._errors import ModelError
from lanewise._ir.types import Array
from lanewise._saved.names import MIGRATIONS

MAGIC = b"\x89LANEWISE\r\n\x00"
VERSION = 1
_HEADER = struct.Struct("<12sIQQI")
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT_BYTES = 64


class Section(NamedTuple):
    offset: int
    size_bytes: int
    checksum: int


def _crc32(data: Array) -> int:
    return zlib.crc32(data.data)


class Writer:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        stream.write(bytes(_HEADER.size + _CHECKSUM.size))

    @property
    def size_bytes(self) -> int:
        return self._stream.tell()

    def add(self, array: Array, checksum: Callable[[Array], int] = _crc32) -> Section:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        self._stream.write(bytes(-self._stream.tell() % _ALIGNMENT_BYTES))
        section = Section(self._stream.tell(), len(data), checksum(data))
        self._stream.write(data.data)
        return section

    def finish(self, index: Any) -> None:
        import json  # Here, since any model file is asked whether it is a saved one.

        text = json.dumps(index, separators=(",", ":")).encode()
        header = _HEADER.pack(MAGIC, VERSION, *self.add(np.frombuffer(text, np.uint8)))
        self._stream.seek(0)
        self._stream.write(header + _CHECKSUM.pack(zlib.crc32(header)))


def is_saved_model(file: ModelFile) -> bool:
    """A file that ends within the magic counts too, so that it is called truncated."""
    start = file.read(0, min(file.size_bytes, len(MAGIC))).tobytes()
    return bool(start) and MAGIC.startswith(start)


def read_index(file: ModelFile) -> Any:
    """The index, as today's version of the format would have it."""
    import json

    header = file.read(0, _HEADER.size + _CHECKSUM.size).tobytes()
    _, version, *section = _HEADER.unpack_from(header)
    if version > VERSION:
        raise ModelError(
            f"{file} is in the newer format {version}, or is damaged; this Lanewise reads up to {VERSION}"
        )
    if _CHECKSUM.unpack_from(header, _HEADER.size) != (zlib.crc32(header[: _HEADER.size]),):
        raise ModelError(f"{file} is damaged: its header fails its checksum")
    index = json.loads(read_section(file, Section(*section)).tobytes())
    for older in range(version, VERSION):
        index = MIGRATIONS[older](index)
    return index


def read_section(file: ModelFile, section: Section) -> Array:
    return verified(file, section, file.read(section.offset, section.size_bytes))


def verified(
    file: ModelFile, section: Section, data: Array, checksum: Callable[[Array], int] = _crc32
) -> Array:
    if len(data) != section.size_bytes or checksum(data) != section.checksum:
        raise ModelError(f"{file} is damaged: the section at offset {section.offset:,} fails its checksum")
    return data
