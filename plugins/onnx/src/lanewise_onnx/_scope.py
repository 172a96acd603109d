"""The names that a graph, a subgraph or the body of a function can see."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Builder, Limits, Refusals, Value
from lanewise.plugin import operators as ops
from lanewise_onnx._proto import FunctionProto, GraphProto, NodeProto, Reference, ValueInfo


@dataclass(frozen=True)
class Stack:
    """A sequence as one tensor, with the items along axis 0."""

    value: Value


Item: TypeAlias = Value | tuple[Value, ...] | Stack | None
"""What a name stands for: a tensor, a sequence in either form, or an optional with no value."""


class Skipped(Exception):
    """A result depends on a node that has been noted as unsupported."""


@dataclass(eq=False, repr=False)
class Importing:
    """What all the scopes of one file share."""

    limits: Limits
    functions: Mapping[tuple[str, str, str], FunctionProto]
    add_nodes: Callable[[Scope, Sequence[NodeProto]], None]  # Converts nodes, which may open scopes in turn.
    lengths: Mapping[str, int | None]  # Of the inputs that are sequences. None is an absent optional.
    nodes_seen: int = 0  # Counted again at each call of a function and each retry of a subgraph.
    refusals: Refusals = field(default_factory=Refusals)

    def count_nodes(self, count: int) -> None:
        self.nodes_seen += count
        self.limits.check("nodes", self.nodes_seen, "the model")


@dataclass(eq=False, repr=False)
class Scope:
    """The names of one graph, subgraph or call of a function, and where its nodes go."""

    importing: Importing
    builder: Builder
    opsets: Mapping[str, int]
    values: dict[str, Value | None] = field(default_factory=dict)  # None is an absent optional argument.
    sequences: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    stacks: dict[str, Value] = field(default_factory=dict)  # Sequences as tensors: see _sequences.py.
    skipped: set[str] = field(default_factory=set)  # Names that depend on an unsupported node.
    arguments: Mapping[str, Any] = field(default_factory=dict)  # The attributes of the calling node.
    caller: str | None = None  # Inside a function, the name that its nodes take. Its values take none.
    depth: int = 0

    def add_input(self, info: ValueInfo) -> Value | None:
        self._check_new(info.name)
        try:
            self.values[info.name] = Value(info.type, info.name)
            self.importing.limits.check("rank", len(info.shape or ()), f"input {info.name!r}")
        except UnsupportedError as error:
            self.skip(f"input: {error}", info.name, [info.name])
        return self.values.get(info.name)

    def run(self, graph: GraphProto) -> list[Value]:
        """Add `graph`, whose inputs and captures are in `values`, and return its outputs."""
        self._add_initializers(graph)
        return self.run_nodes(graph.nodes, [info.name for info in graph.outputs])

    def run_items(self, graph: GraphProto) -> list[Item]:
        """As `run`, where the outputs may also be sequences and optionals."""
        self._add_initializers(graph)
        return self._run(graph.nodes, [info.name for info in graph.outputs])

    def _add_initializers(self, graph: GraphProto) -> None:
        for name, tensor in graph.initializers.items():
            try:
                self._set(name, tensor.constant(self.importing.limits))
            except UnsupportedError as error:
                self.skip(f"initialiser: {error}", name, [name])

    def inner(self, builder: Builder, values: dict[str, Value | None], **changes: Any) -> Scope:
        self.importing.limits.check("nesting", self.depth + 1, "a subgraph or function")
        fresh: dict[str, Any] = {"sequences": {}, "stacks": {}, "skipped": set()}
        return replace(self, builder=builder, values=values, depth=self.depth + 1, **fresh | changes)

    def is_sequence(self, name: str) -> bool:
        return name in self.sequences or name in self.stacks

    def has(self, name: str) -> bool:
        return name in self.values or self.is_sequence(name)

    def item(self, name: str) -> Item:
        if name in self.sequences:
            return self.sequences[name]
        return Stack(self.stacks[name]) if name in self.stacks else self.values.get(name)

    def bind(self, name: str, item: Item) -> None:
        if isinstance(item, tuple):
            self.sequences[name] = item
        elif isinstance(item, Stack):
            self.stacks[name] = item.value
        else:
            self.values[name] = item

    def run_nodes(self, nodes: Sequence[NodeProto], outputs: Sequence[str]) -> list[Value]:
        results = self._run(nodes, outputs)
        for name, result in zip(outputs, results, strict=True):
            if not isinstance(result, Value):
                self.skip("output: this subgraph cannot give a sequence or an absent optional", name, [name])
                raise Skipped
        return [result for result in results if isinstance(result, Value)]

    def _run(self, nodes: Sequence[NodeProto], outputs: Sequence[str]) -> list[Item]:
        self.importing.count_nodes(len(nodes))
        self.importing.add_nodes(self, nodes)
        if not self.skipped.isdisjoint(outputs):
            raise Skipped
        for name in outputs:
            if not self.has(name):
                raise ModelError(f"nothing computes the output {name!r}")
        return list(map(self.item, outputs))

    def resolve(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """A node's attributes, with the calling node's in place of references to them."""
        if self.caller is None:
            return dict(attributes)
        found = {
            k: self.arguments.get(v.name) if isinstance(v, Reference) else v for k, v in attributes.items()
        }
        return {key: value for key, value in found.items() if value is not None}

    def _check_new(self, name: str) -> None:
        if not name or name in self.values:
            raise ModelError(f"the name {name!r} is empty, or is given to two values")

    def define(self, name: str, value: Value) -> None:
        self._check_new(name)
        self._set(name, value)

    def _set(self, name: str, value: Value) -> None:
        if self.caller is None:
            if value.name:  # Both names must work in `outputs=`.
                value = self.builder.add(ops.Identity(), value)
            value.name = name
        self.values[name] = value

    def skip(self, reason: str, name: str, results: Sequence[str]) -> None:
        """Go on without `results`, so that one error can name all that is unsupported."""
        self.importing.refusals.add(reason, self.caller or name)
        self.skipped.update(results)
