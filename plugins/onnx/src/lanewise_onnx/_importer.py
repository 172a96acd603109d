"""Turns an ONNX file into a network: graphs, their scopes, and the one error for all that is unsupported."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Builder, Dim, Limits, ModelFile, Network, TensorInfo, Value, operators
from lanewise_onnx import _functions, _sequences
from lanewise_onnx._converters import find_converter
from lanewise_onnx._proto import FunctionProto, GraphProto, ModelProto, NodeProto, Reference, ValueInfo
from lanewise_onnx._site import Site
from lanewise_onnx._wire import Source

NEWEST_OPSET = 29
_NAMES_SHOWN = 8


def import_model(file: ModelFile, limits: Limits) -> Network:
    model = ModelProto.parse(Source(file).root(), limits)
    graph = model.graph
    importing = Importing(limits, {function.key: function for function in model.functions})
    scope = Scope(importing, Builder(), model.opsets)
    inputs = [scope.add_input(info) for info in graph.inputs if info.name not in graph.initializers]
    try:
        outputs = scope.run(graph)
        if None in inputs:
            raise Skipped
    except Skipped:
        raise importing.refusal() from None
    if not outputs:
        raise ModelError(f"{file} has no outputs")
    described = tuple(map(_describe_output, graph.outputs, outputs))
    return Network(scope.builder.program(filter(None, inputs), outputs), described, model.metadata)


class Skipped(Exception):
    """A result depends on a node that has been noted as unsupported."""


@dataclass
class Importing:
    """What all the scopes of one file share."""

    limits: Limits
    functions: Mapping[tuple[str, str, str], FunctionProto]
    nodes_seen: int = 0  # Calls of functions and second tries of subgraphs count, so neither can run away.
    unsupported: dict[str, dict[str, None]] = field(default_factory=dict)  # Names, by reason.

    def count_nodes(self, count: int) -> None:
        self.nodes_seen += count
        self.limits.check("nodes", self.nodes_seen, "the model")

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
    """The names of one graph, subgraph or call of a function, and where its nodes go."""

    importing: Importing
    builder: Builder
    opsets: Mapping[str, int]
    values: dict[str, Value | None] = field(default_factory=dict)  # None is an absent optional argument.
    sequences: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)  # Names that depend on an unsupported node.
    arguments: Mapping[str, Any] = field(default_factory=dict)  # The attributes of the calling node.
    caller: str | None = None  # Inside a function, the name that its nodes take. Its values take none.
    depth: int = 0

    def add_input(self, info: ValueInfo) -> Value | None:
        self._check_new(info.name)
        with self._noting("input", info.name, [info.name]):
            self.values[info.name] = Value(info.type, info.name)
            self.importing.limits.check("rank", len(info.shape or ()), f"input {info.name!r}")
        return self.values.get(info.name)

    def run(self, graph: GraphProto) -> list[Value]:
        """Add `graph`, whose inputs and captures are in `values`, and return its outputs."""
        for name, tensor in graph.initializers.items():
            with self._noting("initialiser", name, [name]):
                self._define(name, tensor.constant(self.importing.limits))
        return self._run(graph.nodes, [info.name for info in graph.outputs])

    def inner(self, builder: Builder, values: dict[str, Value | None], **changes: Any) -> Scope:
        self.importing.limits.check("nesting", self.depth + 1, "a subgraph or function")
        fresh: dict[str, Any] = {"builder": builder, "values": values, "sequences": {}, "skipped": set()}
        return replace(self, depth=self.depth + 1, **fresh | changes)

    def call(self, function: FunctionProto, site: Site) -> list[Value]:
        """Add `function`'s body in place of the node at `site`."""
        if len(site.inputs) > len(function.inputs) or site.count > len(function.outputs):
            raise ModelError(f"{site} has more inputs or outputs than its function")
        scope = self.inner(
            self.builder,
            {name: site.input(index) for index, name in enumerate(function.inputs)},
            opsets={**self.opsets, **function.opsets},
            arguments={**function.defaults, **site.attributes},
            caller=site.name,
        )
        return scope._run(function.nodes, function.outputs[: site.count])

    def _run(self, nodes: Sequence[NodeProto], outputs: Sequence[str]) -> list[Value]:
        self.importing.count_nodes(len(nodes))
        for node in _in_running_order(nodes):
            if self.skipped and not self.skipped.isdisjoint(node.reads):
                self._survey(node)
                self.skipped.update(node.outputs)
                continue
            try:
                self._convert(node)
            except (UnsupportedError, Skipped) as error:
                self._note(error, node.title, _label(node), node.outputs)
        for name in filter(self.sequences.__contains__, outputs):
            self._note(UnsupportedError("sequence outputs are not supported"), "output", name, [name])
        if not self.skipped.isdisjoint(outputs):
            raise Skipped
        results = [self.values.get(name) for name in outputs]
        if None in results:
            raise ModelError(f"nothing computes the output {outputs[results.index(None)]!r}")
        return list(filter(None, results))

    def _convert(self, node: NodeProto) -> None:
        values = self.values
        for name in node.reads:
            if name not in values:
                self._check_is_sequence(name, node)
        opset = self.opsets.get(node.domain, 0)
        if not node.domain and opset < 1:
            raise ModelError(f"the model uses {node.op_type}, but names no opset of ONNX's own")
        if not node.domain and opset > NEWEST_OPSET:
            raise UnsupportedError(f"opset {opset} is newer than {NEWEST_OPSET}, the newest that is known")
        site = Site(
            self,
            node,
            name=self.caller or _label(node),
            opset=opset,
            inputs=[values.get(name) for name in node.inputs],
            attributes=self._bound(node.attributes),
        )
        self.builder.name = site.name
        if function := self.importing.functions.get((node.domain, node.op_type, node.overload)):
            outputs: Sequence[Value] = self.call(function, site)
        elif converter := find_converter(node):
            outputs = site.convert(converter)
        else:
            outputs = self.call(_functions.standard_function(site), site)
        if len(outputs) < site.count and node.outputs[0] not in self.sequences:
            raise ModelError(f"{site} has {len(outputs)} outputs, not {site.count}")
        for name, value in zip(node.outputs, outputs, strict=False):
            if name:
                self._check_new(name)
                self._define(name, value)

    def _check_is_sequence(self, name: str, reader: NodeProto) -> None:
        if name not in self.sequences:
            raise ModelError(f"{_label(reader)!r} ({reader.title}) reads {name!r}, which nothing computes")
        if reader.op_type not in _sequences.CONVERTERS:
            raise UnsupportedError("a sequence cannot be its input, or be used in its subgraph")

    def _bound(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        if self.caller is None:
            return dict(attributes)
        found = {
            k: self.arguments.get(v.name) if isinstance(v, Reference) else v for k, v in attributes.items()
        }
        return {key: value for key, value in found.items() if value is not None}

    def _check_new(self, name: str) -> None:
        if not name or name in self.values:
            raise ModelError(f"the name {name!r} is empty, or is given to two values")

    def _define(self, name: str, value: Value) -> None:
        if self.caller is None:
            if value.name:  # Both names must work in `outputs=`.
                value = self.builder.add(operators.Identity(), value)
            value.name = name
        self.values[name] = value

    def _survey(self, node: NodeProto) -> None:
        """Without its inputs' types, all that can be said of a node is whether its operator exists."""
        key = node.domain, node.op_type, node.overload
        if not (key in self.importing.functions or find_converter(node) or _functions.has_body(node)):
            self.importing.refuse(f"{node.title}: {_functions.NO_SUCH_OPERATOR}", _label(node))
        for attribute in node.attributes.values():
            for inner in attribute.nodes if isinstance(attribute, GraphProto) else ():
                self._survey(inner)

    def _note(self, error: Exception, title: str, name: str, results: Sequence[str]) -> None:
        if isinstance(error, UnsupportedError):
            self.importing.refuse(f"{title}: {error}", self.caller or name)
        self.skipped.update(results)

    @contextmanager
    def _noting(self, title: str, name: str, results: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            self._note(error, title, name, results)


def _label(node: NodeProto) -> str:
    return node.name or next(iter(node.outputs), "")


def _in_running_order(nodes: Sequence[NodeProto]) -> Sequence[NodeProto]:
    """The standard wants nodes sorted, but some editors and converters leave them otherwise."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.outputs}
    if all(producers.get(name, -1) < index for index, node in enumerate(nodes) for name in node.reads):
        return nodes
    needs = {i: [producers[name] for name in node.reads if name in producers] for i, node in enumerate(nodes)}
    try:
        return [nodes[index] for index in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise ModelError(f"the graph has a cycle through {_label(nodes[error.args[1][0]])!r}") from None


def _describe_output(declared: ValueInfo, value: Value) -> TensorInfo:
    """What inference found, filled in with what the file says."""
    shape, stated = value.type.shape, declared.shape
    if shape is None:
        shape = stated
    elif stated is not None and len(stated) == len(shape):
        shape = tuple(map(_most_telling, shape, stated))
    return TensorInfo(declared.name, shape, value.dtype)


def _most_telling(inferred: Dim, stated: Dim) -> Dim:
    return stated if inferred is None or (isinstance(inferred, str) and isinstance(stated, str)) else inferred
