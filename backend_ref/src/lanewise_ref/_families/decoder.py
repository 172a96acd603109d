"""Attention as language models use it."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.attention import attention, fused_attention, join_heads, split_heads
from lanewise_ref._families.indexing import in_range
from lanewise_ref._families.rotary import rotary_embedding
from lanewise_ref._registry import implements


@implements(ops.GroupQueryAttention)
def group_query_attention(
    op: ops.GroupQueryAttention,
    q: Array,
    k: Array,
    v: Array,
    past_key: Array,
    past_value: Array,
    last_positions: Array,
    total_length: Array,
    cos: Array | None = None,
    sin: Array | None = None,
    position_ids: Array | None = None,
    bias: Array | None = None,
) -> Iterator[Array]:
    q, k, v = split_heads(q, op.num_heads), split_heads(k, op.kv_num_heads), split_heads(v, op.kv_num_heads)
    total, tokens = total_length.item(), q.shape[2]
    lengths = in_range(last_positions, -1, total - 1, "the last position").astype(np.int64) + 1
    starts = np.maximum(lengths - tokens, 0)
    positions = starts[:, None] + np.arange(tokens)
    if cos is not None and sin is not None:
        rotation, ids = (
            ops.RotaryEmbedding(op.interleaved),
            positions if position_ids is None else position_ids,
        )
        q, k = (rotary_embedding(rotation, x, cos, sin, ids) for x in (q, k))
    k, v = _appended(past_key, k, starts, total), _appended(past_value, v, starts, total)

    key, query = np.arange(total), positions[:, None, :, None]
    visible = key < lengths.reshape(-1, 1, 1, 1)
    if op.is_causal:
        visible = visible & (key <= query)
    if op.left_window_size >= 0:
        visible = visible & (query - key <= op.left_window_size)
    mask = np.where(visible, 0 if bias is None else bias, -np.inf)
    y = next(
        attention(ops.Attention(op.scale, softcap=op.softcap), q, k[:, :, :total], v[:, :, :total], mask)
    )
    yield from (join_heads(y), k, v)


def _appended(past: Array, new: Array, starts: Array, total: int) -> Array:
    batch, heads, tokens, size = new.shape
    cache = np.zeros((batch, heads, max(total, past.shape[2]), size), new.dtype)
    for sample, start in enumerate(starts):
        cache[sample, :, :start] = past[sample, :, :start]
        cache[sample, :, start : start + tokens] = new[sample]
    return cache


@implements(ops.FusedDecoderAttention)
def fused_decoder_attention(
    op: ops.FusedDecoderAttention, q: Array, k: Array, v: Array, *masks: Array
) -> Array:
    k, v = k.repeat(op.repeats, axis=1), v.repeat(op.repeats, axis=1)
    return fused_attention(op, q, k, v, *masks, softcap=op.softcap)
