"""Operators that stand for several nodes, so that one kernel can run them all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.registry import TRAIT
from lanewise._ir.types import Element, Shape
from lanewise._ir.value import Value


class Composite(Op, domain=TRAIT):
    """Its shapes and its cost are those of its inner nodes. Where no kernel takes it, they run one by one."""

    def add_inner_nodes(self, builder: Builder, inputs: Sequence[Any]) -> Sequence[Value]:
        """Add the nodes that this operator stands for, reading a node's `inputs`, and return the outputs."""
        raise NotImplementedError

    def inner(self, inputs: Sequence[Value | None]) -> Program:
        """The inner nodes on these inputs, with their shapes inferred again."""
        builder = Builder()
        outputs = self.add_inner_nodes(builder, inputs)
        return Program(tuple(filter(None, inputs)), tuple(builder.nodes), tuple(outputs))

    def infer_shapes(self, *inputs: Value | None) -> Sequence[Shape | None]:
        return [value.type.shape for value in self.inner(inputs).outputs]

    def expand(self, builder: Builder, *inputs: Value | None) -> Sequence[Value]:
        return self.add_inner_nodes(builder, inputs)

    def flops(self, node: Node[Op]) -> int:
        return sum(each.op.flops(each) for each in self.inner(node.inputs).nodes)


class Subgraph(Composite, domain=TRAIT):
    """A whole program as one operator. A backend subclasses it for each kind of group that it can run."""

    body: Program

    @classmethod
    def wrap(
        cls, nodes: Sequence[Node[Op]], outputs: Iterable[Value], name: str = "", **fields: Any
    ) -> Node[Self]:
        """One node in place of `nodes`. Its inputs are all that they read from outside, constants too."""
        made = {value for node in nodes for value in node.outputs}
        inputs = dict.fromkeys(value for node in nodes for value in node.present_inputs if value not in made)
        body = Program(tuple(inputs), tuple(nodes), tuple(outputs))
        return Node(cls(body, **fields), body.inputs, body.outputs, name)

    @classmethod
    def wrap_all(cls, subgraph: Program, **fields: Any) -> Program:
        """`subgraph` as one node, for `lanewise_optimize_subgraph` to return. `fields` are the subclass's."""
        whole = cls.wrap(subgraph.nodes, subgraph.outputs, subgraph.nodes[0].name, **fields)
        return Program(subgraph.inputs, (whole,), whole.outputs)

    def add_inner_nodes(self, builder: Builder, inputs: Sequence[Value]) -> Sequence[Value]:
        return builder.inline(self.body, inputs)

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [value.element for value in self.body.outputs]

    def parts(self) -> Sequence[Op]:
        return [part for node in self.body.nodes for part in node.op.parts()]
