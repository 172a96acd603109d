"""Nodes and programs. Neither changes once made, so passes share whatever they leave alone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any, Generic, TypeGuard, TypeVar, overload

from lanewise._ir.op import Op
from lanewise._ir.record import Record, replace
from lanewise._ir.types import Array, TensorInfo
from lanewise._ir.value import Unknown, Value

OpT = TypeVar("OpT", bound=Op, covariant=True)


class Node(Generic[OpT]):
    """One use of an operator. An absent optional input is None; trailing ones are left out."""

    __slots__ = ("inputs", "name", "op", "outputs")

    def __init__(
        self, op: OpT, inputs: Iterable[Value | None], outputs: Iterable[Value], name: str = ""
    ) -> None:
        self.op = op
        self.inputs: tuple[Any, ...] = tuple(inputs)  # Values or None, as the operator's signature says.
        self.outputs = tuple(outputs)
        self.name = name

    def input(self, index: int) -> Value | None:
        """An optional input."""
        return self.inputs[index] if index < len(self.inputs) else None

    @property
    def present_inputs(self) -> list[Value]:
        """The inputs, without the absent ones."""
        return [value for value in self.inputs if value is not None]

    @property
    def output(self) -> Value:
        """The first output, which for most operators is the only one."""
        return self.outputs[0]

    @property
    def shape_operands(self) -> list[Value]:
        """The inputs whose contents decide the output shapes."""
        return [value for value in map(self.input, self.op.shape_inputs) if value is not None]

    @property
    def is_view(self) -> bool:
        """Whether the output is known to be the first input's bytes as they lie. Then no kernel is made."""
        try:
            if not self.op.is_view(*self.inputs):
                return False
        except Unknown:
            return False
        x, y = self.inputs[0], self.output
        # Moving data keeps the real numbers, which another scale stores as other integers.
        return bool(x.element == y.element if self.op.moves_data else x.dtype == y.dtype)

    def reading(self, replaced: Mapping[Any, Any]) -> Node[OpT]:
        """This node, with the same outputs, reading each input's replacement where it has one."""
        if replaced.keys().isdisjoint(self.inputs):
            return self
        return Node(self.op, (replaced.get(value, value) for value in self.inputs), self.outputs, self.name)

    def __repr__(self) -> str:
        return describe(self.op, self.inputs, self.name)


@overload
def is_a(it: Op, /, *op_types: type[OpT]) -> TypeGuard[OpT]: ...
@overload
def is_a(it: Node[Op] | None, /, *op_types: type[OpT]) -> TypeGuard[Node[OpT]]: ...
def is_a(it: Op | Node[Op] | None, /, *op_types: type[Op]) -> bool:
    """Whether an operator, or a node's, is one of `op_types`, or has one of them as a trait.

    A trait is an abstract base, such as `Pointwise`. Unlike `isinstance`, this never takes a subclass of a
    built-in operator for that operator: DynamicConv shares Conv's attributes, but computes something else.
    """
    kinds = () if it is None else it.op._kinds if isinstance(it, Node) else it._kinds
    for op_type in op_types:  # noqa: SIM110 (this is asked so often that a generator slows compiling)
        if op_type in kinds:
            return True
    return False


def describe(op: Op, inputs: Sequence[Value | None], name: str) -> str:
    """A node as error messages name it."""
    types = ", ".join(str(value.type) for value in inputs[:6] if value is not None)
    return f"{name!r} ({op.name} of {types})" if name else f"{op.name} of {types}"


class Program(Record):
    """Nodes in running order. Whatever they read is an input, an earlier node's output or a constant."""

    inputs: tuple[Value, ...]
    nodes: tuple[Node[Op], ...]
    outputs: tuple[Value, ...]

    __eq__, __hash__ = object.__eq__, object.__hash__  # By identity, as its nodes are.

    @classmethod
    def of(cls, inputs: Iterable[Value], nodes: Sequence[Node[Op]], outputs: Iterable[Value]) -> Program:
        """A program of only those `nodes` that the outputs need."""
        outputs = tuple(outputs)
        needed: set[Value | None] = set(outputs)
        live = []
        for node in reversed(nodes):
            if needed.isdisjoint(node.outputs):
                continue
            while node.op.optional_outputs and node.outputs[-1] not in needed:
                node = Node(node.op, node.inputs, node.outputs[:-1], node.name)
            needed.update(node.inputs)
            live.append(node)
        return cls(tuple(inputs), tuple(reversed(live)), outputs)

    @cached_property
    def producers(self) -> Mapping[Value, Node[Op]]:
        """The node that gives each value. Inputs and constants are absent."""
        return {value: node for node in self.nodes for value in node.outputs}

    @cached_property
    def readers(self) -> Mapping[Value, Sequence[Node[Op]]]:
        """The nodes that read each value, once for each time that they do. Unread values are absent."""
        readers: dict[Value, list[Node[Op]]] = {}
        for node in self.nodes:
            for value in node.present_inputs:
                readers.setdefault(value, []).append(node)
        return readers

    def map_bodies(self, transform: Callable[[Program], Program]) -> Program:
        """This program with `transform` applied to its nodes' subgraphs, one level down."""
        nodes = []
        for node in self.nodes:
            if bodies := {name: transform(body) for name, body in node.op.bodies().items()}:
                node = Node(replace(node.op, **bodies), node.inputs, node.outputs, node.name)
            nodes.append(node)
        return Program(self.inputs, tuple(nodes), self.outputs)

    def walk(self) -> Iterator[Node[Op]]:
        """Every node, those of subgraphs included."""
        for node in self.nodes:
            yield node
            for body in node.op.bodies().values():
                yield from body.walk()


class Network(Record):
    """A program with the names and notes that users see. Importers give one."""

    program: Program
    outputs: tuple[TensorInfo, ...]  # One for each of the program's outputs. Inputs go by `Value.name`.
    metadata: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, Array] = field(default_factory=dict)  # For inputs that a run may leave out.
    overridable: tuple[TensorInfo, ...] = ()  # Constants that a run may replace.
    # Gives the network in which the named ones of those are inputs.
    with_inputs: Callable[[Collection[str]], Network] | None = None

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        """The names and types of the program's inputs."""
        return tuple(TensorInfo.of(value.name, value.type) for value in self.program.inputs)
