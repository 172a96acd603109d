"""The names in stored files. They stay as they are when a class, a field or a module is renamed.

An operator is stored under its name and fields. No release may change a public one's, and the tables here
cover changes to the rest. tests/core/format_1_names.json lists all that files may hold, so a rename that
needs an entry here fails a test.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from lanewise import _operators as operators
from lanewise._ir.op import Op


class Stored(NamedTuple):
    """What an operator's stored name stands for today."""

    op_type: type[Op]
    renamed_fields: Mapping[str, str] = {}  # From the stored name to today's.


# By their stored names, the operators whose class or fields have been renamed since a release stored them.
OPERATORS: dict[str, Stored] = {}

# By format version, the function that turns an index of that version into one of the next.
MIGRATIONS: dict[int, Callable[[Any], Any]] = {}


def stored_form(op: Op) -> tuple[str, dict[str, Any]]:
    """The name and the fields under which `op` is written."""
    rows = ((name, row) for name, row in OPERATORS.items() if row.op_type is type(op))
    name, row = next(rows, (op.full_name, Stored(type(op))))
    as_stored = {today: stored for stored, today in row.renamed_fields.items()}
    return name, {as_stored.get(it.name, it.name): getattr(op, it.name) for it in dataclasses.fields(op)}


def restore(name: str, fields: Mapping[str, Any]) -> Op | None:
    """The inverse of `stored_form`, or None if no operator has that name."""
    row = _find(name)
    return row and row.op_type(**{row.renamed_fields.get(key, key): it for key, it in fields.items()})


def _find(name: str) -> Stored | None:
    if name in OPERATORS:
        return OPERATORS[name]
    op_type = operators.find(name)
    return Stored(op_type) if op_type else None
