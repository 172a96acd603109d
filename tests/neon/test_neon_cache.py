"""Attention over a cache, and the operators around it."""

import itertools

import numpy as np
import pytest
from neon_oracle import check, normal, whole

import lanewise as lw
from lanewise.plugin import Settings, Value, operators
from lanewise_neon._device import Device

pytestmark = pytest.mark.emulated


def computes(kernel, op, *inputs, **options):
    kernels = []
    check(op, *inputs, tolerance=2e-5, kernels=kernels, **options)
    assert kernels == [kernel]


def appends(tokens, past, lengths, size=6, group=2, pairs=2, threads=1, **attributes):
    batch, total = len(lengths), max(lengths)
    new = [normal(batch, tokens, heads * size) for heads in (2 * group, 2, 2)]
    cache = [normal(batch, 2, past, size) for _ in range(2)]
    tables = [np.cos(normal(total, pairs)) for _ in range(2)] if pairs else []
    op, ends = operators.GroupQueryAttention(2 * group, 2, **attributes), np.int32(lengths) - 1
    computes("attention_f32", op, *new, *cache, ends, Value.of(total, np.int32), *tables, threads=threads)


def test_one_token_at_the_edges_of_chunks_and_tiles(base_isa):
    chunk = Device(Settings()).constant("attention_key_chunk")
    for total in 1, 16, 17, chunk, chunk + 1, 2 * chunk + 3:
        appends(1, total - 1, [total, (total + 1) // 2], threads=2)
    for group, size in zip([1, 3, 4, 5, 9], [64, 83, 16, 33, 2], strict=True):
        appends(2, 17, [19], size, group, pairs=size // 2)


@pytest.mark.parametrize("tokens", [1, 3, 70])
def test_windows_and_caps(base_isa, tokens):
    for window, is_causal in itertools.product([0, 17, 140], [True, False]):
        appends(tokens, 150, [150 + tokens], pairs=0, left_window_size=window, is_causal=is_causal)
    appends(tokens, 9, [9 + tokens], softcap=1.5, interleaved=True)
    q, k, v = normal(2, 2, tokens, 5), normal(2, 1, 80, 5), normal(2, 1, 80, 3)
    for lengths in [80, 71], [0, 2]:
        op = operators.Attention(left_window_size=20, right_window_size=3)
        computes("attention_f32", op, q, k, v, None, None, None, np.int64(lengths), count=1)


@pytest.mark.parametrize("tokens", [1, 9])
def test_a_cache_with_room_and_samples_that_are_padded(base_isa, tokens):
    appends(tokens, 30, [tokens + 4, tokens])
    appends(tokens, 0, [tokens, 1, 0])


@pytest.mark.parametrize("hiding", [-np.inf, np.finfo(np.float32).min])
def test_keys_that_a_mask_hides_are_skipped_only_if_that_changes_nothing(base_isa, hiding):
    keys = 2 * Device(Settings()).constant("attention_key_block")
    q, k, v = normal(5, 2, 9, 4), normal(5, 1, keys, 4), normal(5, 1, keys, 4)
    mask = np.tile(np.where(np.arange(keys) < 9, 0, hiding).astype(np.float32), (5, 1, 9, 1))
    k[1, 0, -1], v[2, 0, -1], mask[3, 0, 4], mask[4, 0, 8, -1] = np.nan, np.nan, hiding, 0
    computes("attention_f32", operators.FusedDecoderAttention(0.5, (False,), repeats=2), q, k, v, mask)


def test_rotation_at_vector_edges(base_isa):
    for pairs in 1, 4, 16, 19:
        x, ids = normal(2, 3, 2, 2 * pairs + 2), whole(2, 2, dtype=np.int64, low=0, high=5)
        for interleaved in False, True:
            op = operators.RotaryEmbedding(interleaved, 2 * pairs)
            computes("rotary_f32", op, x, normal(5, pairs), normal(5, pairs), ids)
            computes("rotary_f32", op, x, normal(2, 2, pairs), normal(2, 2, pairs))
        computes("rotary_f32", operators.FusedRotation(), x, normal(*x.shape), normal(2, 2 * pairs + 2))


@pytest.mark.parametrize("position", [-1, 5])
def test_a_position_beyond_the_tables(position):
    with pytest.raises(lw.InputError, match=f"position {position} is out of range"):
        check(
            operators.RotaryEmbedding(),
            normal(1, 1, 1, 4),
            normal(5, 2),
            normal(5, 2),
            np.int64([[position]]),
        )


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_updates_of_a_cache_of_one_size(dtype):
    cache = whole(2, 3, 7, 4, dtype=dtype)
    for sizes, starts in itertools.product([(2, 3, 1, 4), (1, 2, 7, 4), (2, 1, 2, 3)], [0, 2, -1, 99]):
        check(operators.DynamicUpdateSlice(), cache, whole(*sizes, dtype=dtype), np.int32([starts] * 4))
    update = whole(2, 3, 3, 4, dtype=dtype)
    check(operators.TensorScatter(), cache, update, np.int64([4, 0]))
    check(operators.TensorScatter(mode="circular"), cache, update, np.int64([13, -1]))
    check(operators.TensorScatter(axis=1), cache, cache[:, :2].copy())
