"""If, Loop and Scan. ONNX's subgraphs see the names around them; ours are handed what they capture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Builder, Program, TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_onnx import _unrolling
from lanewise_onnx._appends import with_scanned_appends
from lanewise_onnx._proto import GraphProto
from lanewise_onnx._sequences import extended, stack_of
from lanewise_onnx._site import Converter, Site

_Captured = Mapping[Value, TensorType]
"""The outer values that a subgraph reads, and the type that each has inside it."""

_COUNTER_TYPES = TensorType(np.dtype(np.int64), ()), TensorType(np.dtype(np.bool_), ())


def _if(site: Site) -> Sequence[Value]:
    branches = site.take("then_branch", GraphProto), site.take("else_branch", GraphProto)
    condition = site.required(0)
    if condition.is_constant and condition.array().size == 1:
        taken = branches[0 if condition.array().item() else 1]
        inner = site.scope.inner(site.scope.builder, {})
        for name in taken.captures:
            inner.bind(name, site.scope.item(name))
        return site.give(inner.run_items(taken))
    captured = _captured(site, *branches)
    then_branch, else_branch = (_branch(site, branch, captured) for branch in branches)
    return site.add_all(ops.If(then_branch, else_branch), [condition, *captured])


def _branch(site: Site, graph: GraphProto, captured: _Captured) -> Program:
    """A branch that does not fit the known shapes may never be taken, so it is retried with vaguer ones."""
    for vaguer in (_rank_only, _element_only):
        try:
            return _body(site, graph, [], captured)
        except ModelError:
            captured = {value: vaguer(type) for value, type in captured.items()}
    return _body(site, graph, [], captured)


def _loop(site: Site) -> Sequence[Value]:
    graph = site.take("body", GraphProto)
    if _unrolling.can_unroll(site, graph):
        return _unrolling.unroll(site, graph)
    lists = [at for at, name in enumerate(site.node.inputs) if site.scope.is_sequence(name)]
    graph = with_scanned_appends(graph, lists)
    carried = [site.required(at) for at in range(2, len(site.inputs)) if at not in lists]
    captured = _captured(site, graph)
    body = _repeated_body(site, graph, _COUNTER_TYPES, carried, [], captured)
    inputs = [site.input(0), site.input(1), *carried, *captured]
    results = list(site.add_all(ops.Loop(body, len(carried)), inputs))
    stacks = [results.pop() for _ in lists][::-1]
    for at, stack in zip(lists, stacks, strict=True):
        results.insert(at - 2, stack)
        site.scope.stacks[site.node.outputs[at - 2]] = extended(site, site.node.inputs[at], stack)
    return results


def _scan(site: Site) -> Sequence[Value]:
    if site.opset < 9:
        raise UnsupportedError("the batched Scan of opset 8 is not supported")
    graph, count = site.take("body", GraphProto), site.take("num_scan_inputs", int)
    inputs = [site.required(index) for index in range(len(site.inputs))]
    carried, scanned = inputs[:-count], inputs[-count:]
    axes = site.attributes.get("scan_input_axes") or (0,) * len(scanned)
    slices = [_without_axis(value.type, axis) for value, axis in zip(scanned, axes, strict=True)]
    captured = _captured(site, graph)
    body = _repeated_body(site, graph, [], carried, slices, captured)
    op = site.make(ops.Scan, body=body, carried=len(carried), num_scan_inputs=count)
    return site.add_all(op, [*inputs, *captured])


def _repeated_body(
    site: Site,
    graph: GraphProto,
    counters: Sequence[TensorType],
    carried: Sequence[Value],
    slices: Sequence[TensorType],
    captured: _Captured,
) -> Program:
    """A carried value may change its sizes in every iteration, whatever the file says, and even its rank."""
    types = [_rank_only(value.type) for value in carried]
    while True:
        body = _body(site, graph, [*counters, *types, *slices], captured)
        results = body.outputs[1:] if counters else body.outputs
        settled = [
            type if _keeps_rank(type, result.type) else _element_only(type)
            for type, result in zip(types, results[: len(types)], strict=True)
        ]
        if settled == types:
            return body
        types = settled


def _keeps_rank(given: TensorType, result: TensorType) -> bool:
    """An unknown rank is taken to be the same, as most operators need one. But a scalar often broadcasts."""
    return given.shape != () if result.shape is None else _rank_only(result) == given


def _captured(site: Site, *graphs: GraphProto) -> _Captured:
    values = (_outer(site, name) for graph in graphs for name in graph.captures)
    return {value: value.type for value in values if value and not value.is_constant}


def _outer(site: Site, name: str) -> Value | None:
    """A subgraph gets a sequence as a stack."""
    return stack_of(site, name) if site.scope.is_sequence(name) else site.scope.values[name]


def _body(site: Site, graph: GraphProto, input_types: Sequence[TensorType], captured: _Captured) -> Program:
    if len(graph.inputs) != len(input_types):
        raise ModelError(f"{site} gives {len(input_types)} inputs to a subgraph of {len(graph.inputs)}")
    builder = Builder(site.name)
    inputs = [Value(type, info.name) for type, info in zip(input_types, graph.inputs, strict=True)]
    inside: dict[Value | None, Value] = {value: Value(type, value.name) for value, type in captured.items()}
    values = {name: inside.get(outer := _outer(site, name), outer) for name in graph.captures}
    stacks = {name: values.pop(name) for name in graph.captures if site.scope.is_sequence(name)}
    for info, value in zip(graph.inputs, inputs, strict=True):
        # Some exporters take the iteration and the condition as vectors of one element.
        is_vector = value.type in _COUNTER_TYPES and site.node.op_type == "Loop" and value in inputs[:2]
        is_vector = is_vector and info.shape == (1,)
        values[info.name] = builder.add(ops.Unsqueeze(), value, Value.of([0])) if is_vector else value
    outputs = site.scope.inner(builder, values, stacks=stacks).run(graph)
    return builder.program([*inputs, *inside.values()], outputs)


def _rank_only(type: TensorType) -> TensorType:
    return TensorType(type.element, None if type.shape is None else (None,) * len(type.shape))


def _element_only(type: TensorType) -> TensorType:
    return TensorType(type.element, None)


def _without_axis(type: TensorType, axis: int) -> TensorType:
    if type.shape is None:
        return type
    shape = list(type.shape)
    del shape[axis]
    return TensorType(type.element, tuple(shape))


CONVERTERS: dict[str, Converter] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceMap": _unrolling.sequence_map,
}
