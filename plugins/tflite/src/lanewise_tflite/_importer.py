"""Turns a TFLite model into a network, operator by operator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from lanewise import Error, InputError, ModelError, UnsupportedError
from lanewise.plugin import Builder, Limits, ModelFile, Network, Quantized, Shape, TensorInfo, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import (
    _audio,
    _complex,
    _control,
    _custom,
    _detection,
    _indexing,
    _layers,
    _maths,
    _movement,
    _rectifiers,
    _recurrent,
    _scattering,
    _softmax,
    _stablehlo,
    _stablehlo_indexing,
    _tensors,
    _transposed,
    _unpooling,
)
from lanewise_tflite._builtins import BUILTINS
from lanewise_tflite._parts import Parts
from lanewise_tflite._schema import Model, Operator, Signature, Tensor
from lanewise_tflite._scope import Importing, Scope
from lanewise_tflite._site import Converter, Site
from lanewise_tflite._state import Handle

CONVERTERS: dict[str, Converter] = {
    **_audio.CONVERTERS,
    **_control.CONVERTERS,
    **_detection.CONVERTERS,
    **_indexing.CONVERTERS,
    **_layers.CONVERTERS,
    **_maths.CONVERTERS,
    **_movement.CONVERTERS,
    **_rectifiers.CONVERTERS,
    **_recurrent.CONVERTERS,
    **_scattering.CONVERTERS,
    **_softmax.CONVERTERS,
    **_stablehlo.CONVERTERS,
    **_stablehlo_indexing.CONVERTERS,
    **_transposed.CONVERTERS,
    **_unpooling.CONVERTERS,
}


def import_model(file: ModelFile, limits: Limits, signature: str | None) -> Network:
    model = Model.parse(file, limits)
    if signature is None:
        return import_signature(model, limits, whole_subgraph(model, 0), {})
    if signature not in model.signatures:
        known = ", ".join(map(repr, model.signatures)) or "none"
        raise InputError(f"{file} has no signature {signature!r}; it has {known}")
    return import_signature(model, limits, model.signatures[signature], {})


def whole_subgraph(model: Model, index: int) -> Signature:
    """A subgraph's own inputs and outputs, by the names of their tensors."""
    subgraph = model.subgraphs[index]
    names = subgraph.names
    return Signature(index, {names[i]: i for i in subgraph.inputs}, {names[i]: i for i in subgraph.outputs})


def import_signature(
    model: Model, limits: Limits, signature: Signature, shapes: Mapping[int, Shape]
) -> Network:
    """`shapes` replaces those that the file gives the inputs, by their tensors' indices."""
    importing = Importing(model, limits, _add_operator)
    scope = Scope(importing, Builder(), model.subgraphs[signature.subgraph])
    if not signature.outputs:
        raise ModelError(f"{model.file} has no outputs")
    inputs = [scope.add_input(name, index, shapes.get(index)) for name, index in signature.inputs.items()]
    outputs = dict(zip(signature.outputs, scope.run(list(signature.outputs.values())), strict=True))
    if importing.refusals:
        raise importing.refusals.error()
    variables = importing.variables.values()
    inputs += [variable.initial for variable in variables]
    outputs |= {variable.initial.name: scope.state.read(variable.initial) for variable in variables}
    return Network(
        scope.builder.program(inputs, outputs.values()),
        tuple(TensorInfo.of(name, value.type) for name, value in outputs.items()),
        {"description": model.description} if model.description else {},
        {variable.initial.name: variable.default for variable in variables},
    )


def _add_operator(scope: Scope, operator: Operator, name: str) -> None:
    scope.builder.name = name
    site = Site(scope, operator, name)
    try:
        for index, result in zip(operator.outputs, _converted(site), strict=True):
            if isinstance(result, Parts):
                scope.parts[index] = result
            elif isinstance(result, Handle):
                scope.values[index] = result
            else:
                scope.define(index, _as_declared(site, result, scope.subgraph.tensors[index]))
    except Error:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{site} is malformed: {error}") from error


def _converted(site: Site) -> Sequence[Value | Parts]:
    name = site.operator.name
    # A plugin may define any custom operator but those that this importer has itself.
    is_open = site.operator.is_custom and (name not in CONVERTERS or name in BUILTINS.values())
    if is_open and (converter := _custom.find_converter(name)):
        return site.convert(converter)
    if name in CONVERTERS and not _complex.is_involved(site):
        return site.convert(CONVERTERS[name])
    if name in CONVERTERS or name in _complex.CONVERTERS:
        return _complex.convert(site, CONVERTERS)
    raise UnsupportedError("there is no such operator")


def _as_declared(site: Site, value: Value, tensor: Tensor) -> Value:
    """The file has the last word on an output's type. TFLite's kernels that move data ignore its scale."""
    element = _tensors.element_of(tensor)
    if value.element == element:
        return value
    if value.dtype == _tensors.dtype_of(tensor):
        return site.as_element(value, element)
    if isinstance(element, Quantized) and value.dtype == np.float32:
        return site.add(ops.Quantize(), value, element=element)
    if not isinstance(element, Quantized) and value.dtype == np.int64 and element.kind == "i":
        return site.add(ops.Cast(element), value)
    raise ModelError(f"{site} gives {value.element}, but its output is declared as {element}")
