"""Fills an operator's fields from a node's attributes, by name and by the fields' annotations."""

from __future__ import annotations

import dataclasses
import re
import types
import typing
from collections.abc import Callable, Collection, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from lanewise._errors import UnsupportedError
from lanewise._ir.op import Op
from lanewise._ir.types import DType


def parse_attributes(
    op_type: type[Op],
    attributes: Mapping[str, object],
    *,
    dtype_of: Callable[[int], DType | None],
    ignored: Collection[str] = (),
) -> dict[str, Any]:
    """For an importer: the keywords that make `op_type` from the attributes of a file's node.

    Each attribute fills the field of its name in snake case, and must suit that field's annotation. A list is
    given as a tuple. Raises `UnsupportedError` for one that has no field, and `TypeError` for a wrong type.

    Args:
        op_type: The operator's class.
        attributes: The node's attributes, by name.
        dtype_of: Gives the dtype that a number stands for in the file's format, or None if it means no type.
        ignored: The attributes that are dropped if they have no field.
    """
    filled = {}
    annotations = _annotations(op_type) if attributes else {}
    for name, value in attributes.items():
        field = _snake_case(name)
        if field in annotations:
            filled[field] = _convert(name, value, annotations[field], dtype_of)
        elif name not in ignored:
            raise UnsupportedError(f"the attribute {name!r} is not known")
    return filled


@lru_cache(maxsize=256)
def _snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _read_annotations(op_type: type) -> dict[str, Any]:
    hints = typing.get_type_hints(op_type)
    return {field.name: hints[field.name] for field in dataclasses.fields(op_type)}


_annotations: Callable[[type], dict[str, Any]] = cache(_read_annotations)


def _convert(name: str, value: Any, annotation: Any, dtype_of: Callable[[int], DType | None]) -> Any:
    if annotation is type(value):
        return value
    if annotation in (bool, float) and type(value) is int:
        return annotation(value)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        if np.dtype in (typing.get_origin(arguments[0]), arguments[0]) and type(value) is int:
            return dtype_of(value)
        return _convert(name, value, arguments[0], dtype_of)
    if origin is tuple and type(value) is tuple:
        return tuple([_convert(name, item, arguments[0], dtype_of) for item in value])
    if np.dtype in (origin, annotation) and type(value) is int and (dtype := dtype_of(value)) is not None:
        return dtype
    if origin is typing.Literal and value in arguments:
        return value
    raise TypeError(f"the attribute {name!r} cannot be {value!r:.60}")
