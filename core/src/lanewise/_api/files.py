"""Model files as importers see them."""

from __future__ import annotations

import mmap
import os
import stat
import weakref
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from lanewise._api.locations import find_beside
from lanewise._errors import ModelError
from lanewise._ir.constant import SMALL_BYTES, Constant
from lanewise._ir.graph import Network
from lanewise._ir.record import Record
from lanewise._ir.types import Array, TensorType
from lanewise._ir.value import Value
from lanewise._system import WITHOUT_WAITING, open_file_limit, read_into

_ALWAYS_OPEN = 16  # Of the files beside one model.
_SAMPLE_BYTES = 1024


class ModelFile:
    """A file, or bytes: mapped for parsing, with constants that are read when a kernel packs them.

    Constants are read through the descriptor, not the mapping. So weights are resident one layer at a
    time, and overwriting the file cannot crash the process. Reading is then an error if the file's size or
    time of modification has changed, or a sample from the middle of the constant has. The time of the last
    status change would not do, since renaming, `chmod` and backups move it too.
    """

    def __init__(self, source: Path | bytes, *, folder: Path | None = None) -> None:
        """`folder` holds the files that the model names. By default it is the model's own."""
        self._folder = folder
        self.path = source if isinstance(source, Path) else None
        self._bytes = source if isinstance(source, bytes) else b""
        self.size_bytes = len(self._bytes)
        self._fetch_beside: Callable[[str], object] | None = None
        self._opened_beside = 0
        if self.path is not None:
            self._descriptor = self._open()
            self._close = weakref.finalize(self, os.close, self._descriptor)
            self._close.atexit = False  # Another thread, or a later handler, may still read.
            self._status = os.fstat(self._descriptor)
            if not stat.S_ISREG(self._status.st_mode):
                raise ModelError(f"{self} is not a regular file")
            self.size_bytes = self._status.st_size

    def beside(self, location: str) -> ModelFile:
        """The file that the model names by a path within its own folder, downloaded if the model was."""
        place = self.path if self._folder is None else self._folder / "model"  # As if the model lay there.
        if place is None:
            raise ModelError(f"the model keeps its weights in {location!r}, so load it by its path")
        file = ModelFile(find_beside(place, location, self._fetch_beside))
        self._opened_beside += 1
        # An open file survives being moved or deleted, but a model may have thousands. The system hands out
        # its lowest free descriptor, so a high one means that they are running short.
        if self._opened_beside > _ALWAYS_OPEN and file._descriptor >= open_file_limit() // 2:
            file._close()
        return file

    def map(self) -> memoryview:
        """All the bytes. Keep no view of them once the file is imported."""
        if self.path is None or not self.size_bytes:
            return memoryview(self._bytes)
        with self._opened() as descriptor:
            return memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))

    def read(self, offset: int, size_bytes: int) -> Array:
        """A range of the file as aligned uint8."""
        self._check_range(offset, size_bytes)
        if self.path is None:
            return np.frombuffer(self._bytes, np.uint8, size_bytes, offset).copy()
        array, done = np.empty(size_bytes, np.uint8), 0
        with self._opened() as descriptor:
            while done < size_bytes and (count := read_into(descriptor, array.data[done:], offset + done)):
                done += count
            if done < size_bytes or self._is_modified(descriptor):
                raise self._changed()
        return array

    def check_unchanged(self, *, was_cut_short: bool = False) -> None:
        """Raise `ModelError` if the file has changed since it was opened, or if a read `was_cut_short`."""
        if self.path is not None:
            with self._opened() as descriptor:
                if was_cut_short or self._is_modified(descriptor):
                    raise self._changed()

    def constant(self, type: TensorType, offset: int, name: str = "") -> Value:
        """The dense, little-endian tensor that starts at `offset`."""
        size_bytes = type.size_bytes
        self._check_range(offset, size_bytes)
        if size_bytes <= SMALL_BYTES:
            array = self.read(offset, size_bytes).view(type.dtype).reshape(type.sizes)
            return Value(type, name, Constant.of(array))
        middle = size_bytes // 2  # The start is often a row of zeros.
        checksum = zlib.crc32(self.read(offset + middle, _SAMPLE_BYTES).data)

        def produce() -> Array:
            data = self.read(offset, size_bytes)
            if zlib.crc32(data[middle : middle + _SAMPLE_BYTES].data) != checksum:
                raise self._changed()
            return data.view(type.dtype).reshape(type.sizes)

        return Value(type, name, Constant(produce))

    def _open(self) -> int:
        assert self.path is not None
        try:
            return os.open(self.path, os.O_RDONLY | WITHOUT_WAITING)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise ModelError(f"cannot open {self}: {cause}") from error

    @contextmanager
    def _opened(self) -> Iterator[int]:
        """The file's own descriptor, or a passing one if it has given that up."""
        if self._close.alive:
            yield self._descriptor
            return
        descriptor = self._open()
        try:
            if not os.path.samestat(os.fstat(descriptor), self._status):
                raise self._changed()
            yield descriptor
        finally:
            os.close(descriptor)

    def _is_modified(self, descriptor: int) -> bool:
        status = os.fstat(descriptor)
        return (status.st_size, status.st_mtime_ns) != (self.size_bytes, self._status.st_mtime_ns)

    def _changed(self) -> ModelError:
        return ModelError(f"{self} has changed since it was loaded; load it again")

    def _check_range(self, offset: int, size_bytes: int) -> None:
        if offset < 0 or size_bytes < 0 or offset + size_bytes > self.size_bytes:
            raise ModelError(
                f"{self} is truncated or damaged: it has {self.size_bytes:,} bytes, "
                f"but refers to {size_bytes:,} at offset {offset:,}"
            )

    def __str__(self) -> str:
        return "the model" if self.path is None else repr(str(self.path))


class Importer(Record):
    """A file format. A file goes to the importer that recognises its start, else by its suffix."""

    format: str
    suffixes: Collection[str]  # In lower case, with the dot.
    recognizes: Callable[[bytes], bool]  # Gets the first 64 bytes.
    load: Callable[..., Network]  # Gets a `ModelFile`, `limits=` and whichever of `options` were given.
    options: Collection[str] = ()  # Keywords of `lanewise.load`.


class Fetcher(Record):
    """A URL scheme, such as "hf"."""

    scheme: str
    fetch: Callable[[str], Path]
    fetch_beside: Callable[[str, Path, str], object] | None = None
    """Downloads a file that a model names, such as its weights, into the folder of the fetched model.

    Gets the model's URL, what `fetch` returned for it, and the file's path within that folder.
    """


def fetch_file(fetcher: Fetcher, url: str) -> ModelFile:
    file = ModelFile(path := fetcher.fetch(url))
    if fetcher.fetch_beside is not None:
        file._fetch_beside = partial(fetcher.fetch_beside, url, path)
    return file
