"""An operator with a chain of pointwise operators applied to its result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.registry import LANEWISE
from lanewise._ir.types import Element, TensorType
from lanewise._ir.value import Value
from lanewise._operators.composite import Composite

RESULT = -1
"""Among a link's operands: the result so far."""


class Link(NamedTuple):
    """One pointwise operator in the chain of a `Fused` node."""

    op: Op
    operands: tuple[int | None, ...]  # Each is RESULT, an index into the node's inputs, or absent.
    element: Element  # Of this link's result.


class Fused(Composite, domain=LANEWISE):
    """`anchor` on the first `anchor_inputs` inputs, then each link in turn.

    Only `fuse_epilogues` makes one, for the backend that asks. When a kernel is made, the chain is known
    to keep the anchor's shape, though a link's other operands may be broadcast to it.
    """

    anchor: Op
    anchor_inputs: int
    anchor_element: Element
    chain: tuple[Link, ...]

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [self.chain[-1].element]

    def add_inner_nodes(self, builder: Builder, inputs: Sequence[Value | None]) -> Sequence[Value]:
        result = builder.add(self.anchor, *inputs[: self.anchor_inputs], element=self.anchor_element)
        for link in self.chain:
            operands = (
                None if at is None else result if at == RESULT else inputs[at] for at in link.operands
            )
            result = builder.add(link.op, *operands, element=link.element)
        return [result]

    def unfused(self, inputs: Sequence[Value | None]) -> list[Node[Any]]:
        """The anchor and then each link as an ordinary node, each reading the output of the one before."""
        return list(self.inner(inputs).nodes)

    def parts(self) -> Sequence[Op]:
        return [*self.anchor.parts(), *(link.op for link in self.chain)]


def anchor_of(node: Node[Op]) -> Node[Any]:
    """A `Fused` node without its chain. Any other node is its own anchor."""
    op = node.op
    if not isinstance(op, Fused):
        return node
    result = Value(TensorType(op.anchor_element, node.output.type.shape))
    return Node(op.anchor, node.inputs[: op.anchor_inputs], [result], node.name)
