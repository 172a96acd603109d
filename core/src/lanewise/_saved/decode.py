"""The network in a saved model's index."""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

import numpy as np

from lanewise import _discovery
from lanewise._api.files import ModelFile
from lanewise._errors import ModelError, UnsupportedError
from lanewise._ir.builder import Builder
from lanewise._ir.constant import Constant
from lanewise._ir.graph import Network, Program
from lanewise._ir.op import Op
from lanewise._ir.types import Array, DType, Quantized, Shape, TensorInfo, TensorType
from lanewise._ir.value import Value
from lanewise._saved.container import Section, read_section
from lanewise._saved.names import restore


def decode_network(encoded: dict[str, Any], file: ModelFile) -> Network:
    decoder = _Decoder(encoded, file)
    program = decoder.program(encoded["program"])
    outputs = tuple(
        TensorInfo.of(str(info["name"]), TensorType(value.element, _shape(info["shape"])))
        for info, value in zip(encoded["outputs"], program.outputs, strict=True)
    )
    defaults = {name: decoder.constant(number).array() for name, number in encoded["defaults"].items()}
    return Network(program, outputs, dict(encoded["metadata"]), defaults)


def decode_dtype(name: str) -> DType:
    if name not in np.sctypeDict:
        try:
            importlib.import_module("ml_dtypes")
        except ImportError as error:
            raise UnsupportedError(f"the type {name!r} needs the package ml_dtypes") from error
    dtype = np.dtype(np.sctypeDict[name])
    if dtype.kind not in "biufV" or not dtype.itemsize:
        raise ValueError(f"{name!r} is not a type of numbers")
    return dtype


class _Decoder:
    def __init__(self, encoded: dict[str, Any], file: ModelFile) -> None:
        self._file = file
        self._entries, self._encoded_operators = encoded["values"], encoded["operators"]
        self._elements = [self._attribute(element) for element in encoded["elements"]]
        self._operators: dict[int, Op] = {}
        self._constants: dict[int, Value] = {}
        self._sources: dict[tuple[Section, TensorType], Constant] = {}

    def program(self, encoded: dict[str, Any]) -> Program:
        values = {number: self._declared(number) for number in encoded["inputs"]}
        inputs, builder = list(values.values()), Builder()

        def find(number: int | None) -> Any:
            return None if number is None else values.get(number) or self.constant(number)

        for name, op, read, made in encoded["nodes"]:
            elements = [self._elements[self._entries[number]["element"]] for number in made]
            outputs = builder.add_all(
                self._operator(op), [*map(find, read)], count=len(made), elements=elements, name=str(name)
            )
            for number, value in zip(made, outputs, strict=True):
                value.name, values[number] = str(self._entries[number]["name"]), value
        return Program(tuple(inputs), tuple(builder.nodes), tuple(map(find, encoded["outputs"])))

    def constant(self, number: int) -> Value:
        if number not in self._constants:
            value = self._constants[number] = self._declared(number)
            section = Section(*self._entries[number]["section"])
            if (
                value.type.size_bytes != section.size_bytes
                or section.offset + section.size_bytes > self._file.size_bytes
            ):
                raise ValueError(f"{value} does not fit its section")
            stored = TensorType(value.dtype, value.sizes)
            if (section, stored) not in self._sources:
                self._sources[section, stored] = Constant(partial(_read, self._file, section, stored))
            value.constant = self._sources[section, stored]
        return self._constants[number]

    def _declared(self, number: int) -> Value:
        entry = self._entries[number]
        return Value(TensorType(self._elements[entry["element"]], _shape(entry["shape"])), str(entry["name"]))

    def _operator(self, number: int) -> Op:
        if number not in self._operators:
            self._operators[number] = self._attribute(self._encoded_operators[number])
        return self._operators[number]

    def _attribute(self, it: Any) -> Any:
        match it:
            case list():
                return tuple(map(self._attribute, it))
            case {"op": name, "fields": fields}:
                return _restored(name, {key: self._attribute(field) for key, field in fields.items()})
            case {"dtype": name}:
                return decode_dtype(name)
            case {"quantized": [storage, scale, zero_point, axis]}:
                return Quantized.of(decode_dtype(storage), scale, zero_point, axis)
            case {"program": program}:
                return self.program(program)
            case {"bytes": digits}:
                return bytes.fromhex(digits)
            case dict():
                raise ModelError(f"{self._file} has an attribute of an unknown kind: {list(it)}")
        return it


def _restored(name: str, fields: dict[str, Any]) -> Op:
    _discovery.plugins()  # One may define it.
    found = restore(name, fields)
    if found is None:
        raise UnsupportedError(
            f"the saved model uses the operator {name!r}; install the plugin that defines it"
        )
    return found


def _shape(dims: Any) -> Shape | None:
    if dims is not None and not all(
        dim is None or type(dim) is str or (type(dim) is int and dim >= 0) for dim in dims
    ):
        raise ValueError(f"{dims} is not a shape")
    return None if dims is None else tuple(dims)


def _read(file: ModelFile, section: Section, type: TensorType) -> Array:
    return read_section(file, section).view(type.dtype).reshape(type.sizes)
