"""Rotary position embedding."""

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.attention import join_heads, split_heads
from lanewise_ref._families.indexing import in_range
from lanewise_ref._registry import implements


@implements(ops.RotaryEmbedding)
def rotary_embedding(
    op: ops.RotaryEmbedding, x: Array, cos: Array, sin: Array, positions: Array | None = None
) -> Array:
    if positions is not None:
        in_range(positions, 0, len(cos) - 1, "position")
        cos, sin = cos[positions], sin[positions]
    cos, sin, pairs = cos[:, None], sin[:, None], cos.shape[-1]
    first = (..., slice(0, 2 * pairs, 2) if op.interleaved else slice(0, pairs))
    second = (..., slice(1, 2 * pairs, 2) if op.interleaved else slice(pairs, 2 * pairs))
    heads = split_heads(x, op.num_heads)
    y = heads.copy()
    y[first] = cos * heads[first] - sin * heads[second]
    y[second] = sin * heads[first] + cos * heads[second]
    return y if x.ndim == 4 else join_heads(y)


@implements(ops.FusedRotation)
def fused_rotation(op: ops.FusedRotation, x: Array, cos: Array, sin: Array) -> Array:
    first, second = np.split(x, 2, axis=-1)
    y: Array = x * cos + np.concatenate([-second, first], axis=-1) * sin
    return y
