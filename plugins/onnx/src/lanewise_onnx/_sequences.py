"""Sequences whose lengths and positions are fixed, which exporters write for `split`, `unbind` and lists.

They exist only while importing, as tuples of values. One that a loop has appended to is a *stack*:
one tensor, with the items along axis 0.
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
        raise UnsupportedError("a sequence that a loop has appended to can only be read")
    return list(site.scope.sequences[site.node.inputs[0]])


def _stack(site: Site) -> Value | None:
    return site.scope.stacks.get(site.node.inputs[0])


def extended(site: Site, name: str, stack: Value) -> Value:
    """The stack of the sequence `name`, followed by the items of `stack`."""
    if name in site.scope.stacks:
        before = [site.scope.stacks[name]]
    else:
        before = [site.add(ops.Unsqueeze(), it, Value.of([0], np.int64)) for it in site.scope.sequences[name]]
    return site.add(ops.Concat(axis=0), *before, stack) if before else stack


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
    if not isinstance(size, int) or not isinstance(length, int):
        raise UnsupportedError("the number of parts must be fixed")
    site.scope.importing.count_nodes(size // length)
    lengths = Value.of([min(length, size - start) for start in range(0, size, length)], np.int64)
    parts = site.add_all(ops.Split(axis=axis), [x, lengths])
    if not split and not site.take("keepdims", int, 1):
        parts = [site.add(ops.Squeeze(), part, Value.of([axis], np.int64)) for part in parts]
    return _give(site, parts)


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
