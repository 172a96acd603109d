"""Work that is better done once, before the loop."""

from __future__ import annotations

from lanewise import _operators as ops
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.op import Op, Pointwise
from lanewise._ir.value import Value
from lanewise._passes.loops.draft import LoopDraft
from lanewise._passes.rules import Decline, Replacement, Rewriter, rule


def independent_of_data(loop: LoopDraft) -> set[Value]:
    """The body's values that follow from the turn's number, from shapes and from what is captured."""
    found = {loop.turn, loop.flag, *loop.captured}
    for node in loop.nodes:
        follows = all(it.is_constant or it in found for it in node.present_inputs)
        if node.op.reads_only_shapes or (follows and not node.op.is_random):
            found.update(node.outputs)
    return found


@rule(ops.Loop)
def hoist_unchanging_work(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """Work on integers stays. It is mostly shape arithmetic, which costs nothing in the body."""
    loop = LoopDraft(node)
    unchanging, movable = set(loop.captured), []
    for each in loop.nodes:
        if all(it.is_constant or it in unchanging for it in each.present_inputs) and _may_move(each, loop):
            unchanging.update(each.outputs)
            movable.append(each)
    on_floats = (it for it in movable if any(value.real_dtype.kind == "f" for value in it.present_inputs))
    costly = [value for it in on_floats if not it.is_view for value in it.outputs]
    if not costly:
        return None
    hoisted = Program.of(loop.captured, movable, costly)
    made = tuple(hoisted.producers)
    outside = graph.inline(Program(hoisted.inputs, hoisted.nodes, made), list(loop.captured.values()))
    loop.replaced = dict(zip(made, map(loop.capture, outside), strict=True))
    return loop.outputs(loop.finish(graph))


def _may_move(node: Node[Op], loop: LoopDraft) -> bool:
    """If there may be no turn, a node that can fail must stay where it would not run."""
    if node.op.is_random or node.op.bodies() or node.op.reads_only_shapes:
        return False
    if loop.surely_turns:
        return True
    inputs = node.present_inputs
    fits = len(inputs) == 1 or all(it.type.is_concrete for it in inputs)
    return fits and not node.shape_operands and is_a(node, Pointwise, ops.Transpose, ops.MatMul, ops.Gemm)


@rule(ops.Loop)
def multiply_all_turns_at_once(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """`x[turn] @ weights` becomes `(x @ weights)[turn]`, which reads the weights only once."""
    loop = LoopDraft(node)
    independent = independent_of_data(loop)
    for at, product in enumerate(loop.nodes):
        gather = loop.body.producers.get(product.inputs[0]) if _is_layer(product) else None
        if not is_a(gather, ops.Gather):
            continue
        sequence, index = gather.inputs
        if sequence not in loop.captured or index not in independent or index.type.shape != ():
            continue
        whole = loop.captured[sequence]
        axis = gather.op.axis % whole.rank
        if axis == whole.rank - 1 or not isinstance(whole.shape[-1], int) or whole.quantization:
            continue
        if reason := _may_skip_most(loop, whole, axis, independent):
            return reason
        if not _is_narrow(product, loop):
            continue
        products = graph.add(product.op, whole, *product.inputs[1:], name=product.name)
        loop.nodes[at] = Node(
            ops.Gather(axis=axis), [loop.capture(products), index], product.outputs, gather.name
        )
    return None if tuple(loop.nodes) == loop.body.nodes else loop.outputs(loop.finish(graph))


def _is_layer(node: Node[Op]) -> bool:
    """Whether a node multiplies each row by constant weights, and perhaps adds a bias."""
    if not (is_a(node, ops.MatMul) or (is_a(node, ops.Gemm) and not node.op.trans_a)):
        return False
    x, weights, *bias = node.present_inputs
    is_constant = all(it.is_constant for it in (weights, *bias))
    is_plain = not node.output.quantization and isinstance(x.shape[-1], int)
    return is_constant and is_plain and weights.rank == 2 and all(it.rank <= 1 for it in bias)


def _is_narrow(product: Node[Op], loop: LoopDraft) -> bool:
    """An LSTM's gates are four times as wide as its state. Logits for all turns might not fit in memory."""
    shapes = [product.inputs[0].shape, *(it.initial.type.shape for it in loop.carried)]
    widths = [shape[-1] for shape in shapes if shape and isinstance(shape[-1], int)]
    width = product.output.shape[-1]
    return isinstance(width, int) and width <= 4 * max(widths, default=0)


def _may_skip_most(loop: LoopDraft, whole: Value, axis: int, independent: set[Value]) -> Decline | None:
    turns, length = loop.certain_turns, whole.shape[axis]
    if turns is not None and isinstance(length, int) and 2 * turns < length:
        return Decline("the loop takes less than half of the steps")
    is_counted = loop.trip_count is not None and loop.condition is None
    if not (is_counted or loop.again in independent or loop.again.is_constant):
        return Decline("the loop may end early")
    return None
