"""Pooling, and the inverse of MaxPool."""

import math
from typing import Any

import numpy as np

from lanewise._ir.infer import make_node
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import SPATIAL_RANKS, Sketch, assume, recipe
from lanewise.testing._draw import INT64, Draw, channels_and_spatial
from lanewise.testing._recipes.convolution import window


def _pool_window(draw: Draw, x: Value, channels_last: bool) -> dict[str, Any]:
    sliding = window(draw, x, channels_last)
    if 2 in sliding.get("dilations", ()) and 1 in channels_and_spatial(x, channels_last)[1]:
        sliding["pads"] = ()  # Otherwise a window could step over the one element, and hold only padding.
    return sliding | {"ceil_mode": "pads" in sliding and draw.flag(0.25)}


@recipe(ops.MaxPool, ranks=SPATIAL_RANKS)
def max_pool(draw: Draw, op: type[ops.MaxPool], x: Value) -> Sketch:
    gives_indices = draw.flag(0.2)
    sliding = _pool_window(draw, x, not gives_indices and draw.channels_last())
    return Sketch(op(storage_order=gives_indices and draw.flag(), **sliding), [x], outputs=1 + gives_indices)


@recipe(ops.AveragePool, ranks=SPATIAL_RANKS)
def average_pool(draw: Draw, op: type[ops.AveragePool], x: Value) -> Sketch:
    return Sketch(op(count_include_pad=draw.flag(0.3), **_pool_window(draw, x, draw.channels_last())), [x])


@recipe(ops.LpPool, ranks=SPATIAL_RANKS)
def lp_pool(draw: Draw, op: type[ops.LpPool], x: Value) -> Sketch:
    return Sketch(op(p=draw.integer(1, 3), **_pool_window(draw, x, draw.channels_last())), [x])


@recipe(ops.GlobalAveragePool, ops.GlobalMaxPool, ops.GlobalLpPool, ranks=SPATIAL_RANKS)
def global_pool(draw: Draw, op: type[ops.GlobalPool], x: Value) -> Sketch:
    assume(0 not in x.sizes[1:])
    norm = draw.attributes(p=(1, 3)) if op is ops.GlobalLpPool else {}
    return Sketch(op(channels_last=draw.channels_last(), **norm), [x])


@recipe(ops.MaxUnpool, ranks=(4,))
def max_unpool(draw: Draw, op: type[ops.MaxUnpool], x: Value) -> Sketch:
    unpool = op(draw.several(2, 2, 3), draw.several(2, 2, 3), draw.one_of((), draw.several(4, 0, 1)))
    room = math.prod(make_node(unpool, [x, draw.tensor(x.sizes, INT64)]).output.sizes)
    assume(room >= (count := math.prod(x.sizes)))
    return Sketch(unpool, [x, draw.constant(np.reshape(draw.sample(room, count), x.sizes), INT64)])
