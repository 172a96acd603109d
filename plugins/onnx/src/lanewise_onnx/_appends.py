"""Sequences that a Loop appends to, as PyTorch exports `items.append(x)`. Each becomes a scanned output."""

from __future__ import annotations

from collections.abc import Collection

from lanewise import UnsupportedError
from lanewise_onnx._proto import GraphProto, NodeProto


def with_scanned_appends(body: GraphProto, positions: Collection[int]) -> GraphProto:
    """`body` without the sequences at these positions of its inputs. It gives their new items last."""
    appends = [_append_to(body, at) for at in positions]
    items = [body.outputs[0]._replace(name=node.inputs[1]) for node in appends]
    return body._replace(
        nodes=[node for node in body.nodes if not any(node is it for it in appends)],
        inputs=[info for at, info in enumerate(body.inputs) if at not in positions],
        outputs=[*(info for at, info in enumerate(body.outputs, 1) if at not in positions), *items],
    )


def _append_to(body: GraphProto, position: int) -> NodeProto:
    before, after = body.inputs[position].name, body.outputs[position - 1].name
    readers = [node for node in body.nodes if before in node.reads or after in node.reads]
    if len(readers) == 1:
        (node,) = readers
        if (node.title, len(node.reads), [*node.outputs]) == ("SequenceInsert", 2, [after]):
            return node
    raise UnsupportedError("a loop may only append to a sequence, one item in each turn")
