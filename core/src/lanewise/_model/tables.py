"""Plain-text tables for reports."""

from __future__ import annotations

from collections.abc import Collection, Sequence


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int] = ()) -> str:
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligners = [str.rjust if at in numeric else str.ljust for at in range(len(header))]
    padded = (zip(aligners, line, widths, strict=True) for line in lines)
    return "\n".join("  ".join(align(cell, width) for align, cell, width in line).rstrip() for line in padded)


def printable(text: str) -> str:
    """A name from a file, with whatever a terminal would obey written as an escape."""
    return text if text.isprintable() else repr(text)[1:-1]
