"""A neutral network as JSON, with its constants in sections. `decode` is the inverse.

Values and operators stand once each in tables, and nodes refer to them by number. Only inputs and constants
carry shapes: reading infers the rest again, which validates every node.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._errors import UnsupportedError
from lanewise._ir import registry
from lanewise._ir.constant import Constant
from lanewise._ir.graph import Network, Program
from lanewise._ir.op import Op
from lanewise._ir.types import Element, Quantized, TensorInfo
from lanewise._ir.value import Value
from lanewise._saved.container import Section, Writer
from lanewise._saved.names import stored_form


def encode_network(network: Network, inputs: Sequence[TensorInfo], writer: Writer) -> dict[str, Any]:
    """`inputs` has the user's labels for sizes, which the program has lost."""
    encoder = _Encoder(writer)
    program = encoder.program(network.program)
    for number, info in zip(program["inputs"], inputs, strict=True):
        encoder.values[number]["shape"] = info.shape
    return {
        "program": program,
        "outputs": [{"name": info.name, "shape": info.shape} for info in network.outputs],
        "defaults": {name: encoder.value(Value.of(array)) for name, array in network.defaults.items()},
        "metadata": dict(network.metadata),
        "elements": [encoder.attribute(element) for element in encoder.elements],
        "values": encoder.values,
        "operators": encoder.operators,
    }


class _Encoder:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.elements: dict[Element, int] = {}
        self.values: list[dict[str, Any]] = []
        self.operators: list[Any] = []
        self._numbers: dict[Value | str, int] = {}
        self._sections: dict[Constant, Section] = {}

    def program(self, program: Program) -> dict[str, Any]:
        inputs = [self.value(value) for value in program.inputs]
        for number, value in zip(inputs, program.inputs, strict=True):
            shape = value.type.shape
            self.values[number]["shape"] = shape and [dim if isinstance(dim, int) else None for dim in shape]
        nodes = [
            [
                node.name,
                self._operator(node.op),
                [value and self.value(value) for value in node.inputs],
                [self.value(value) for value in node.outputs],
            ]
            for node in program.nodes
        ]
        return {"inputs": inputs, "nodes": nodes, "outputs": [self.value(value) for value in program.outputs]}

    def value(self, value: Value) -> int:
        if value not in self._numbers:
            self._numbers[value] = len(self.values)
            entry = {
                "name": value.name,
                "element": self.elements.setdefault(value.element, len(self.elements)),
            }
            if value.constant is not None:
                if value.constant not in self._sections:
                    self._sections[value.constant] = self._writer.add(value.array())
                entry |= {"shape": value.sizes, "section": self._sections[value.constant]}
            self.values.append(entry)
        return self._numbers[value]

    def _operator(self, op: Op) -> int:
        encoded = self.attribute(op)
        number = self._numbers.setdefault(repr(encoded), len(self.operators))
        if number == len(self.operators):
            self.operators.append(encoded)
        return number

    def attribute(self, it: Any) -> Any:
        if it is None or isinstance(it, bool | int | float | str):
            return it
        if isinstance(it, np.generic):
            return it.item()
        if isinstance(it, tuple):
            return [self.attribute(item) for item in it]
        if isinstance(it, bytes):
            return {"bytes": it.hex()}
        if isinstance(it, np.dtype):
            return {"dtype": it.name}
        if isinstance(it, Quantized):
            return {"quantized": [it.storage.name, it.scale, it.zero_point, it.axis]}
        if isinstance(it, Program):
            return {"program": self.program(it)}
        if isinstance(it, Op) and registry.is_registered(type(it)):
            name, fields = stored_form(it)
            return {"op": name, "fields": {key: self.attribute(field) for key, field in fields.items()}}
        raise UnsupportedError(f"a model with the operator or attribute {it!r} cannot be saved")
