"""Sequences whose lengths and positions are fixed, which exporters write for `split`, `unbind` and lists.

They exist only while importing, as tuples of values.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_onnx._site import Converter, Site


def _items(site: Site) -> list[Value]:
    return list(site.scope.sequences[site.node.inputs[0]])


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
    return [_items(site)[_position(site, 1, 0)]]


def _length(site: Site) -> Sequence[Value]:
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
    items, axis = _items(site), site.take("axis", int)
    if site.take("new_axis", int, 0):
        items = [site.add(ops.Unsqueeze(), item, Value.of([axis], np.int64)) for item in items]
    return [site.add(ops.Concat(axis=axis), *items)]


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
