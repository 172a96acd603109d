"""Sequences whose lengths and positions are fixed, which exporters write for `split`, `unbind` and lists.

They exist only while importing, as tuples of values. One whose length is open, as after a loop's appends, is
a *stack*: one tensor, with the items along axis 0.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_onnx._site import Converter, Site


def _items(site: Site) -> list[Value]:
    if _stack(site):
        raise UnsupportedError(
            "a sequence whose length is open, or that a subgraph captures, can only be read"
        )
    return list(site.scope.sequences[site.node.inputs[0]])


def _stack(site: Site) -> Value | None:
    """The first input, if it is known only as a stack."""
    name = site.node.inputs[0]
    return None if name in site.scope.sequences else site.scope.stacks[name]


def stack_of(site: Site, name: str) -> Value:
    if name not in site.scope.stacks:
        items = site.scope.sequences[name]
        if len({it.type for it in items}) != 1:
            raise UnsupportedError("a sequence that a subgraph uses must have items, all of one shape")
        rows = [site.add(ops.Unsqueeze(), it, Value.of([0], np.int64)) for it in items]
        site.scope.stacks[name] = site.add(ops.Concat(axis=0), *rows)
    return site.scope.stacks[name]


def extended(site: Site, name: str, stack: Value) -> Value:
    """The stack of the sequence `name`, followed by the items of `stack`."""
    is_empty = site.scope.sequences.get(name) == ()
    return stack if is_empty else site.add(ops.Concat(axis=0), stack_of(site, name), stack)


def _give(site: Site, items: Sequence[Value]) -> Sequence[Value]:
    site.scope.importing.count_nodes(len(items) // 16)
    site.scope.sequences[site.node.outputs[0]] = tuple(items)
    return []


def _position(site: Site, index: int, default: int) -> int:
    given = site.input(index)
    (position,) = given.dims() if given else (default,)
    if not isinstance(position, int):
        raise UnsupportedError("a position in a sequence must be a constant")
    return position


def _construct(site: Site) -> Sequence[Value]:
    return _give(site, [site.required(index) for index in range(len(site.inputs))])


def _insert(site: Site) -> Sequence[Value]:
    items = _items(site)
    items.insert(_position(site, 2, len(items)), site.required(1))
    return _give(site, items)


def _erase(site: Site) -> Sequence[Value]:
    items = _items(site)
    del items[_position(site, 1, -1)]
    return _give(site, items)


def _at(site: Site) -> Sequence[Value]:
    if stack := _stack(site):
        return [site.add(ops.Gather(), stack, site.required(1))]
    return [_items(site)[_position(site, 1, 0)]]


def _length(site: Site) -> Sequence[Value]:
    if stack := _stack(site):
        return [site.add(ops.Gather(), site.add(ops.Shape(), stack), Value.of(0, np.int64))]
    return [Value.of(len(_items(site)), np.int64)]


def _split(site: Site) -> Sequence[Value]:
    x, split, axis = site.required(0), site.input(1), site.take("axis", int, 0)
    if split and split.rank:
        return _give(site, site.add_all(ops.Split(axis=axis), [x, split]))
    size, (length,) = x.shape[axis], split.dims() if split else (1,)
    # The standard ignores this beside a length. ONNX Runtime heeds it for 1, as PyTorch's `unbind` needs.
    keeps_axis = length != 1 or bool(site.take("keepdims", int, 1))
    if not isinstance(size, int) and length == 1:
        site.scope.stacks[site.node.outputs[0]] = _unbound(site, x, axis % x.rank, keeps_axis)
        return []
    if not isinstance(size, int) or not isinstance(length, int):
        raise UnsupportedError("the number of parts must be fixed")
    site.scope.importing.count_nodes(size // length)
    lengths = Value.of([min(length, size - start) for start in range(0, size, length)], np.int64)
    parts = site.add_all(ops.Split(axis=axis), [x, lengths])
    if not keeps_axis:
        parts = [site.add(ops.Squeeze(), part, Value.of([axis], np.int64)) for part in parts]
    return _give(site, parts)


def _unbound(site: Site, x: Value, axis: int, keeps_axis: bool) -> Value:
    """The stack of the slices along `axis`."""
    stack = site.add(ops.Transpose((axis, *(it for it in range(x.rank) if it != axis))), x)
    return site.add(ops.Unsqueeze(), stack, Value.of([axis + 1], np.int64)) if keeps_axis else stack


def _concat(site: Site) -> Sequence[Value]:
    axis, is_new_axis = site.take("axis", int), bool(site.take("new_axis", int, 0))
    if stack := _stack(site):
        return [_concat_stack(site, stack, axis, is_new_axis)]
    items = _items(site)
    if is_new_axis:
        items = [site.add(ops.Unsqueeze(), item, Value.of([axis], np.int64)) for item in items]
    return [site.add(ops.Concat(axis=axis), *items)]


def _concat_stack(site: Site, stack: Value, axis: int, is_new_axis: bool) -> Value:
    axis = range(stack.rank if is_new_axis else stack.rank - 1)[axis]
    order = list(range(1, stack.rank))
    order.insert(axis, 0)
    moved = site.add(ops.Transpose(tuple(order)), stack)
    if is_new_axis:
        return moved
    before, pair, after = (
        site.add(ops.Shape(start=start, end=end), moved)
        for start, end in [(0, axis), (axis, axis + 2), (axis + 2, stack.rank)]
    )
    shape = site.add(ops.Concat(axis=0), before, site.add(ops.ReduceProd(), pair), after)
    return site.add(ops.Reshape(allowzero=True), moved, shape)


CONVERTERS: dict[str, Converter] = {
    "ConcatFromSequence": _concat,
    "SequenceAt": _at,
    "SequenceConstruct": _construct,
    "SequenceEmpty": _construct,
    "SequenceErase": _erase,
    "SequenceInsert": _insert,
    "SequenceLength": _length,
    "SplitToSequence": _split,
}
