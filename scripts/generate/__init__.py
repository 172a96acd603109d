"""Writes all that follows from the operators' definitions: `python -m scripts.generate`.

Each file keeps its head, up to the line that names this command. Tests check that the rest is current.
"""

import ast
import runpy
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "core" / "src" / "lanewise"
MARK = "Generated from here on by `python -m scripts.generate`"
LINE_LENGTH = 110
UNFORMATTED = "# fmt: off\n# ruff: noqa: E402, I001, RUF022, RUF100\n"


def with_tail(path: Path, tail: str) -> tuple[Path, str]:
    head, mark, rest = path.read_text().partition(MARK)
    return path, f"{head}{mark}{rest.splitlines()[0]}\n{tail}"


def listing(opening: str, items: Iterable[str], closing: str, indent: str = "") -> str:
    """Code with a list in brackets, on as few lines as fit."""
    listed = ", ".join(item.replace(" ", "\0") for item in items)  # Lines break only between items.
    if len(indent + opening + listed + closing) > LINE_LENGTH:
        lines = textwrap.wrap(f"{listed},", LINE_LENGTH - len(indent) - 4, break_on_hyphens=False)
        listed = "".join(f"\n{indent}    {line}" for line in lines) + f"\n{indent}"
    return f"{indent}{opening}{listed}{closing}\n".replace("\0", " ").replace("'", '"')


def definitions(path: Path) -> list[str]:
    """What a module offers: its classes if it is a family of operators, or else functions and their aliases.

    It is parsed, not imported, since a stale `__init__.py` may not import.
    """
    body = ast.parse(path.read_text()).body
    if path.parent.name == "_operators":
        names = [it.name for it in body if isinstance(it, ast.ClassDef)]
    else:
        names = [it.name for it in body if isinstance(it, ast.FunctionDef)]
        names += [
            it.targets[0].id for it in body if isinstance(it, ast.Assign) and it.targets[0].id.islower()
        ]
    return sorted(name for name in names if not name.startswith("_"))


def modules(package: str, *left_out: str) -> list[Path]:
    return [it for it in sorted((PACKAGE / package).glob("*.py")) if it.stem not in ("__init__", *left_out)]


def offered_by(package: str, *left_out: str) -> dict[str, list[str]]:
    return {path.stem: names for path in modules(package, *left_out) if (names := definitions(path))}


def operator_exports() -> tuple[Path, str]:
    """The `__init__.py` of the operators: imports for a type checker, and a table to import them late."""
    offered = offered_by("_operators", "base")
    text = f"{UNFORMATTED}if _typing.TYPE_CHECKING:\n"
    for family, names in offered.items():
        text += listing(f"from .{family} import (", [f"{name} as {name}" for name in names], ")", "    ")
    text += "\n_NAMES = _list_families(\n"
    for family, names in offered.items():
        lines = textwrap.wrap(" ".join(names), LINE_LENGTH - len(family) - 10)
        text += f'    {family}="' + ' "\n        "'.join(lines) + '",\n'
    return with_tail(PACKAGE / "_operators" / "__init__.py", text + ")\n")


def exports(package: str, *left_out: str) -> tuple[Path, str]:
    """The `__init__.py` of a package of functions."""
    offered = offered_by(package, *left_out)
    text = UNFORMATTED
    text += "".join(listing(f"from .{module} import (", names, ")") for module, names in offered.items())
    quoted = sorted(f'"{name}"' for names in offered.values() for name in names)
    return with_tail(PACKAGE / package / "__init__.py", text + "\n" + listing("__all__ = [", quoted, "]"))


def sources() -> Iterator[tuple[Path, str]]:
    """Each generated source file and its text. A file must be written before the next is asked for."""
    yield operator_exports()
    from scripts.generate.functions import functions  # It imports the file above.

    for package in ("ops", "vision"):
        helpers = runpy.run_path(str(PACKAGE / package / "_arguments.py"))
        hand_written = [
            name for path in modules(package, "_derived", "_arguments") for name in definitions(path)
        ]
        yield with_tail(
            PACKAGE / package / "_derived.py", functions(helpers, package == "vision", hand_written)
        )
        yield exports(package, "_arguments")
