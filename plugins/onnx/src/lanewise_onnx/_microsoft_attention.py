"""The com.microsoft operators that ONNX Runtime's tools write for transformers and language models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_onnx._site import Converter, Site


def integers(*numbers: int) -> Value:
    return Value.of(numbers, np.int64)


def size_of(site: Site, x: Value, axis: int) -> Value:
    """As a vector of one item."""
    return site.add(ops.Shape(axis, axis + 1), x)


def count_to(site: Site, length: Value) -> Value:
    """0, 1, 2 and so on, for a length from `size_of`."""
    zero, one = (Value.of(number, np.int64) for number in (0, 1))
    return site.add(ops.Range(), zero, site.add(ops.Squeeze(), length, integers(0)), one)


def refuse_inputs(site: Site, **positions: int) -> None:
    for name, position in positions.items():
        if site.input(position):
            raise UnsupportedError(f"the input {name!r} is not supported")


def refuse_attributes(site: Site, **harmless: tuple[object, ...]) -> None:
    """Takes each attribute, unless it has a value other than the `harmless` ones."""
    for name, values in harmless.items():
        if (given := site.attributes.pop(name, values[0])) not in values:
            raise UnsupportedError(f"{name}={given!r} is not supported")


def take_scale(site: Site) -> float | None:
    return site.take("scale", float, 0.0) or None


def _group_query_attention(site: Site) -> Sequence[Value]:
    refuse_inputs(site, head_sink=11, k_scale=12, v_scale=13, query_seqlens=16)
    refuse_attributes(site, smooth_softmax=(-1, 0), qk_output=(0,), sliding_window_cache=(0,))
    refuse_attributes(site, k_quant_type=("NONE",), v_quant_type=("NONE",), kv_cache_bit_width=(0,))
    heads, shared = site.take("num_heads", int), site.take("kv_num_heads", int)
    if site.input(1):
        q, k, v = map(site.required, range(3))
    else:
        size = site.add(ops.Div(), size_of(site, site.required(0), 2), integers(heads + 2 * shared))
        widths = site.add(ops.Mul(), size, integers(heads, shared, shared))
        q, k, v = site.add_all(ops.Split(2), [site.required(0), widths])
    epsilon = site.take("qk_norm_epsilon", float, 1e-6)
    q = _normalized_heads(site, q, heads, site.input(14), site.take("q_norm_epsilon", float, epsilon))
    k = _normalized_heads(site, k, shared, site.input(15), site.take("k_norm_epsilon", float, epsilon))
    past = [site.input(at) or _empty_cache(site, new, shared) for at, new in ((3, k), (4, v))]
    last_positions = site.add(ops.Reshape(), site.required(5), integers(-1))
    rotary = (
        [site.required(7), site.required(8), site.input(9)] if site.take("do_rotary", int, 0) else [None] * 3
    )
    window = site.take("local_window_size", int, -1)  # It counts the query's own position.
    if window == 0:
        raise ModelError(f"{site} has a local_window_size of 0, which hides every key")
    op = site.make(
        ops.GroupQueryAttention,
        num_heads=heads,
        kv_num_heads=shared,
        scale=take_scale(site),
        is_causal=bool(site.take("causal", int, 1)),
        left_window_size=max(window - 1, -1),
        interleaved=bool(site.take("rotary_interleaved", int, 0)),
        grows=not isinstance(past[0].shape[2], int),
    )
    return site.add_all(op, [q, k, v, *past, last_positions, site.required(6), *rotary, site.input(10)])


def _normalized_heads(site: Site, x: Value, heads: int, weights: Value | None, epsilon: float) -> Value:
    if weights is None:
        return x
    by_head = site.add(ops.Reshape(), x, integers(0, 0, heads, -1))
    normalized = site.add(ops.RMSNormalization(-1, epsilon), by_head, weights)
    return site.add(ops.Reshape(), normalized, integers(0, 0, -1))


def _empty_cache(site: Site, new: Value, heads: int) -> Value:
    size = site.add(ops.Div(), size_of(site, new, 2), integers(heads))
    shape = site.add(ops.Concat(0), size_of(site, new, 0), integers(heads, 0), size)
    return site.add(ops.ConstantOfShape(dtype=new.dtype), shape)


def _rotary_embedding(site: Site) -> Sequence[Value]:
    """One position, rather than one for each token, is that of the first."""
    refuse_attributes(site, is_packed_batching=(0,), scale=(1.0,))
    x, positions, cos, sin = map(site.required, range(4))
    if positions.rank < 2:
        offsets = site.add(ops.Unsqueeze(), count_to(site, size_of(site, x, x.rank - 2)), integers(0))
        positions = site.add(ops.Add(), offsets, site.add(ops.Reshape(), positions, integers(1, 1)))
    heads = site.take("num_heads", int, 0) or None
    if heads is None and x.rank == 3:
        width, pairs = x.shape[2], cos.shape[1]
        if not (isinstance(width, int) and isinstance(pairs, int)):
            raise UnsupportedError(
                "without num_heads, the sizes of the features and the caches must be known"
            )
        heads = width // (2 * pairs)
    return [site.add(site.make(ops.RotaryEmbedding, num_heads=heads), x, cos, sin, positions)]


def _embed_layer_normalization(site: Site) -> Sequence[Value]:
    """The outputs are the result, the number of tokens that each sample's mask shows, and the plain sum."""
    site.take("mask_index_type", int, 0)
    ids, segments, mask = site.required(0), site.input(1), site.input(7)
    positions = site.input(8) or count_to(site, size_of(site, ids, 1))
    words = site.add(ops.Gather(), site.required(2), ids)
    total = site.add(ops.Add(), words, site.add(ops.Gather(), site.required(3), positions))
    if segments:
        total = site.add(ops.Add(), total, site.add(ops.Gather(), site.required(4), segments))
    site.attributes.setdefault("epsilon", 1e-12)
    y = site.add(site.make(ops.LayerNormalization), total, site.required(5), site.required(6))
    int32 = np.dtype(np.int32)
    if mask is None:
        return [y, site.add(ops.ConstantOfShape(dtype=int32), size_of(site, ids, 0)), total]
    shown = site.add(ops.Cast(int32), site.add(ops.Equal(), mask, Value.of(1, mask.dtype)))
    return [y, site.add(ops.ReduceSum(keepdims=False), shown, integers(1)), total]


CONVERTERS: dict[str, Converter] = {
    "EmbedLayerNormalization": _embed_layer_normalization,
    "GroupQueryAttention": _group_query_attention,
    "RotaryEmbedding": _rotary_embedding,
}
