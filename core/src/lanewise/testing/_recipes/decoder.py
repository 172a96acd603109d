"""Attention as language models use it."""

import math

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.attention import fused_masks, heads_of, like_queries


@recipe(ops.GroupQueryAttention, ranks=(3,))
def group_query_attention(draw: Draw, op: type[ops.GroupQueryAttention], x: Value) -> Sketch:
    (heads, size), (batch, tokens, _) = heads_of(draw, x), x.sizes
    assume(draw.is_finite(x))  # A NaN in a key that is hidden may or may not show.
    shared, past = draw.one_of(heads, 1, math.gcd(heads, 2)), draw.one_of(0, 3, tokens + 4)
    total = draw.one_of(past + tokens, max(past - 1, tokens) if past >= tokens else past + tokens)
    shapes = [(batch, tokens, shared * size)] * 2 + [(batch, shared, past, size)] * 2
    inputs: list[Value | None] = [x, *(draw.tensor(shape, x.dtype) for shape in shapes)]
    inputs += [draw.operand(draw.integers((batch,), 0, total - 1)), draw.constant(np.array(total, np.int32))]
    if size > 1 and draw.flag(0.7):
        pairs = draw.one_of(1, size // 2)
        inputs += [draw.reals(x, (total + 2, pairs)) for _ in range(2)]
        inputs.append(draw.maybe(draw.operand(draw.integers((batch, tokens), 0, total + 1)), 0.3))
    else:
        inputs += [None] * 3
    inputs.append(draw.maybe(draw.tensor((1, draw.one_of(1, heads), tokens, total), x.dtype), 0.3))
    rarer = draw.attributes(0.25, softcap=(0.5, 2.0), is_causal=(False,), left_window_size=(0, 2))
    return Sketch(
        op(heads, shared, draw.maybe(0.25), interleaved=draw.flag(), grows=total > past, **rarer), inputs
    )


@recipe(ops.FusedDecoderAttention, ranks=(4,))
def fused_decoder_attention(draw: Draw, op: type[ops.FusedDecoderAttention], x: Value) -> Sketch:
    (heads, depth), keys = heads_of(draw, x), draw.size()
    shared = draw.one_of(heads, 1, math.gcd(heads, 2))
    k, v = (like_queries(draw, x, shared, keys, size) for size in (depth, draw.size()))
    replaces, masks = fused_masks(draw, x, keys)
    counts = draw.one_of((None, None), (heads, heads))
    attend = op(
        draw.one_of(0.125, 0.25), replaces, draw.flag(), *counts, heads // shared, draw.one_of(0.0, 2.0)
    )
    return Sketch(attend, [x, k, v, *masks])
