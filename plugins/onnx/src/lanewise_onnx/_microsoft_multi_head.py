"""com.microsoft's MultiHeadAttention, Attention and QAttention, which all become ONNX's Attention."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_onnx._microsoft import integer_product, plus
from lanewise_onnx._microsoft_attention import (
    count_to,
    integers,
    refuse_attributes,
    refuse_inputs,
    size_of,
    take_scale,
)
from lanewise_onnx._site import Converter, Site

_SWAP_HEADS = ops.Transpose((0, 2, 1, 3))


def _multi_head_attention(site: Site) -> Sequence[Value]:
    """Keys and values of rank 4 come from an earlier call, and have had their bias."""
    refuse_inputs(site, past_sequence_length=8, cache_indirection=9)
    if site.count > 3:
        raise UnsupportedError("the scores are not supported as an output")
    q, k, v = _unpacked(site)
    if bias := site.input(3):
        depth = size_of(site, q, 2)
        width = site.add(ops.Sub(), size_of(site, bias, 0), site.add(ops.Add(), depth, depth))
        q_bias, k_bias, v_bias = site.add_all(
            ops.Split(0), [bias, site.add(ops.Concat(0), depth, depth, width)]
        )
        q = plus(site, q, q_bias)
        if k.rank == 3:
            k, v = plus(site, k, k_bias), plus(site, v, v_bias)
    past = [site.required(6), site.required(7)] if site.input(6) else []
    if past and k.rank == 4:
        raise ModelError(f"{site} has both a past, and keys that are by head already")
    return _attend(site, q, k, v, site.input(4), site.input(5), past)


def _unpacked(site: Site) -> Sequence[Value]:
    """q, k and v. The first may hold all three, or the second the last two, on the fourth of five axes."""

    def parts(packed: Value, count: int) -> list[Value]:
        each = site.add_all(ops.Split(3, count), [packed])
        return [site.add(ops.Reshape(), part, integers(0, 0, -1)) for part in each]

    q = site.required(0)
    if site.input(1) is None:
        return parts(q, 3)
    return [q, site.required(1), site.required(2)] if site.input(2) else [q, *parts(site.required(1), 2)]


def _attention(site: Site) -> Sequence[Value]:
    refuse_inputs(site, past_sequence_length=6)
    projected = plus(site, site.add(ops.MatMul(), site.required(0), site.required(1)), site.input(2))
    return _self_attend(site, projected, site.input(3), site.input(5), site.input(4))


def _q_attention(site: Site) -> Sequence[Value]:
    x, weights, bias, x_scale, weights_scale = map(site.required, range(5))
    product = integer_product(site, x, weights, x_scale, weights_scale, site.input(6), site.input(7))
    return _self_attend(site, plus(site, product, bias), site.input(5), None, site.input(8))


def _self_attend(
    site: Site, projected: Value, mask: Value | None, bias: Value | None, past: Value | None
) -> Sequence[Value]:
    """Here the keys and the values of a cache are stacked in one tensor."""
    refuse_attributes(site, do_rotary=(0,), rotary_embedding_dim=(0,), past_present_share_buffer=(0,))
    widths = site.take("qkv_hidden_sizes", tuple, ())
    q, k, v = site.add_all(ops.Split(2, 3), [projected, integers(*widths) if widths else None])
    halves = [site.add(ops.Gather(), past, Value.of(at, np.int64)) for at in range(2)] if past else []
    y, *cache = _attend(site, q, k, v, mask, bias, halves)
    if site.count == 1:
        return [y]
    return [y, site.add(ops.Concat(0), *(site.add(ops.Unsqueeze(), it, integers(0)) for it in cache))]


def _attend(
    site: Site, q: Value, k: Value, v: Value, mask: Value | None, bias: Value | None, past: Sequence[Value]
) -> Sequence[Value]:
    """The result, and the keys and the values by head."""
    heads, hiding = site.take("num_heads", int), site.take("mask_filter_value", float, -10000.0)
    keys = size_of(site, k, k.rank - 2)
    if past:
        keys = site.add(ops.Add(), size_of(site, past[0], 2), keys)
    if bias:
        bias = _with_length(site, bias, keys)
    if mask:
        shown = _shown_keys(site, mask, size_of(site, q, 0), keys)
        bias = plus(site, site.add(ops.Where(), shown, Value.of(0, q.dtype), Value.of(hiding, q.dtype)), bias)
    is_causal = bool(site.take("unidirectional", int, 0))
    op = site.make(
        ops.Attention, scale=take_scale(site), is_causal=is_causal, q_num_heads=heads, kv_num_heads=heads
    )

    def by_head(x: Value) -> Value:
        return (
            x if x.rank == 4 else site.add(_SWAP_HEADS, site.add(ops.Reshape(), x, integers(0, 0, heads, -1)))
        )

    if k.rank == 3 and past:
        return site.add_all(op, [q, k, v, bias, *past])[:3]
    if k.rank == 3:
        return [site.add(op, q, k, v, bias), by_head(k), by_head(v)]
    y = site.add(_SWAP_HEADS, site.add(op, by_head(q), k, v, bias))
    return [site.add(ops.Reshape(), y, integers(0, 0, -1)), k, v]


def _with_length(site: Site, mask: Value, keys: Value) -> Value:
    """Refuses a mask of another length, which ONNX's Attention would take to hide the last keys."""
    shape = site.add(ops.Concat(0), site.add(ops.Shape(0, -1), mask), keys)
    name = f"the mask of {site.name}, which must have an entry for each key"
    return site.scope.builder.add(ops.Reshape(allowzero=True), mask, shape, name=name)


def _shown_keys(site: Site, mask: Value, batch: Value, keys: Value) -> Value:
    """`mask` has a number for each key, or lists where the samples' keys end, and then perhaps start."""
    if mask.rank > 3:
        raise UnsupportedError(f"a mask of rank {mask.rank} is not supported")
    if mask.rank > 1:
        shown = site.add(ops.Greater(), _with_length(site, mask, keys), Value.of(0, mask.dtype))
        return site.add(ops.Unsqueeze(), shown, integers(1, 2) if mask.rank == 2 else integers(1))
    add, int64 = site.add, np.dtype(np.int64)
    twice, by_sample = add(ops.Add(), batch, batch), add(ops.Concat(0), batch, integers(1, 1, 1))
    has_starts = add(ops.Equal(), size_of(site, mask, 0), twice)
    bounds = add(ops.Cast(int64), mask)
    ends = add(ops.Reshape(allowzero=True), add(ops.Slice(), bounds, integers(0), batch), by_sample)
    last = add(ops.Slice(), bounds, add(ops.Sub(), size_of(site, mask, 0), batch), size_of(site, mask, 0))
    starts = add(ops.Where(), has_starts, add(ops.Reshape(allowzero=True), last, by_sample), integers(0))
    key = count_to(site, keys)
    return add(ops.And(), add(ops.GreaterOrEqual(), key, starts), add(ops.Less(), key, ends))


CONVERTERS: dict[str, Converter] = {
    "Attention": _attention,
    "MultiHeadAttention": _multi_head_attention,
    "QAttention": _q_attention,
}
