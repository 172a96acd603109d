"""Operators that call subgraphs, and those that read and write resource variables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Builder, Program, TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._schema import pick
from lanewise_tflite._scope import Variable
from lanewise_tflite._site import Converter, Site


def _composite(site: Site) -> Sequence[Value]:
    subgraph = site.options(_options.Composite).decomposition_subgraph
    return site.scope.call(subgraph, site.scope.builder, site.inputs)


def _if(site: Site) -> Sequence[Value]:
    options, (condition, *arguments) = site.options(_options.If), site.inputs
    captured = [value for value in arguments if not value.is_constant]

    def branch(index: int) -> Program:
        builder, inputs = Builder(site.name), _parameters(arguments)
        outputs = site.scope.call(index, builder, inputs)
        return builder.program([value for value in inputs if not value.is_constant], outputs)

    op = ops.If(branch(options.then_subgraph), branch(options.else_subgraph))
    return site.add_all(op, condition, *captured)


def _while(site: Site) -> Sequence[Value]:
    """What the body hands back untouched, such as weights, is captured rather than carried."""
    options, scope, values = site.options(_options.While), site.scope, site.inputs
    subgraph = pick(scope.importing.model.subgraphs, options.body_subgraph, "subgraph")
    pairs = zip(subgraph.inputs, subgraph.outputs, values, strict=True)
    carried = [at for at, (first, last, _) in enumerate(pairs) if first != last]
    captured = [at for at, value in enumerate(values) if at not in carried and not value.is_constant]

    builder, inputs = Builder(site.name), _parameters(values)
    for at in carried:  # Their sizes may change.
        inputs[at] = Value(TensorType(values[at].element, (None,) * values[at].rank))
    results = scope.call(options.body_subgraph, builder, inputs)
    (again,) = scope.call(options.condition_subgraph, builder, results)
    counters = [Value(TensorType(np.dtype(dtype), ())) for dtype in (np.int64, np.bool_)]
    body_inputs = [*counters, *(inputs[at] for at in carried + captured)]
    body = builder.program(body_inputs, [again, *(results[at] for at in carried)])

    (first,) = scope.call(options.condition_subgraph, scope.builder, values)
    last = site.add_all(ops.Loop(body, len(carried)), None, first, *(values[at] for at in carried + captured))
    changed = dict(zip(carried, last, strict=True))
    return [changed.get(at, value) for at, value in enumerate(values)]


def _parameters(arguments: Sequence[Value]) -> list[Value]:
    return [value if value.is_constant else Value(value.type) for value in arguments]


def _var_handle(site: Site) -> Sequence[Value]:
    options, (index,) = site.options(_options.VarHandle), site.operator.outputs
    site.scope.handles[index] = "/".join(filter(None, (options.container, options.shared_name))) or "variable"
    return []


def _call_once(site: Site) -> Sequence[Value]:
    """The subgraph that gives variables their first values."""
    scope = site.scope.inner(site.options(_options.CallOnce).subgraph, Builder())
    scope.initializes = True
    return scope.run([])


def _read_variable(site: Site) -> Value:
    return site.scope.importing.variable(_handle(site), site.element, site.declared_output.sizes).current


def _assign_variable(site: Site) -> Sequence[Value]:
    name, value, importing = _handle(site), site[1], site.scope.importing
    if not site.scope.initializes:
        variable = importing.variable(name, value.element, site.declared(1).sizes)
        variable.current = site.as_element(value, variable.initial.element)
    elif value.is_constant:
        initial = Value(value.type, name)
        importing.variables[name] = Variable(initial, initial, value.array())
    else:
        raise UnsupportedError("a variable's first value must be a constant")
    return []


def _handle(site: Site) -> str:
    if site.scope.depth and not site.scope.initializes:
        raise UnsupportedError("variables inside subgraphs are not supported")
    if site.operator.inputs[0] not in site.scope.handles:
        raise ModelError(f"{site} is not given a variable's handle")
    return site.scope.handles[site.operator.inputs[0]]


CONVERTERS: dict[str, Converter] = {
    "ASSIGN_VARIABLE": _assign_variable,
    "CALL_ONCE": _call_once,
    "IF": _if,
    "READ_VARIABLE": _read_variable,
    "STABLEHLO_COMPOSITE": _composite,
    "VAR_HANDLE": _var_handle,
    "WHILE": _while,
}
