"""What commands print. Names come from files, so nothing reaches a terminal unescaped."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

_held: ContextVar[dict[str, None] | None] = ContextVar("held notes", default=None)


class Report(NamedTuple):
    text: str
    data: Any  # The same facts, for --json.
    status: int = 0


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def note(message: str) -> None:
    if (held := _held.get()) is not None:
        held[message] = None
    else:
        print("lanewise:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


@contextmanager
def held_notes() -> Iterator[None]:
    """Prints each different note once, at the end, so that none breaks into a progress bar."""
    held: dict[str, None] = {}
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)
        for message in held:
            note(message)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. A heading that starts with `>` aligns its column to the right."""
    lines = [[title.lstrip(">") for title in header], *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligners = [str.rjust if title.startswith(">") else str.ljust for title in header]
    padded = (
        "  ".join(align(cell, width) for cell, align, width in zip(line, aligners, widths, strict=True))
        for line in lines
    )
    return "\n".join(line.rstrip() for line in padded)


def format_bytes(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count:.0f} B"


def format_shape(shape: Sequence[object] | None) -> str:
    return "[...]" if shape is None else f"[{','.join('?' if dim is None else str(dim) for dim in shape)}]"


def json_ready(data: Any) -> Any:
    """`data` with null for NaN and the infinities, which JSON lacks."""
    if isinstance(data, dict):
        return {key: json_ready(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [json_ready(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
