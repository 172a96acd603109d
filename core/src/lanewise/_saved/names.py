"""The names in stored files. They stay as they are when a class, a field or a module is renamed.

A public operator is stored under its public name and fields, which no release may change. The tables here
cover the rest. tests/core/format_1_names.json lists all that files may hold, so a rename that needs an entry
here fails a test.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from lanewise import _operators as operators
from lanewise._ir.op import Op


class Stored(NamedTuple):
    """What an operator's stored name stands for today."""

    op_type: type[Op]
    renamed_fields: Mapping[str, str] = {}  # From the stored name to today's.


# The operators that core's passes and expansions make, by their stored names.
OPERATORS = {
    "Checked": Stored(operators.Checked),
    "DynamicConv": Stored(operators.DynamicConv),
    "DynamicMatMul": Stored(operators.DynamicMatMul),
    "FusedAttention": Stored(operators.FusedAttention),
    "HarrisResponse": Stored(operators.HarrisResponse),
    "IntegerAveragePool": Stored(operators.IntegerAveragePool),
    "QuantizedLookup": Stored(operators.QuantizedLookup),
    "Reinterpret": Stored(operators.Reinterpret),
    "SelectCorners": Stored(operators.SelectCorners),
    "Sizes": Stored(operators.Sizes),
    "SuppressNonMaxima": Stored(operators.SuppressNonMaxima),
}

# By format version, the function that turns an index of that version into one of the next.
MIGRATIONS: dict[int, Callable[[Any], Any]] = {}

# Release 0.1.0 pickled a graph as plain objects, so such pickles name each operator by its module then.
_PICKLED_MODULES = (
    "activation algebra attention bits blocks control convolution detection elementwise image image_color "
    "image_corners image_geometry indexing integer matrix movement normalize pooling quantize random "
    "rare_activation rare_normalize rare_pooling recurrent reduce resize sampling selection shape spectral"
)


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


def serve_pickled_modules() -> None:
    """Let each module that a pickle may name give any operator, wherever its class now stands."""

    def operator_type(name: str) -> type[Op]:
        if not name[0].isupper() or (row := _find(name)) is None:
            raise AttributeError(f"there is no operator called {name!r}")
        return row.op_type

    for family in _PICKLED_MODULES.split():
        path = f"{operators.__name__}.{family}"
        vars(sys.modules.setdefault(path, ModuleType(path)))["__getattr__"] = operator_type


def _find(name: str) -> Stored | None:
    if name in OPERATORS:
        return OPERATORS[name]
    op_type = operators.find(name)
    return Stored(op_type) if op_type else None
