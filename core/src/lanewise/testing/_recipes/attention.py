"""Scaled dot-product attention."""

import math

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw


def heads_of(draw: Draw, x: Value) -> tuple[int, int]:
    """The number of heads in `x`, and the size of each."""
    assume(x.dtype.kind == "f" and 0 not in x.sizes)
    heads = x.sizes[1] if x.rank == 4 else math.gcd(x.sizes[2], draw.one_of(2, 3, 4))
    return heads, x.sizes[3] if x.rank == 4 else x.sizes[2] // heads


def like_queries(draw: Draw, x: Value, heads: int, length: int, size: int) -> Value:
    shape = (heads, length, size) if x.rank == 4 else (length, heads * size)
    return draw.like(x, (x.sizes[0], *shape), constant_chance=0)


@recipe(ops.Attention, ranks=(3, 4))
def attention(draw: Draw, op: type[ops.Attention], x: Value) -> Sketch:
    (heads, depth), batch, queries = heads_of(draw, x), x.sizes[0], x.sizes[-2]
    shared, keys = draw.one_of(heads, heads, 1, math.gcd(heads, 2)), draw.one_of(queries, draw.size())
    sizes, past = (depth, draw.one_of(depth, draw.size())), draw.one_of(0, 0, 0, draw.integer(1, 3))
    k, v = (like_queries(draw, x, shared, keys, size) for size in sizes)
    cache = [draw.tensor((batch, shared, past, size), x.dtype) for size in sizes if past]
    rows = draw.one_of((batch, 1, 1), (batch, heads, queries), (*draw.broadcastable((batch, heads)), queries))
    mask = draw.maybe(draw.tensor((*rows, past + keys), draw.one_of(x.dtype, np.dtype(bool))), 0.7)
    counts = {} if x.rank == 4 else {"q_num_heads": heads, "kv_num_heads": shared}
    rarer = draw.attributes(0.12, softcap=(0.5, 2.0), qk_matmul_output_mode=(1, 2, 3))
    if all(map(draw.is_finite, (x, k, v))):  # A NaN outside the window may or may not show.
        rarer |= draw.attributes(0.12, left_window_size=(0, 2), right_window_size=(0, 2))
    attend = op(draw.maybe(0.25), draw.flag(0.3), **counts, **rarer)
    outputs = 4 if attend.qk_matmul_output_mode else 3 if past else 1
    return Sketch(attend, [x, k, v, mask, *cache], outputs=outputs)


def fused_masks(draw: Draw, x: Value, keys: int) -> tuple[tuple[bool, ...], list[Value]]:
    replaces, numbers = draw.several(draw.integer(0, 2), False, True), np.array([0, 0, -2, -np.inf], x.dtype)
    masks = [draw.operand(draw.among(numbers, draw.broadcastable((x.sizes[-2], keys)))) for _ in replaces]
    return replaces, masks


@recipe(ops.FusedAttention, ranks=(3, 4))
def fused_attention(draw: Draw, op: type[ops.FusedAttention], x: Value) -> Sketch:
    (heads, depth), keys = heads_of(draw, x), draw.size()
    k, v = (like_queries(draw, x, heads, keys, size) for size in (depth, draw.size()))
    replaces, masks = fused_masks(draw, x, keys)
    count = None if x.rank == 4 else heads
    return Sketch(op(draw.one_of(0.125, 0.25), replaces, draw.flag(), count, count), [x, k, v, *masks])
