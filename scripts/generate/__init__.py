"""Writes all that follows from the operators' definitions: `python -m scripts.generate`.

Each file keeps its head, up to the line that names this command. Tests check that the rest is current.
"""

import ast
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "core" / "src" / "lanewise"
MARK = "Generated from here on by `python -m scripts.generate`"
LINE_LENGTH = 110


def with_tail(path: Path, tail: str) -> tuple[Path, str]:
    head, mark, rest = path.read_text().partition(MARK)
    return path, f"{head}{mark}{rest.splitlines()[0]}\n{tail}"


def listing(opening: str, items: Iterable[str], closing: str, indent: str = "") -> str:
    """Code with a list in brackets, on as few lines as fit."""
    listed = ", ".join(item.replace(" ", "\0") for item in items)  # Lines break only between items.
    if len(indent + opening + listed + closing) > LINE_LENGTH:
        lines = textwrap.wrap(f"{listed},", LINE_LENGTH - len(indent) - 4, break_on_hyphens=False)
        listed = "".join(f"\n{indent}    {line}" for line in lines) + f"\n{indent}"
    return f"{indent}{opening}{listed}{closing}\n".replace("\0", " ")


def exports(package: str, kind: type[ast.stmt], shared: tuple[str, ...]) -> tuple[Path, str]:
    """The `__init__.py` that exports each public definition of a `kind`, except in the `shared` modules."""
    text, exported = "# fmt: off\n# ruff: noqa: I001, RUF022\n", []
    for path in sorted((PACKAGE / package).glob("*.py")):
        defined = (it.name for it in ast.parse(path.read_text()).body if isinstance(it, kind))
        if path.stem not in shared and (names := sorted(it for it in defined if not it.startswith("_"))):
            text += listing(f"from .{path.stem} import (", names, ")")
            exported += names
    text += "\n" + listing("__all__ = [", (f'"{name}"' for name in sorted(exported)), "]")
    return with_tail(PACKAGE / package / "__init__.py", text)


def sources() -> Iterator[tuple[Path, str]]:
    """Each generated source file and its text. A file must be written before the next is asked for."""
    yield exports("_operators", ast.ClassDef, shared=())
