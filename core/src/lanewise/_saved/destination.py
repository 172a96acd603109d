"""Opens the place that a model is saved to, so that a failure harms nothing that was there."""

from __future__ import annotations

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from lanewise._system import WITHOUT_WAITING, inherit_access, wait_again


def open_destination(path: str) -> AbstractContextManager[BinaryIO]:
    """A seekable stream, whose bytes reach `path` only if the `with` block ends well.

    A file that was there keeps its access rights, and links are followed. A failure raises `OSError`.
    """
    try:
        existing = os.stat(path)
    except FileNotFoundError:
        existing = None
    if existing is None or stat.S_ISREG(existing.st_mode):
        return _replacement(Path(os.path.realpath(path)), existing)
    return _passage(path, existing)


@contextmanager
def _replacement(target: Path, existing: os.stat_result | None) -> Iterator[BinaryIO]:
    temporary = target.parent / f".{os.urandom(8).hex()}.tmp"
    mode = 0o666 if existing is None else 0o600  # A private file's successor is never open to others.
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as stream:
            yield stream
            stream.flush()
            if existing is not None:
                inherit_access(stream.fileno(), existing)
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def _passage(path: str, existing: os.stat_result) -> Iterator[BinaryIO]:
    """A pipe or a device is written into. It may not seek, so the bytes gather in memory first."""
    gathered = io.BytesIO()
    yield gathered
    try:
        descriptor = os.open(path, os.O_WRONLY | WITHOUT_WAITING)
    except OSError as error:
        if error.errno == errno.ENXIO and stat.S_ISFIFO(existing.st_mode):
            raise OSError(error.errno, "it is a named pipe that nothing is reading") from error
        raise
    with open(descriptor, "wb") as stream:
        wait_again(descriptor)
        stream.write(gathered.getbuffer())
