"""Collects validated nodes into a program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from lanewise._ir.graph import Node, Program
from lanewise._ir.infer import make_node, retype
from lanewise._ir.op import Op
from lanewise._ir.types import Element
from lanewise._ir.value import Value


class Builder:
    """Importers, expansions and rewrite rules add nodes to one. Constants come from `Value.of`."""

    def __init__(self, name: str = "") -> None:
        self.nodes: list[Node[Op]] = []
        self.name = name  # For nodes that are given none.

    def add(self, op: Op, *inputs: Value | None, element: Element | None = None, name: str = "") -> Value:
        """Add a node with one output. `element` makes that output quantised."""
        elements = None if element is None else [element]
        return self.add_all(op, inputs, count=1, elements=elements, name=name)[0]

    def add_all(
        self,
        op: Op,
        inputs: Sequence[Value | None],
        *,
        count: int | None = None,
        elements: Sequence[Element] | None = None,
        name: str = "",
    ) -> tuple[Value, ...]:
        """Add a node with `count` outputs, or all that the operator has."""
        return self.append(make_node(op, inputs, name=name or self.name, count=count, elements=elements))

    def append(self, node: Node[Op]) -> tuple[Value, ...]:
        """Add a node that is already made, without validating it, and return its outputs."""
        self.nodes.append(node)
        return node.outputs

    def inline(self, program: Program, arguments: Sequence[Value]) -> list[Value]:
        """Add a copy of `program`'s nodes that reads `arguments`, and return its outputs."""
        copies: dict[Any, Any] = dict(zip(program.inputs, arguments, strict=True))
        for node in program.nodes:
            outputs = self.append(retype(node, [copies.get(value, value) for value in node.inputs]))
            copies.update(zip(node.outputs, outputs, strict=True))
        return [copies.get(value, value) for value in program.outputs]

    def program(self, inputs: Iterable[Value], outputs: Iterable[Value]) -> Program:
        """The program of those nodes so far that `outputs` need."""
        return Program.of(inputs, self.nodes, outputs)
