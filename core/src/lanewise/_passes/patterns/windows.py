"""The mask of attention in shifted windows, as in Swin Transformer.

There the batch of the scores runs over images and their windows, and each window has a mask of its own.
Exporters add it between two Reshapes, which give the windows an axis of their own and take it away again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.value import Value
from lanewise._passes.patterns.algebra import only_made_by
from lanewise._passes.rules import Rewriter, either_order


class WindowMask(NamedTuple):
    scores: Value  # Before the mask.
    numbers: Value  # (1, windows, heads, queries, keys), of which the last three may be 1.


def window_mask(graph: Rewriter, masked: Value) -> WindowMask | None:
    """The scores and the mask, if `masked` is their sum."""
    merge = only_made_by(graph, masked, ops.Reshape)
    add = only_made_by(graph, merge.inputs[0], ops.Add) if merge else None
    if add is None or masked.rank != 4 or not all(isinstance(dim, int) for dim in masked.shape[1:]):
        return None
    for by_window, numbers in either_order(add):
        split = only_made_by(graph, by_window, ops.Reshape)
        if split is None or numbers.rank != 5 or not numbers.type.is_concrete or 0 in numbers.shape:
            continue
        scores, one_image = split.inputs[0], (numbers.shape[1], *masked.shape[1:])
        only_splits = scores.shape[1:] == masked.shape[1:] and by_window.shape[1:] == one_image
        if only_splits and numbers.shape[0] == 1 and add.output.shape[1:] == one_image:
            return WindowMask(scores, numbers)
    return None


def for_each_image(graph: Rewriter, mask: WindowMask, bias: Value | None, q: Value) -> Value:
    """The mask plus a `bias` that all windows share, repeated to fill the batch of `q`."""
    numbers = graph.add(ops.Squeeze(), mask.numbers, Value.of([0], np.int64))
    if bias is not None:
        numbers = graph.add(ops.Add(), bias, numbers)
    windows = Value.of([mask.numbers.sizes[1]], np.int64)
    images = graph.add(ops.Div(), graph.add(ops.Shape(0, 1), q), windows)
    return graph.add(ops.Tile(), numbers, graph.add(ops.Concat(0), images, Value.of([1, 1, 1], np.int64)))
