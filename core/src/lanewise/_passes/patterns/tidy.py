"""Drops nodes that change nothing, and shortens chains of those that change little."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.constant import SMALL_BYTES
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import Dim, Shape
from lanewise._ir.value import Value
from lanewise._passes.rules import Rewriter, either_order, rule

_RESHAPES = (ops.Reshape, ops.Flatten, ops.Squeeze, ops.Unsqueeze)
_COMPARISONS = (ops.Equal, ops.Less, ops.LessOrEqual, ops.Greater, ops.GreaterOrEqual)
_NEUTRAL_OPERANDS: dict[type[Op], int] = {ops.Add: 0, ops.Sub: 0, ops.Mul: 1, ops.Div: 1, ops.Pow: 1}
_MAX_LAYER_NODES = 32  # Between two Concats of a dense block.


def _same(first: Shape, second: Shape) -> bool:
    return first == second and None not in first


def _kept(node: Node[Op], x: Value) -> Value | None:
    """`x` in place of the result of `node`, unless that also changes its quantisation."""
    return x if x.element == node.output.element else None


def _covers(shape: Shape, part: Shape) -> bool:
    """Whether broadcasting `part` against `shape` surely gives `shape`."""
    pairs = zip(reversed(part), reversed(shape), strict=False)
    return len(part) <= len(shape) and all(dim is not None and dim in (1, size) for dim, size in pairs)


def _asked(reshape: Node[ops.Reshape]) -> Shape:
    """The sizes that a Reshape names or copies, and perhaps a -1."""
    x, target = reshape.inputs
    copies = not reshape.op.allowzero
    return tuple(x.shape[axis] if dim == 0 and copies else dim for axis, dim in enumerate(target.dims()))


def _surely_fits(node: Node[Op]) -> bool:
    """Whether a node suits its inputs at any sizes. One that may not must stay, to refuse them."""
    x = node.inputs[0]
    match node.op:
        case ops.Reshape():
            pairs = zip(node.inputs[1].dims(), node.output.shape, strict=True)
            return _holds(x.shape, tuple(-1 if asked == -1 else dim for asked, dim in pairs))
        case ops.Squeeze() if len(node.inputs) > 1:
            return all(x.shape[axis] == 1 for axis in node.inputs[1].ints())
        case ops.Unsqueeze():
            return bool(node.inputs[1].is_constant)
        case ops.Expand():
            return _covers(x.shape, node.inputs[1].dims())
        case ops.Concat():
            axis = node.op.axis % x.rank
            rest = [part.shape[:axis] + part.shape[axis + 1 :] for part in node.inputs]
            return all(_same(rest[0], other) for other in rest[1:])
    return True


def _holds(source: Shape, target: Shape) -> bool:
    """Whether `target`, which may have a -1, surely has room for just the elements of `source`."""
    have, want = (Counter(dim for dim in dims if not isinstance(dim, int)) for dims in (source, target))
    whole, part = (math.prod(dim for dim in dims if isinstance(dim, int)) for dims in (source, target))
    if None in want:
        return False
    return want <= have and whole % part == 0 if -1 in target and part else (have, whole) == (want, part)


@rule(*_NEUTRAL_OPERANDS)
def neutral_operand(node: Node[Op], graph: Rewriter) -> Value | None:
    """`x + 0`, `x * 1` and their like. The sum then keeps the sign of a zero."""
    for x, other in either_order(node) if is_a(node, ops.Add, ops.Mul) else [node.inputs]:
        if not other.is_constant or other.quantization or other.type.size_bytes > SMALL_BYTES:
            continue
        is_neutral = (other.array() == _NEUTRAL_OPERANDS[type(node.op)]).all()
        if is_neutral and (not other.rank or _covers(x.shape, other.shape)):
            return _kept(node, x)
    return None


@rule(ops.Cast)
def idle_cast(node: Node[Op], graph: Rewriter) -> Value | None:
    """A cast to the same type, or back from one that holds every value."""
    x = node.inputs[0]
    if node.op.is_view(x):
        return _kept(node, x)
    widening = graph.producer(x, ops.Cast)
    if widening is None or widening.inputs[0].element != node.output.element:
        return None
    narrow = node.output.dtype
    is_exact = narrow.kind in (x.dtype.kind, "b") and narrow.itemsize <= x.dtype.itemsize
    return widening.inputs[0] if is_exact and x.dtype.kind != "V" else None


@rule(ops.Expand, ops.Tile, ops.Concat, *_RESHAPES)
def same_shape(node: Node[Op], graph: Rewriter) -> Value | None:
    """These change nothing if they keep the shape, whether of their input or of what that is a reshape of."""
    x = node.inputs[0]
    if not is_a(node, *_RESHAPES):
        return _kept(node, x) if _same(x.shape, node.output.shape) and _surely_fits(node) else None
    before = graph.producer(x, *_RESHAPES) if _kept(node, x) else None
    for source in (x, before.inputs[0]) if before else (x,):
        is_same = source.type.shape is not None and _same(source.shape, node.output.shape)
        if is_same and (before is None or source is x or _surely_fits(before)):
            return _kept(node, source)
    return None


@rule(ops.Slice)
def whole_slice(node: Node[Op], graph: Rewriter) -> Value | None:
    x, steps = node.inputs[0], node.input(4)
    is_forward = steps is None or all(step == 1 for step in steps.ints())
    return _kept(node, x) if is_forward and _same(x.shape, node.output.shape) else None


@rule(ops.Pad)
def no_padding(node: Node[Op], graph: Rewriter) -> Value | None:
    return None if any(node.inputs[1].ints()) else _kept(node, node.inputs[0])


@rule(ops.Reshape)
def reshape_of_reshape(node: Node[ops.Reshape], graph: Rewriter) -> Value | None:
    x, target = node.inputs
    before = graph.producer(x, *_RESHAPES)
    if before is None or not (_kept(node, x) and _kept(node, before.inputs[0]) and _surely_fits(before)):
        return None
    source = before.inputs[0]
    copied = () if node.op.allowzero else [axis for axis, size in enumerate(target.ints()) if size == 0]
    if not all(_same(source.shape[axis : axis + 1], x.shape[axis : axis + 1]) for axis in copied):
        return None
    return graph.add(node.op, source, target)


@rule(ops.Transpose)
def transpose_of_transpose(node: Node[ops.Transpose], graph: Rewriter) -> Value | None:
    x = node.inputs[0]
    before = graph.producer(x, ops.Transpose)
    if before is None or not (_kept(node, x) and _kept(node, before.inputs[0])):
        return None
    perm = tuple(before.op.permutation(x.rank)[axis] for axis in node.op.permutation(x.rank))
    if perm == tuple(range(x.rank)):
        return _kept(node, before.inputs[0])
    return graph.add(ops.Transpose(perm), before.inputs[0])


@rule(ops.Reshape)
def flattened_transpose(node: Node[ops.Reshape], graph: Rewriter) -> Value | None:
    """Swapping the last two axes with the leading axes merged meanwhile, as PyTorch's dynamo does."""
    swap = graph.producer(node.inputs[0], ops.Transpose)
    merge = graph.producer(swap.inputs[0], ops.Reshape) if swap and swap.op.perm == (0, 2, 1) else None
    if merge is None or node.output.quantization or merge.inputs[0].quantization:
        return None
    x = merge.inputs[0]
    perm = (*range(x.rank - 2), x.rank - 1, x.rank - 2)
    if x.rank < 2 or not (_same(x.shape[-2:], _asked(merge)[1:]) and _holds(x.shape, _asked(merge))):
        return None
    # Should the first size turn out to be 0, it copies the merged one, which is then 0 too.
    is_swap = _same(tuple(x.shape[axis] for axis in perm), (*_asked(node)[:1], *node.output.shape[1:]))
    return graph.add(ops.Transpose(perm), x) if is_swap else None


@rule(ops.Concat)
def growing_concat(node: Node[ops.Concat], graph: Rewriter) -> Value | None:
    """A dense block joins all its layers so far, again and again. As a chain, the joins need copy nothing."""
    if len(node.inputs) < 3 or node.output.rank < 2 or not all(_kept(node, part) for part in node.inputs):
        return None
    *known, added = node.inputs

    def parts_of(join: Node[Op] | None) -> list[Value]:
        """Through any chain that it has become."""
        parts: list[Value] = []
        while join and join.op == node.op and _kept(node, join.output) and len(parts) < len(known):
            parts[:1] = join.inputs
            join = graph.producer(parts[0])
        return parts

    for earlier in reversed(graph.nodes[-_MAX_LAYER_NODES:]):
        if parts_of(earlier) == known and graph.reads(earlier.output):
            return graph.add(node.op, earlier.output, added)
    return None


@rule(*_NEUTRAL_OPERANDS, *_COMPARISONS, ops.Min, ops.Max, ops.And, ops.Or, ops.Where)
def needless_broadcast(node: Node[Op], graph: Rewriter) -> Value | None:
    """An operand need not be expanded, or filled, to a shape that another operand has already."""
    for at, operand in enumerate(node.inputs):
        spread = graph.producer(operand, ops.Expand, ops.ConstantOfShape)
        if spread is None or operand.quantization:
            continue
        others = [value for index, value in enumerate(node.inputs) if index != at]
        target: tuple[Dim, ...] = spread.inputs[-1].dims()
        if not any(_covers(other.shape, target) for other in others):
            continue
        small = spread.inputs[0]
        if is_a(spread, ops.ConstantOfShape):
            small = Value.of(np.array(spread.op.value).astype(operand.dtype))
        others.insert(at, small)
        return graph.add(node.op, *others, element=node.output.element)
    return None


RULES = (
    neutral_operand, idle_cast, same_shape, whole_slice, no_padding, reshape_of_reshape,
    transpose_of_transpose, flattened_transpose, growing_concat, needless_broadcast,
)  # fmt: skip
