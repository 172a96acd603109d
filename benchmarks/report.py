"""Markdown tables, and their places in the docs."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column is text and the others are figures. A float gets three digits, and None a blank."""
    cells = [list(header), *([figure(cell) for cell in row] for row in rows)]
    first, *others = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    cells.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    padded = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return "" if value is None else str(value)


def instruction_set() -> str:
    import lanewise as lw

    return next(backend.device for backend in lw.backends() if backend.id == "neon")


def machine(*distributions: str) -> str:
    """A sentence that names this CPU, and the versions of the peers that were timed."""
    listing = subprocess.run(["lscpu"], capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    cpus = " and ".join(re.findall(r"^\s*Model name:\s*(.+)", listing.stdout, re.MULTILINE))
    cores = len(os.sched_getaffinity(0))
    versions = "".join(f", {name} {version(name)}" for name in distributions)
    return f"Measured on {cpus} ({platform.machine()}, {cores} cores, `{instruction_set()}`){versions}."


def publish(section: str, text: str) -> None:
    """Put `text` between `<!-- benchmark: section -->` and `<!-- end -->`, on whichever page has them."""
    start, end = f"<!-- benchmark: {section} -->\n", "<!-- end -->"
    for page in DOCS.glob("*.md"):
        before, found, after = page.read_text().partition(start)
        if found:
            page.write_text(f"{before}{start}{text}\n{after[after.index(end) :]}")
            return
    raise LookupError(f"no page in {DOCS} has the line {start.strip()}")
