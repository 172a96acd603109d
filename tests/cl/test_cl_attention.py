"""Attention as one kernel. tests/patterns has what masks do to NaN and to rows that are wholly hidden."""

import numpy as np
import pytest
from cl_checks import agree, agree_models, launched, normal, with_open_batch

from lanewise import ops
from lanewise_cl._kernels.attention.attention import Attention
from lanewise_cl._programs import Programs

pytestmark = pytest.mark.oclgrind


@pytest.mark.parametrize(("item_rows", "depth", "width"), [(0, 8, 12), (1, 5, 3), (4, 8, 36)])
def test_tiles_at_their_edges(item_rows, depth, width, monkeypatch):
    monkeypatch.setattr(Attention, "_choose_item_rows", lambda _: item_rows)
    for queries, keys in (1, 1), (16 * item_rows + 3, 35):
        q, k, v = normal(1, 4, queries, depth), normal(1, 2, keys, depth), normal(1, 2, keys, width)
        (name,) = agree(ops.attention, 3 * q, k, v, normal(4, 1, keys), tolerance=1e-5)
        assert name.startswith("attention_tiled" if item_rows else "attention_direct")


@pytest.mark.rusticl
def test_windows_caps_and_rows_that_see_nothing(gpu_kind):
    def attend(*operands):
        return ops.attention(
            *operands, is_causal=True, left_window_size=2, softcap=1.5, q_num_heads=2, kv_num_heads=1
        )

    keep = normal(2, 1, 37, 37) > -0.5
    keep[1, 0, 4] = False
    assert len(agree(attend, normal(2, 37, 8), normal(2, 37, 4), normal(2, 37, 4), keep, tolerance=1e-5)) == 1


def test_a_kernel_with_too_small_a_group_limit_does_without_local_memory(pose_as, monkeypatch):
    pose_as("discrete")
    monkeypatch.setattr(Programs, "group_limit", lambda *_: 64)
    operands = normal(1, 4, 3, 8), normal(1, 2, 5, 8), normal(1, 2, 5, 12), normal(4, 1, 5)
    agree(ops.attention, *operands, tolerance=1e-5)


def test_a_mask_that_is_too_short_hides_the_other_keys(pose_as):
    pose_as("mobile")
    agree(ops.attention, *(normal(1, 1, 5, 4) for _ in "qkv"), normal(5, 3), tolerance=1e-5)


def test_projections_and_the_masks_of_windows_need_no_launches_of_their_own(gpu_kind):
    projections = [(normal(8, 8), normal(8)) for _ in "qkv"]
    bias, mask = (
        normal(1, 2, 27, 27),
        normal(1, 3, 1, 27, 27),
    )  # Core would tile a smaller one while planning.

    def shifted_windows(x):
        q, k, v = (ops.reshape(x @ weights + shift, [0, 0, 2, 4]) for weights, shift in projections)
        scores = ops.transpose(q, perm=(0, 2, 1, 3)) @ ops.transpose(k, perm=(0, 2, 3, 1)) + bias
        masked = ops.reshape(ops.reshape(scores, [-1, 3, 2, 27, 27]) + mask, [-1, 2, 27, 27])
        y = ops.softmax(masked) @ ops.transpose(v, perm=(0, 2, 1, 3))
        return ops.reshape(ops.transpose(y, perm=(0, 2, 1, 3)), [0, 0, 8])

    models = with_open_batch(shifted_windows, 27, 8)
    for batch in 3, 6:
        agree_models(*models, [x := normal(batch, 27, 8)], tolerance=1e-5)
    assert [op.partition("+")[0] for op in launched(models[0], x)] == ["MatMul", "Attention"]


def test_no_keys_give_zeros(pose_as):
    pose_as("mobile")
    empty = np.zeros((1, 1, 0, 4), np.float32)
    agree(ops.attention, normal(1, 1, 2, 4), empty, empty)
