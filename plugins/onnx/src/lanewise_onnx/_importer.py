"""Turns an ONNX file into a network, node by node."""

from __future__ import annotations

import graphlib
from collections.abc import Collection, Mapping, Sequence

from lanewise import InputError, ModelError, UnsupportedError
from lanewise.plugin import Builder, Dim, Limits, ModelFile, Network, TensorInfo, Value
from lanewise_onnx import _flattening, _functions, _optionals, _sequences
from lanewise_onnx._converters import find_converter
from lanewise_onnx._proto import (
    FIRST_IR_WITH_OVERRIDES,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    ValueInfo,
)
from lanewise_onnx._scope import Importing, Scope, Skipped
from lanewise_onnx._site import NO_SUCH_OPERATOR, Site
from lanewise_onnx._wire import Source

NEWEST_OPSET = 29
_READ_SEQUENCES = {*_sequences.CONVERTERS, *_optionals.CONVERTERS, "SequenceMap"}


def import_model(
    file: ModelFile, limits: Limits, lengths: Mapping[str, int | None], inputs: Collection[str]
) -> Network:
    """`inputs` names the initialisers that become inputs with defaults."""
    model = ModelProto.parse(Source(file).root(), limits)
    graph = model.graph
    _check_options(file, graph, lengths, inputs)
    importing = Importing(
        limits, {function.key: function for function in model.functions}, _add_nodes, lengths
    )
    scope = Scope(importing, Builder(), model.opsets)
    listed = [info for info in graph.inputs if info.name in graph.initializers]
    free = [info for info in graph.inputs if info.name not in graph.initializers]
    free += [info for info in listed if info.name in inputs]
    values = [value for info in free for value in _flattening.add_input(scope, info)]
    constants = {name: tensor for name, tensor in graph.initializers.items() if name not in inputs}
    try:
        items = scope.run_items(graph._replace(initializers=constants))
        if None in values:
            raise Skipped
    except Skipped:
        raise importing.refusals.error() from None
    if not items:
        raise ModelError(f"{file} has no outputs")
    outputs = [
        (info._replace(name=name), value)
        for info, item in zip(graph.outputs, items, strict=True)
        for name, value in _flattening.flatten_output(info.name, item).items()
    ]
    overridable = [
        _describe_output(info, value)
        for info in listed
        if model.ir_version >= FIRST_IR_WITH_OVERRIDES
        and info.name in constants
        and (value := scope.values.get(info.name))
    ]
    return Network(
        scope.builder.program(filter(None, values), (value for _, value in outputs)),
        tuple(_describe_output(*output) for output in outputs),
        model.metadata,
        {name: graph.initializers[name].constant(limits).array() for name in inputs},
        tuple(overridable),
        (lambda names: import_model(file, limits, lengths, {*inputs, *names})) if overridable else None,
    )


def _check_options(file: ModelFile, graph: GraphProto, lengths: object, inputs: object) -> None:
    if not isinstance(lengths, Mapping) or not isinstance(inputs, list | tuple | set | frozenset):
        raise InputError("`lengths` must be a dict by name, and `inputs` a list of names")
    declared = {info.name: info for info in graph.inputs}
    for name in inputs:
        if name not in declared or name not in graph.initializers:
            raise InputError(f"{file} has no initialiser {name!r} that is also an input")
    for name in lengths:
        if name not in declared or not (declared[name].inside_sequence or declared[name].inside_optional):
            raise InputError(f"{file} has no input {name!r} that is a sequence or an optional")


def _add_nodes(scope: Scope, nodes: Sequence[NodeProto]) -> None:
    for node in _in_running_order(nodes):
        if scope.skipped and not scope.skipped.isdisjoint(node.reads):
            _note_missing_operators(scope, node)
            scope.skipped.update(node.outputs)
            continue
        try:
            _convert(scope, node)
        except UnsupportedError as error:
            scope.skip(f"{node.title}: {error}", node.label, node.outputs)
        except Skipped:
            scope.skipped.update(node.outputs)


def _convert(scope: Scope, node: NodeProto) -> None:
    for name in node.reads:
        if name not in scope.values:
            _check_is_sequence(scope, name, node)
    site = Site(scope, node)
    if not node.domain and site.opset < 1:
        raise ModelError(f"the model uses {node.op_type}, but names no opset of ONNX's own")
    if not node.domain and site.opset > NEWEST_OPSET:
        raise UnsupportedError(f"opset {site.opset} is newer than {NEWEST_OPSET}, the newest that is known")
    scope.builder.name = site.name
    if function := scope.importing.functions.get((node.domain, node.op_type, node.overload)):
        outputs: Sequence[Value] = _call(scope, function, site)
    elif converter := find_converter(node):
        outputs = site.convert(converter)
    else:
        outputs = _call(scope, _functions.standard_function(site), site)
    if len(outputs) < site.count and not any(map(scope.has, node.outputs)):
        raise ModelError(f"{site} has {len(outputs)} outputs, not {site.count}")
    for name, value in zip(node.outputs, outputs, strict=False):
        if name and not scope.is_sequence(name):
            scope.define(name, value)


def _call(scope: Scope, function: FunctionProto, site: Site) -> list[Value]:
    """Add `function`'s body in place of the node at `site`."""
    if len(site.inputs) > len(function.inputs) or site.count > len(function.outputs):
        raise ModelError(f"{site} has more inputs or outputs than its function")
    inner = scope.inner(
        scope.builder,
        {name: site.input(index) for index, name in enumerate(function.inputs)},
        opsets={**scope.opsets, **function.opsets},
        arguments={**function.defaults, **site.attributes},
        caller=site.name,
    )
    return inner.run_nodes(function.nodes, function.outputs[: site.count])


def _check_is_sequence(scope: Scope, name: str, reader: NodeProto) -> None:
    if not scope.is_sequence(name):
        raise ModelError(f"{reader.label!r} ({reader.title}) reads {name!r}, which nothing computes")
    operands = reader.inputs[:2] if reader.op_type == "Loop" else reader.inputs  # A Loop may carry one.
    if reader.op_type not in _READ_SEQUENCES and name in operands:
        raise UnsupportedError("a sequence cannot be its input")


def _note_missing_operators(scope: Scope, node: NodeProto) -> None:
    """Without its inputs' types, all that can be said of a node is whether its operator exists."""
    key = node.domain, node.op_type, node.overload
    if not (key in scope.importing.functions or find_converter(node) or _functions.has_body(node)):
        scope.importing.refusals.add(f"{node.title}: {NO_SUCH_OPERATOR}", node.label)
    for attribute in node.attributes.values():
        for inner in attribute.nodes if isinstance(attribute, GraphProto) else ():
            _note_missing_operators(scope, inner)


def _in_running_order(nodes: Sequence[NodeProto]) -> Sequence[NodeProto]:
    """The standard wants nodes sorted, but some editors and converters leave them otherwise."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.outputs}
    if all(producers.get(name, -1) < index for index, node in enumerate(nodes) for name in node.reads):
        return nodes
    needs = {i: [producers[name] for name in node.reads if name in producers] for i, node in enumerate(nodes)}
    try:
        return [nodes[index] for index in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise ModelError(f"the graph has a cycle through {nodes[error.args[1][0]].label!r}") from None


def _describe_output(declared: ValueInfo, value: Value) -> TensorInfo:
    """What inference found, filled in with what the file says."""
    shape, stated = value.type.shape, declared.shape
    if shape is None:
        shape = stated
    elif stated is not None and len(stated) == len(shape):
        shape = tuple(map(_better_known, shape, stated))
    return TensorInfo(declared.name, shape, value.dtype)


def _better_known(inferred: Dim, stated: Dim) -> Dim:
    return stated if inferred is None or (isinstance(inferred, str) and isinstance(stated, str)) else inferred
