"""The tensors and variables that one call of a subgraph can see."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Builder, Element, Limits, Refusals, Shape, TensorType, Unknown, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _tensors
from lanewise_tflite._parts import Parts
from lanewise_tflite._schema import Model, Operator, Subgraph, Tensor, pick
from lanewise_tflite._state import State, Variable


@dataclass(eq=False, repr=False)
class Importing:
    """What all the scopes of one model share."""

    model: Model
    limits: Limits
    add_operator: Callable[[Scope, Operator, str], None]  # Converts one, which may open scopes in turn.
    operators_seen: int = 0  # A subgraph counts each time that it is called.
    variables: dict[str, Variable] = field(default_factory=dict)
    refusals: Refusals = field(default_factory=Refusals)

    def variable(self, name: str, element: Element, sizes: tuple[int, ...]) -> Value:
        """The input for the variable `name`. At its first use it is made, with zeros for its default."""
        if name not in self.variables:
            initial = Value(TensorType(element, sizes), name)
            self.limits.check("memory_bytes", initial.type.size_bytes, f"variable {name!r}")
            zero = np.array(initial.quantization.zero_point if initial.quantization else 0, initial.dtype)
            self.variables[name] = Variable(initial, np.broadcast_to(zero.flat[0], sizes))
        return self.variables[name].initial


@dataclass(eq=False, repr=False)
class Scope:
    """The tensors of one call of a subgraph, and where its nodes go."""

    importing: Importing
    builder: Builder
    subgraph: Subgraph
    state: State = field(default_factory=State)
    depth: int = 0
    prefix: str = ""  # Keeps the names of its variable tensors apart from those of other subgraphs.
    initializes: bool = False  # What it assigns to a variable is that variable's default.
    values: dict[int, Value] = field(default_factory=dict)
    packed: dict[int, tuple[Value, Value]] = field(default_factory=dict)  # Blockwise codes and scales.
    parts: dict[int, Parts] = field(default_factory=dict)  # Complex tensors.

    def add_input(self, name: str, index: int, shape: Shape | None) -> Value:
        tensor = self.subgraph.tensors[index]
        try:
            type = TensorType(_tensors.element_of(tensor), tensor.shape if shape is None else shape)
        except UnsupportedError as error:
            self.importing.refusals.add(f"input: {error}", name)
            type = _placeholder(tensor).type
        self.values[index] = Value(type, name)
        return self.values[index]

    def nested(self, name: str, *, repeats: bool = False) -> Scope:
        """A scope whose nodes go into a program of their own: a branch, or the body of a loop."""
        return replace(self, builder=Builder(name), state=State(self.state, repeats))

    def inner(self, index: int) -> Scope:
        self.importing.limits.check("nesting", self.depth + 1, "a subgraph")
        subgraph = pick(self.importing.model.subgraphs, index, "subgraph")
        return Scope(self.importing, self.builder, subgraph, self.state, self.depth + 1, f"subgraph_{index}/")

    def call(self, index: int, arguments: Sequence[Value]) -> list[Value]:
        """Add the nodes of another subgraph, and return its outputs."""
        scope = self.inner(index)
        scope.values.update(zip(scope.subgraph.inputs, arguments, strict=True))
        return scope.run(scope.subgraph.outputs)

    def run(self, outputs: Sequence[int]) -> list[Value]:
        self.importing.operators_seen += len(self.subgraph.operators) + len(self.subgraph.tensors) // 8 + 1
        self.importing.limits.check("nodes", self.importing.operators_seen, "the model")
        for operator in self.subgraph.operators:
            name = self.subgraph.names[operator.outputs[0]] if operator.outputs else operator.name
            try:
                self.importing.add_operator(self, operator, name)
            except (UnsupportedError, Unknown) as error:
                self.importing.refusals.add(f"{operator.name}: {error}", name)
                self._skip(operator)
            except ModelError:
                if not self.importing.refusals:  # Otherwise a placeholder may be to blame.
                    raise
                self._skip(operator)
        return [self.read(index) for index in outputs]

    def read(self, index: int) -> Value:
        tensor = self.subgraph.tensors[index]
        if tensor.is_variable and index not in self.values:
            return self.state.read(self.variable(index))
        if index in self.parts and index not in self.values:
            self.define(index, self.parts[index].join(self.builder))
        if index not in self.values:
            if tensor.is_external:
                raise UnsupportedError("weights in a separate file are not supported")
            if not tensor.data[1] and tensor.sparsity is None and all(tensor.sizes):
                raise ModelError(f"tensor {tensor.name!r} is read, but has no data and nothing computes it")
            self.values[index] = _tensors.constant(self.importing.model.file, tensor, self.importing.limits)
            self.values[index].name = self.subgraph.names[index]
        return self.values[index]

    def variable(self, index: int) -> Value:
        tensor, name = self.subgraph.tensors[index], self.prefix + self.subgraph.names[index]
        return self.importing.variable(name, _tensors.element_of(tensor), tensor.sizes)

    def define(self, index: int, value: Value) -> None:
        if not self.depth and not (value.name and value.is_constant):
            if value.name:  # Both names must work in `outputs=`.
                value = self.builder.add(ops.Identity(), value)
            value.name = self.subgraph.names[index]
        self.values[index] = value

    def _skip(self, operator: Operator) -> None:
        """Go on with placeholders for the outputs, so that one error can name everything."""
        for index in operator.outputs:
            self.values[index] = _placeholder(self.subgraph.tensors[index])


def _placeholder(tensor: Tensor) -> Value:
    try:
        return Value(TensorType(_tensors.element_of(tensor), tensor.shape))
    except UnsupportedError:
        return Value(TensorType(np.dtype(np.float32), None))
