"""Scaled dot-product attention."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.indexing import in_range
from lanewise_ref._families.normalize import softmax_along
from lanewise_ref._registry import implements


@implements(ops.Attention)
def attention(
    op: ops.Attention,
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    lengths: Array | None = None,
) -> Iterator[Array]:
    rank = q.ndim
    q, k, v = split_heads(q, op.q_num_heads), split_heads(k, op.kv_num_heads), split_heads(v, op.kv_num_heads)
    past = 0 if past_key is None else past_key.shape[2]
    if past_key is not None and past_value is not None:
        k, v = np.concatenate([past_key, k], axis=2), np.concatenate([past_value, v], axis=2)
    sharing, queries, keys = q.shape[1] // k.shape[1], q.shape[2], k.shape[2]

    scale = max(q.shape[3], 1) ** -0.5 if op.scale is None else op.scale
    scaled = q @ k.repeat(sharing, axis=1).mT * scale
    capped = _capped(scaled, op.softcap)
    bias = np.where(_visible(op, queries, keys, past, lengths), _as_bias(mask, keys), -np.inf).astype(q.dtype)
    masked = capped + bias
    weights = np.where(np.isneginf(masked).all(axis=-1, keepdims=True), 0, softmax_along(masked, -1))
    y = weights @ v.repeat(sharing, axis=1)

    yield y if rank == 4 else join_heads(y)
    yield from (k, v, (scaled, capped, masked, weights)[op.qk_matmul_output_mode])


@implements(ops.FusedAttention)
def fused_attention(
    op: ops.FusedAttention, q: Array, k: Array, v: Array, *masks: Array, softcap: float = 0
) -> Array:
    scores = _capped(split_heads(q, op.q_num_heads) @ split_heads(k, op.kv_num_heads).mT * op.scale, softcap)
    for mask, replaces in zip(masks, op.replaces, strict=True):
        scores = np.where(mask == 0, scores, mask) if replaces else scores + mask
    weights = softmax_along(scores, -1)
    if op.zeroes_nans:
        weights = np.where(np.isnan(weights), 0, weights)
    y = weights @ split_heads(v, op.kv_num_heads)
    return y if q.ndim == 4 else join_heads(y)


def split_heads(x: Array, heads: int | None) -> Array:
    """`x` as `(batch, heads, length, head size)`."""
    if x.ndim == 4 or heads is None:
        return x
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def join_heads(x: Array) -> Array:
    batch, heads, length, size = x.shape
    return x.swapaxes(1, 2).reshape(batch, length, heads * size)


def _capped(scores: Array, cap: float) -> Array:
    return cap * np.tanh(scores / cap) if cap > 0 else scores


def _as_bias(mask: Array | None, keys: int) -> Array:
    if mask is None:
        return np.zeros(())
    bias = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(np.float64)
    missing = 0 if mask.shape[-1] == 1 else keys - mask.shape[-1]
    return np.pad(bias, [(0, 0)] * (mask.ndim - 1) + [(0, missing)], constant_values=-np.inf)


def _visible(op: ops.Attention, queries: int, keys: int, past: int, lengths: Array | None) -> Array:
    """Which keys each query may attend, by position alone."""
    key, position = np.arange(keys), np.arange(queries)[:, None] + past
    visible = np.ones((queries, keys), bool)
    if lengths is not None:
        lengths = in_range(lengths, 0, keys, "nonpad_kv_seqlen").reshape(-1, 1, 1, 1)
        position, visible = position + lengths - queries, visible & (key < lengths)
    if op.is_causal:
        visible = visible & (key <= position)
    if op.left_window_size >= 0:
        visible = visible & (position - key <= op.left_window_size)
    if op.right_window_size >= 0:
        visible = visible & (key - position <= op.right_window_size)
    return visible
