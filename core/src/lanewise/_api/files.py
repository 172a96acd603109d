"""Model files as importers see them."""

from __future__ import annotations

import mmap
import os
import stat
import weakref
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.constant import SMALL_BYTES, Constant
from lanewise._ir.graph import Network
from lanewise._ir.types import Array, TensorType
from lanewise._ir.value import Value


class ModelFile:
    """A file, or bytes: mapped for parsing, with constants that are read when a kernel packs them.

    Constants are read through the descriptor, not the mapping. So weights are resident one layer at a
    time, and a file that is overwritten later gives an error where a mapping would crash the process.
    """

    def __init__(self, source: Path | bytes) -> None:
        self.path = source if isinstance(source, Path) else None
        self._bytes = source if isinstance(source, bytes) else b""
        self.size_bytes = len(self._bytes)
        if self.path is not None:
            self._open(self.path)

    def _open(self, path: Path) -> None:
        try:
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # A pipe must not block us.
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise ModelError(f"cannot open {self}: {cause}") from error
        weakref.finalize(self, os.close, self._descriptor)
        status = os.fstat(self._descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise ModelError(f"{self} is not a regular file")
        self.size_bytes, self._modified = status.st_size, status.st_mtime_ns

    def map(self) -> memoryview:
        """All the bytes. Keep no view of them once the file is imported."""
        if self.path is None or not self.size_bytes:
            return memoryview(self._bytes)
        return memoryview(mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ))

    def read(self, offset: int, size_bytes: int) -> Array:
        """A range of the file as aligned uint8."""
        self._check_range(offset, size_bytes)
        if self.path is None:
            return np.frombuffer(self._bytes, np.uint8, size_bytes, offset).copy()
        array, done = np.empty(size_bytes, np.uint8), 0
        while done < size_bytes and (
            count := os.preadv(self._descriptor, [array.data[done:]], offset + done)
        ):
            done += count
        self.check_unchanged(was_cut_short=done < size_bytes)
        return array

    def check_unchanged(self, *, was_cut_short: bool = False) -> None:
        if self.path is not None:
            status = os.fstat(self._descriptor)
            if was_cut_short or (status.st_size, status.st_mtime_ns) != (self.size_bytes, self._modified):
                raise ModelError(f"{self} has changed since it was loaded; load it again")

    def constant(self, type: TensorType, offset: int, name: str = "") -> Value:
        """The dense, little-endian tensor that starts at `offset`."""
        self._check_range(offset, type.size_bytes)
        constant = Constant(lambda: self.read(offset, type.size_bytes).view(type.dtype).reshape(type.sizes))
        if type.size_bytes <= SMALL_BYTES:
            constant.read()
        return Value(type, name, constant)

    def _check_range(self, offset: int, size_bytes: int) -> None:
        if offset < 0 or size_bytes < 0 or offset + size_bytes > self.size_bytes:
            raise ModelError(
                f"{self} is truncated or damaged: it has {self.size_bytes:,} bytes, "
                f"but refers to {size_bytes:,} at offset {offset:,}"
            )

    def __str__(self) -> str:
        return "the model" if self.path is None else repr(str(self.path))


@dataclass(frozen=True)
class Importer:
    """A file format. A file goes to the importer that recognises its start, else by its suffix."""

    format: str
    suffixes: Collection[str]  # In lower case, with the dot.
    recognizes: Callable[[bytes], bool]  # Gets the first 64 bytes.
    load: Callable[..., Network]  # Gets a `ModelFile`, `limits=` and whichever of `options` were given.
    options: Collection[str] = ()  # Keywords of `lanewise.load`.


@dataclass(frozen=True)
class Fetcher:
    """A URL scheme, such as "hf"."""

    scheme: str
    fetch: Callable[[str], Path]
