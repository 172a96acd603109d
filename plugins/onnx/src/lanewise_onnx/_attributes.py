"""Fills an operator's fields from a node's attributes, by name and by the fields' annotations."""

from __future__ import annotations

import dataclasses
import re
import types
import typing
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, cast

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Op
from lanewise_onnx._dtypes import dtype_of

# Hints for training or for precision. Our operators always sum in float32 or better.
_WITHOUT_EFFECT = {"consumed_inputs", "is_test", "momentum", "softmax_precision", "stash_type"}


def make_op(op_type: type[Op], attributes: Mapping[str, Any], fields: Mapping[str, Any]) -> Op:
    """`fields` are taken as they are. Raises TypeError if an attribute is missing or of the wrong type."""
    filled = {}
    annotations = _annotations(cast(type, op_type)) if attributes else {}
    for name, value in attributes.items():
        field = _snake_case(name)
        if field in annotations:
            filled[field] = _convert(name, value, annotations[field])
        elif name not in _WITHOUT_EFFECT:
            raise UnsupportedError(f"the attribute {name!r} is not known")
    return op_type(**{**filled, **fields})


@lru_cache(maxsize=256)
def _snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


@cache
def _annotations(op_type: type) -> dict[str, Any]:
    hints = typing.get_type_hints(op_type)
    return {field.name: hints[field.name] for field in dataclasses.fields(op_type)}


def _convert(name: str, value: Any, annotation: Any) -> Any:
    if annotation is type(value):
        return value
    if annotation in (bool, float) and type(value) is int:
        return annotation(value)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        if value == 0 and typing.get_origin(arguments[0]) is np.dtype:
            return None  # TensorProto.UNDEFINED.
        return _convert(name, value, arguments[0])
    if origin is tuple and type(value) is tuple:
        return tuple([_convert(name, item, arguments[0]) for item in value])
    if np.dtype in (origin, annotation) and type(value) is int:
        return dtype_of(value)
    if origin is typing.Literal and value in arguments:
        return value
    raise TypeError(f"the attribute {name!r} cannot be {value!r:.60}")
