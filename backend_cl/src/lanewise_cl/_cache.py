"""Files that save time at the next start. Losing one, or failing to write one, costs only that time."""

from __future__ import annotations

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


def digest(*parts: str) -> str:
    """A file name that stands for `parts`."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:40]


def read(name: str) -> bytes | None:
    try:
        return (folder() / name).read_bytes()
    except OSError:
        return None


def write(name: str, contents: bytes) -> None:
    """Replace the file in one step, so that another process never reads half of it."""
    place = folder()
    with suppress(OSError):
        place.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place) as staging:
            Path(staging, name).write_bytes(contents)
            Path(staging, name).replace(place / name)


def folder() -> Path:
    return Path(os.environ.get("LANEWISE_CACHE") or platformdirs.user_cache_dir("lanewise"), "cl")
