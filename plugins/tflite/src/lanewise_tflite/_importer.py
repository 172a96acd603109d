"""Turns a TFLite model into a network: subgraphs, variables, and one error for all that is unsupported."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lanewise import Error, InputError, ModelError, UnsupportedError
from lanewise.plugin import (
    Array,
    Builder,
    Limits,
    Network,
    Quantized,
    Shape,
    TensorInfo,
    TensorType,
    Unknown,
    Value,
    operators,
)
from lanewise_tflite import _control, _detection, _indexing, _layers, _maths, _movement, _recurrent, _tensors
from lanewise_tflite._schema import Model, Operator, Signature, Subgraph, Tensor, pick
from lanewise_tflite._site import Converter, Site

CONVERTERS: dict[str, Converter] = {
    **_control.CONVERTERS,
    **_detection.CONVERTERS,
    **_indexing.CONVERTERS,
    **_layers.CONVERTERS,
    **_maths.CONVERTERS,
    **_movement.CONVERTERS,
    **_recurrent.CONVERTERS,
}
_NAMES_SHOWN = 8


def import_model(model: Model, limits: Limits, signature: str | None = None) -> Network:
    if signature is None:
        return import_signature(model, limits, whole_subgraph(model, 0))
    if signature not in model.signatures:
        known = ", ".join(map(repr, model.signatures)) or "none"
        raise InputError(f"{model.file} has no signature {signature!r}; it has {known}")
    return import_signature(model, limits, model.signatures[signature])


def whole_subgraph(model: Model, index: int) -> Signature:
    """A subgraph's own inputs and outputs, by the names of their tensors."""
    subgraph = model.subgraphs[index]
    names = unique_names(subgraph)
    return Signature(index, {names[i]: i for i in subgraph.inputs}, {names[i]: i for i in subgraph.outputs})


def import_signature(
    model: Model, limits: Limits, signature: Signature, shapes: Mapping[int, Shape] | None = None
) -> Network:
    """`shapes` replaces those that the file gives the inputs, by their tensors' indices."""
    importing = Importing(model, limits)
    scope = Scope(importing, Builder(), model.subgraphs[signature.subgraph])
    if not signature.outputs:
        raise ModelError(f"{model.file} has no outputs")
    inputs = [
        scope.add_input(name, index, (shapes or {}).get(index)) for name, index in signature.inputs.items()
    ]
    outputs = dict(zip(signature.outputs, scope.run(list(signature.outputs.values())), strict=True))
    if importing.unsupported:
        raise importing.refusal()
    variables = importing.variables.values()
    inputs += [variable.initial for variable in variables]
    outputs |= {variable.initial.name: variable.current for variable in variables}
    return Network(
        scope.builder.program(inputs, outputs.values()),
        tuple(TensorInfo.of(name, value.type) for name, value in outputs.items()),
        {"description": model.description} if model.description else {},
        {variable.initial.name: variable.default for variable in variables},
    )


def unique_names(subgraph: Subgraph) -> list[str]:
    """Converters repeat names, and stripped models have none."""
    names: dict[str, None] = {}
    for index, tensor in enumerate(subgraph.tensors):
        name = tensor.name or f"tensor_{index}"
        while name in names:
            name += f"_{index}"
        names[name] = None
    return list(names)


@dataclass
class Variable:
    """State, which is an input of the network and an output of the same name."""

    initial: Value
    current: Value
    default: Array


@dataclass
class Importing:
    """What all the scopes of one model share."""

    model: Model
    limits: Limits
    operators_seen: int = 0  # A subgraph counts each time that it is called.
    variables: dict[str, Variable] = field(default_factory=dict)
    unsupported: dict[str, dict[str, None]] = field(default_factory=dict)  # Names, by reason.

    def add_variable(self, name: str, type: TensorType, default: Array | None = None) -> Variable:
        if default is None:
            self.limits.check("memory_bytes", type.size_bytes, f"variable {name!r}")
            zero = type.quantization.zero_point if type.quantization else 0
            default = np.broadcast_to(np.array(zero, type.dtype).flat[0], type.sizes)
        initial = Value(type, name)
        self.variables[name] = Variable(initial, initial, default)
        return self.variables[name]

    def refuse(self, reason: str, name: str) -> None:
        self.unsupported.setdefault(reason, {})[name] = None

    def refusal(self) -> UnsupportedError:
        lines = []
        for reason, names in self.unsupported.items():
            shown = ", ".join(map(repr, list(names)[:_NAMES_SHOWN]))
            rest = len(names) - _NAMES_SHOWN
            lines.append(f"\n  {reason} (at {shown}{f' and {rest} more' if rest > 0 else ''})")
        return UnsupportedError("the model uses what Lanewise cannot run:" + "".join(lines))


@dataclass
class Scope:
    """The tensors of one call of a subgraph, and where its nodes go."""

    importing: Importing
    builder: Builder
    subgraph: Subgraph
    depth: int = 0
    initializes: bool = False  # What it assigns to a variable is that variable's default.
    values: dict[int, Value] = field(default_factory=dict)
    handles: dict[int, str] = field(default_factory=dict)  # The variable that each resource tensor names.

    @cached_property
    def names(self) -> list[str]:
        return unique_names(self.subgraph)

    def add_input(self, name: str, index: int, shape: Shape | None) -> Value:
        tensor = self.subgraph.tensors[index]
        try:
            type = TensorType(_tensors.element_of(tensor), tensor.shape if shape is None else shape)
        except UnsupportedError as error:
            self.importing.refuse(f"input: {error}", name)
            type = _stand_in(tensor).type
        self.values[index] = Value(type, name)
        return self.values[index]

    def inner(self, index: int, builder: Builder) -> Scope:
        self.importing.limits.check("nesting", self.depth + 1, "a subgraph")
        subgraph = pick(self.importing.model.subgraphs, index, "subgraph")
        return Scope(self.importing, builder, subgraph, self.depth + 1)

    def call(self, index: int, builder: Builder, arguments: Sequence[Value]) -> list[Value]:
        """Add the nodes of another subgraph to `builder`, and return its outputs."""
        scope = self.inner(index, builder)
        scope.values.update(zip(scope.subgraph.inputs, arguments, strict=True))
        return scope.run(scope.subgraph.outputs)

    def run(self, outputs: Sequence[int]) -> list[Value]:
        self.importing.operators_seen += len(self.subgraph.operators) + len(self.subgraph.tensors) // 8 + 1
        self.importing.limits.check("nodes", self.importing.operators_seen, "the model")
        for operator in self.subgraph.operators:
            name = self.names[operator.outputs[0]] if operator.outputs else operator.name
            try:
                self._convert(Site(self, operator, name))
            except (UnsupportedError, Unknown) as error:
                self.importing.refuse(f"{operator.name}: {error}", name)
                self._skip(operator)
            except ModelError:
                if not self.importing.unsupported:  # Otherwise a stand-in may be to blame.
                    raise
                self._skip(operator)
        return [self.read(index) for index in outputs]

    def read(self, index: int) -> Value:
        tensor = self.subgraph.tensors[index]
        if tensor.is_variable and index not in self.values:
            return self.variable(index).current
        if index not in self.values:
            if tensor.is_external:
                raise UnsupportedError("weights in a separate file are not supported")
            if not tensor.data[1] and tensor.sparsity is None and all(tensor.sizes):
                raise ModelError(f"tensor {tensor.name!r} is read, but has no data and nothing computes it")
            self.values[index] = _tensors.constant(self.importing.model.file, tensor, self.importing.limits)
            self.values[index].name = self.names[index]
        return self.values[index]

    def variable(self, index: int) -> Variable:
        tensor, name = self.subgraph.tensors[index], self.names[index]
        if self.depth:
            raise UnsupportedError("variables inside subgraphs are not supported")
        if name not in self.importing.variables:
            self.importing.add_variable(name, TensorType(_tensors.element_of(tensor), tensor.sizes))
        return self.importing.variables[name]

    def _convert(self, site: Site) -> None:
        if site.operator.name not in CONVERTERS:
            raise UnsupportedError("there is no such operator")
        self.builder.name = site.name
        try:
            results = CONVERTERS[site.operator.name](site)
            results = [results] if isinstance(results, Value) else results
            outputs = [index for index in site.operator.outputs if index not in self.handles]
            for index, value in zip(outputs, results, strict=True):
                self._define(index, _as_declared(site, value, self.subgraph.tensors[index]))
        except Error:
            raise
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{site} is malformed: {error}") from error

    def _define(self, index: int, value: Value) -> None:
        if not self.depth and not (value.name and value.is_constant):
            if value.name:  # Both names must work in `outputs=`.
                value = self.builder.add(operators.Identity(), value)
            value.name = self.names[index]
        self.values[index] = value

    def _skip(self, operator: Operator) -> None:
        """Go on with stand-ins for the outputs, so that one error can name everything."""
        for index in operator.outputs:
            self.values[index] = _stand_in(self.subgraph.tensors[index])


def _stand_in(tensor: Tensor) -> Value:
    try:
        return Value(TensorType(_tensors.element_of(tensor), tensor.shape))
    except UnsupportedError:
        return Value(TensorType(np.dtype(np.float32), None))


def _as_declared(site: Site, value: Value, tensor: Tensor) -> Value:
    """The file has the last word on an output's type. TFLite's kernels that move data ignore its scale."""
    element = _tensors.element_of(tensor)
    if value.element == element:
        return value
    if value.dtype == _tensors.dtype_of(tensor):
        return site.as_element(value, element)
    if isinstance(element, Quantized) and value.dtype == np.float32:
        return site.scope.builder.add(operators.Quantize(), value, element=element)
    if not isinstance(element, Quantized) and value.dtype == np.int64 and element.kind == "i":
        return site.add(operators.Cast(element), value)
    raise ModelError(f"{site} gives {value.element}, but its output is declared as {element}")
