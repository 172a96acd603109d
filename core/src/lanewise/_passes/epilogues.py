"""Folds chains of pointwise operators into the node before them, for backends that ask."""

from __future__ import annotations

from collections.abc import Callable

from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op, Pointwise
from lanewise._ir.record import replace
from lanewise._ir.value import Value
from lanewise._operators.fused import RESULT, Fused, Link
from lanewise._passes.rules import Decline, Replacement, Rewriter, if_shared, rewrite, rule

_MAX_LINKS = 16


def fuse_epilogues(program: Program, accepts: Callable[[Node[Fused]], bool]) -> Program:
    """Grow `Fused` nodes one link at a time, for as long as the backend `accepts` the longer node.

    Where a link turns out to broadcast the anchor, core asks for a kernel for each part instead. A backend
    that keeps fused nodes in the attributes of its own operator gets the same by giving that an `expand`.
    A kernel may also decline a fused node whose concrete shapes do not suit it.
    """

    @rule(Pointwise)
    def fuse_epilogue(node: Node[Op], graph: Rewriter) -> Replacement:
        decline = None
        for result in dict.fromkeys(node.present_inputs):
            before = graph.producer(result)
            if before is None or len(before.outputs) > 1 or before.is_view:
                continue
            if graph.reads(result) != node.inputs.count(result):
                decline = decline or if_shared(graph, result)
            elif not _can_anchor(before) or not _may_keep_shape(result, node.output):
                decline = Decline(f"the result of {before.op.parts()[-1].name} may not have its shape")
            elif len((fused := _extended(before, node)).op.chain) > _MAX_LINKS:
                decline = Decline(f"an epilogue has at most {_MAX_LINKS} operators")
            elif accepts(fused):
                return graph.append(fused)[0]
            else:
                decline = Decline(f"the backend's kernel for {before.op.parts()[0].name} cannot take it in")
        return decline

    return rewrite(program, [fuse_epilogue], sweeps=1)


def _can_anchor(node: Node[Op]) -> bool:
    op = node.op
    sized_late = op.sized_by_data or not all(value.is_constant for value in node.shape_operands)
    return not sized_late and not op.is_view(*node.inputs)


def _may_keep_shape(result: Value, output: Value) -> bool:
    before, after = result.type.shape, output.type.shape
    if before is None or after is None:
        return True
    return len(before) == len(after) and all(a == b or a != 1 for a, b in zip(before, after, strict=True))


def _extended(before: Node[Op], node: Node[Op]) -> Node[Fused]:
    result, inputs = before.output, list(before.inputs)
    op = before.op if isinstance(before.op, Fused) else Fused(before.op, len(inputs), result.element, ())
    operands: list[int | None] = []
    for value in node.inputs:
        if value is None or value is result:
            operands.append(None if value is None else RESULT)
        else:
            operands.append(len(inputs))
            inputs.append(value)
    link = Link(node.op, tuple(operands), node.output.element)
    return Node(replace(op, chain=(*op.chain, link)), inputs, [Value(node.output.type)], before.name)
