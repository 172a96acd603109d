"""CUSTOM nodes whose operators a plugin defines."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Builder, Element, Op, Quantized, Value, parse_attributes
from lanewise.plugin import operators as ops
from lanewise_tflite import _tensors
from lanewise_tflite._schema import Tensor
from lanewise_tflite._site import Converter, Site

if TYPE_CHECKING:
    from flatbuffers.flexbuffers import Ref

# A class with this field takes the bytes of its options, and reads them itself.
_RAW_FIELD = "custom_options"


def find_converter(name: str) -> Converter | None:
    """TFLite has no domains, so a custom class of any domain serves a node of its name."""
    op_type = ops.find(name, domain="*")
    return None if op_type is None else partial(_convert, op_type=op_type)


def _convert(site: Site, op_type: type[Op]) -> Sequence[Value]:
    if any(field.name == _RAW_FIELD for field in dataclasses.fields(op_type)):
        attributes: dict[str, object] = {_RAW_FIELD: site.operator.custom_options}
    else:
        attributes = _attributes(site)
    op = op_type(**parse_attributes(op_type, attributes, dtype_of=_tensors.dtype_with_code))
    inputs = [site.optional(position) for position in range(len(site.operator.inputs))]
    declared = [site.scope.subgraph.tensors[index] for index in site.operator.outputs]
    inferred = Builder(site.name).add_all(op, inputs, count=len(declared))
    elements = list(map(_element, inferred, declared))
    return site.scope.builder.add_all(op, inputs, count=len(declared), elements=elements)


def _element(inferred: Value, declared: Tensor) -> Element:
    """A real result is quantised as the file says."""
    element = _tensors.element_of(declared)
    is_quantized = isinstance(element, Quantized) and inferred.real_dtype == np.float32
    return element if is_quantized else inferred.element


def _attributes(site: Site) -> dict[str, object]:
    """The entries of options that are a FlexBuffer map, as TensorFlow's converter writes them."""
    options = site.operator.custom_options
    try:
        return _FlexMap(options).entries() if options else {}
    except Exception as error:  # The reader checks nothing, and so raises anything.
        raise ModelError(
            f"the options of {site} are damaged, or are not a FlexBuffer map of numbers, strings and lists. "
            f"A class with the field `{_RAW_FIELD}: bytes` gets them as they are"
        ) from error


class _FlexMap:
    """Reads with a budget, since items may share their bytes, and so spell far more than there is."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._budget = 16 * len(data)

    def entries(self) -> dict[str, object]:
        from flatbuffers import flexbuffers  # Here, so that other models do not wait for it.

        root = flexbuffers.GetRoot(self._data).AsMap
        pairs = ((root.Keys[index], root.Values[index]) for index in range(len(root)))
        return {str(self._scalar(key)): self._attribute(item) for key, item in pairs if not item.IsNull}

    def _attribute(self, item: Ref) -> object:
        if item.IsVector and not item.IsMap:
            vector = item.AsVector
        elif item.IsTypedVector:
            vector = item.AsTypedVector
        elif item.IsFixedTypedVector:
            vector = item.AsFixedTypedVector
        else:
            return self._scalar(item)
        return tuple(self._scalar(vector[index]) for index in range(len(vector)))

    def _scalar(self, item: Ref) -> object:
        if item.IsVector or item.IsTypedVector or item.IsFixedTypedVector:
            raise ValueError("an attribute holds no map, and no list of lists")
        value = item.Value
        self._budget -= 1 + (len(value) if isinstance(value, str | bytes) else 0)
        if self._budget < 0:
            raise ValueError("the items refer to the same bytes over and over")
        return value
