"""Operators that call subgraphs, and those that read and write resource variables.

A variable that a subgraph uses becomes one more input of it, and one more output if it is assigned there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._schema import pick
from lanewise_tflite._site import Converter, Site, scalar
from lanewise_tflite._state import Handle, Variable

_Branch: TypeAlias = Callable[[Site, Sequence[Value]], Sequence[Value]]
"""Adds nodes that read the arguments, and gives its results."""


def _call(subgraph: int, site: Site, arguments: Sequence[Value]) -> Sequence[Value]:
    return site.scope.call(subgraph, arguments)


def _composite(site: Site) -> Sequence[Value]:
    return site.scope.call(site.options(_options.Composite).decomposition_subgraph, site.inputs)


def _if(site: Site) -> Sequence[Value]:
    options, (condition, *arguments) = site.options(_options.If), site.inputs
    branches = partial(_call, options.then_subgraph), partial(_call, options.else_subgraph)
    return _choose(site, condition, branches, arguments)


def _case(site: Site) -> Sequence[Value]:
    """The first input picks a subgraph. If it is out of range, the last one runs."""
    subgraphs = site.options(_options.Case).subgraphs
    site.scope.importing.limits.check("nesting", site.scope.depth + len(subgraphs), str(site))

    def from_case(number: int, site: Site, inputs: Sequence[Value]) -> Sequence[Value]:
        if number == len(subgraphs) - 1:
            return _call(subgraphs[number], site, inputs[1:])
        is_chosen = site.add(ops.Equal(), inputs[0], scalar(number, inputs[0]))
        branches = (
            (lambda site, inputs: _call(subgraphs[number], site, inputs[1:])),
            partial(from_case, number + 1),
        )
        return _choose(site, is_chosen, branches, inputs)

    return from_case(0, site, site.inputs)


def _choose(
    site: Site, condition: Value, branches: Sequence[_Branch], arguments: Sequence[Value]
) -> list[Value]:
    scopes, inputs = (
        [site.scope.nested(site.name) for _ in branches],
        [_parameters(arguments) for _ in branches],
    )
    results = [
        branch(replace(site, scope=scope), given)
        for branch, scope, given in zip(branches, scopes, inputs, strict=True)
    ]
    _expect_same_handles(*results)
    assigned = list(dict.fromkeys(variable for scope in scopes for variable in scope.state.assigned))
    used = list(dict.fromkeys([*assigned, *(it for scope in scopes for it in scope.state.parameters)]))
    then_branch, else_branch = (
        scope.builder.program(
            [*_not_constant(given), *map(scope.state.parameter, used)],
            [*outputs, *map(scope.state.read, assigned)],
        )
        for scope, given, outputs in zip(scopes, inputs, results, strict=True)
    )
    captured = *_not_constant(arguments), *map(site.scope.state.read, used)
    chosen = site.add_all(ops.If(then_branch, else_branch), condition, *captured)
    site.scope.state.assigned.update(zip(assigned, chosen[len(results[0]) :], strict=True))
    return [first if isinstance(first, Handle) else it for first, it in zip(results[0], chosen, strict=False)]


def _while(site: Site) -> Sequence[Value]:
    """What the body hands back untouched, such as weights, is captured rather than carried."""
    options, scope, values = site.options(_options.While), site.scope, site.inputs
    subgraph = pick(scope.importing.model.subgraphs, options.body_subgraph, "subgraph")
    pairs = zip(subgraph.inputs, subgraph.outputs, values, strict=True)
    carried = [
        at for at, (first, last, value) in enumerate(pairs) if first != last and not isinstance(value, Handle)
    ]
    captured = [at for at, value in enumerate(values) if at not in carried and not value.is_constant]
    (starts,) = scope.call(options.condition_subgraph, values)

    inner, inputs = scope.nested(site.name, repeats=True), _parameters(values)
    for at in carried:  # Their sizes may change.
        inputs[at] = Value(TensorType(values[at].element, (None,) * values[at].rank))
    results = inner.call(options.body_subgraph, inputs)
    _expect_same_handles(inputs, results)
    (again,) = inner.call(options.condition_subgraph, results)
    assigned = inner.state.assigned
    only_read = [variable for variable in inner.state.parameters if variable not in assigned]

    def operands(tensors: Sequence[Value], read: Callable[[Value], Value]) -> list[Value]:
        changing = [*(tensors[at] for at in carried), *map(read, assigned)]
        return [*changing, *(tensors[at] for at in captured), *map(read, only_read)]

    counters = [Value(TensorType(np.dtype(dtype), ())) for dtype in (np.int64, np.bool_)]
    body = inner.builder.program(
        [*counters, *operands(inputs, inner.state.parameter)],
        [again, *(results[at] for at in carried), *assigned.values()],
    )
    op = ops.Loop(body, len(carried) + len(assigned))
    last = site.add_all(op, None, starts, *operands(values, scope.state.read))
    scope.state.assigned.update(zip(assigned, last[len(carried) :], strict=True))
    changed = dict(zip(carried, last, strict=False))
    return [changed.get(at, value) for at, value in enumerate(values)]


def _parameters(arguments: Sequence[Value]) -> list[Value]:
    return [value if value.is_constant else Value(value.type) for value in arguments]


def _not_constant(values: Sequence[Value]) -> list[Value]:
    return [value for value in values if not value.is_constant]


def _expect_same_handles(first: Sequence[Value], second: Sequence[Value]) -> None:
    for pair in zip(first, second, strict=True):
        if any(isinstance(value, Handle) for value in pair) and pair[0].name != pair[1].name:
            raise UnsupportedError("which variable a handle names must not depend on the data")


def _var_handle(site: Site) -> Value:
    options = site.options(_options.VarHandle)
    return Handle("/".join(filter(None, (options.container, options.shared_name))) or "variable")


def _call_once(site: Site) -> Sequence[Value]:
    """The subgraph that gives variables their first values."""
    scope = site.scope.nested(site.name).inner(site.options(_options.CallOnce).subgraph)
    scope.initializes = True
    return scope.run([])


def _read_variable(site: Site) -> Value:
    variable = site.scope.importing.variable(_variable_name(site), site.element, site.declared_output.sizes)
    return site.scope.state.read(variable)


def _assign_variable(site: Site) -> Sequence[Value]:
    name, value, importing = _variable_name(site), site[1], site.scope.importing
    if not site.scope.initializes:
        variable = importing.variable(name, value.element, site.declared(1).sizes)
        site.scope.state.assigned[variable] = site.as_element(value, variable.element)
    elif value.is_constant:
        importing.variables[name] = Variable(Value(value.type, name), value.array())
    else:
        raise UnsupportedError("a variable's first value must be a constant")
    return []


def _variable_name(site: Site) -> str:
    if not isinstance(site[0], Handle):
        raise ModelError(f"{site} is not given a variable's handle")
    return site[0].name


CONVERTERS: dict[str, Converter] = {
    "ASSIGN_VARIABLE": _assign_variable,
    "CALL_ONCE": _call_once,
    "IF": _if,
    "READ_VARIABLE": _read_variable,
    "STABLEHLO_CASE": _case,
    "STABLEHLO_COMPOSITE": _composite,
    "VAR_HANDLE": _var_handle,
    "WHILE": _while,
}
