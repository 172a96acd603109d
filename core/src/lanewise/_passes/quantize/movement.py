"""Operators that only move or pick elements work on the stored integers, all of one type."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import TensorType
from lanewise._ir.value import Value
from lanewise._operators.checks import FLOAT32
from lanewise._passes.quantize.operands import converted, has_one_scale, reinterpreted, undequantized
from lanewise._passes.rules import Decline, Replacement, Rewriter, rule


def _moves_data(op: Op) -> bool:
    if is_a(op, ops.Resize):
        return op.mode == "nearest" and op.coordinate_transformation_mode != "tf_crop_and_resize"
    return op.moves_data


def _moved(graph: Rewriter, node: Node[Op], data: list[Any]) -> tuple[Value, ...]:
    """`node` on `data` of one quantised type, which its results keep."""
    element, rest = data[0].element, list(node.inputs[len(data) :])
    if is_a(node, ops.Pad) and (filler := node.input(2)):
        rest[1] = converted(graph, filler, element)
    elements = [element if output.real_dtype == FLOAT32 else output.element for output in node.outputs]
    return graph.add_all(node.op, [*data, *rest], count=len(node.outputs), elements=elements)


@rule(Op)
def move_stored_integers(node: Node[Op], graph: Rewriter) -> Replacement:
    """Dequantise or requantise after moving rather than before, or in the same node."""
    if not _moves_data(node.op):
        return None
    given = node.inputs if is_a(node, ops.Concat) else node.inputs[:1]
    data: list[Any] = [undequantized(graph, value) for value in given]
    if not all(map(has_one_scale, data)):
        return None
    wanted, filler = node.output.quantization, node.input(2) if is_a(node, ops.Pad) else None
    if all(value.element == wanted for value in (*given, filler or given[0])):
        return None
    if len(data) > 1 or filler:  # Several types meet, so only the result's can hold them all.
        if wanted is not None:
            data = [converted(graph, value, wanted) for value in data]
        elif filler or len({value.element for value in data}) > 1:
            return Decline("its inputs have different quantisations, and its result has none")
    moved = zip(_moved(graph, node, data), node.outputs, strict=True)
    return [converted(graph, new, old.element) for new, old in moved]


@rule(ops.Transpose)
def transpose_weights(node: Node[ops.Transpose], graph: Rewriter) -> Value | None:
    """Exporters transpose a layer's weights after dequantising them, scales by channel and all."""
    w = undequantized(graph, node.inputs[0])
    own = w.quantization if w and w.is_constant else None
    if w is None or own is None or own.axis is None or node.output.quantization:
        return None
    order = node.op.permutation(w.rank)
    element = replace(own, axis=order.index(own.axis))
    moved = Value.derived(TensorType(element, node.output.shape), lambda array: array.transpose(order), [w])
    return graph.add(ops.Dequantize(), moved)


@rule(ops.ArgMax, ops.ArgMin)
def compare_stored_integers(node: Node[Op], graph: Rewriter) -> Value | None:
    x = undequantized(graph, node.inputs[0])
    return graph.add(node.op, reinterpreted(graph, x, x.dtype)) if x and has_one_scale(x) else None


RULES = (move_stored_integers, transpose_weights, compare_stored_integers)
