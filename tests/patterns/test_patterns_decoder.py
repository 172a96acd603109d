import numpy as np
import pytest
from pattern_checks import rewritten

from lanewise import ops

QUERIES, KEYS, ANGLES = (2, 6, 5, 4), (2, 2, 5, 4), (5, 4)


def attend(q, k, v, scores=lambda it: it):
    return ops.softmax(scores(q @ ops.transpose(k, perm=(0, 1, 3, 2)))) @ v


def repeated(x, axis=2, spread=ops.expand):
    return ops.reshape(spread(ops.unsqueeze(x, [axis]), [3 if at == axis else 1 for at in range(5)]), QUERIES)


def turned(x, cos, sin, swap=lambda first, second: (-second, first)):
    return x * cos + ops.concat(*swap(x[..., :2], x[..., 2:]), axis=-1) * sin


@pytest.mark.parametrize("spread", [ops.expand, ops.tile])
@pytest.mark.parametrize("attention", [attend, ops.attention])
def test_repeated_heads_are_read_in_place(spread, attention):
    def formula(q, k, v):
        return attention(q, repeated(k, spread=spread), repeated(v, spread=spread))

    assert rewritten(formula, QUERIES, KEYS, KEYS) == ["Attention"]


@pytest.mark.parametrize("axes", [(1, 1), (2, 1), (3, 3)])
def test_heads_in_another_order_are_still_copied(axes):
    def formula(q, k, v):
        return attend(q, repeated(k, axes[0]), repeated(v, axes[1]))

    assert rewritten(formula, QUERIES, KEYS, KEYS).count("Expand") == 2


def test_capped_scores():
    def formula(q, k, mask):
        return attend(q, repeated(k), repeated(k), lambda scores: ops.tanh(scores * 0.1) * 3 + mask)

    assert rewritten(formula, QUERIES, KEYS, (5, 5)) == ["Attention"]
    assert "Tanh" in rewritten(lambda q: attend(q, q, q, lambda scores: ops.tanh(scores) * -3), QUERIES)


@pytest.mark.parametrize("shape", [QUERIES, ("other", 6, "other", 4)])
def test_rotary_embedding_even_where_it_broadcasts(shape):
    assert rewritten(turned, shape, (2, 1, 5, 4), ANGLES) == ["RotaryEmbedding"]


def test_rotary_embedding_on_a_split():
    def formula(x, cos, sin):
        first, second = ops.split(x, [2, 2], axis=3)
        return sin * ops.concat(-second, first, axis=3) + cos * x

    assert rewritten(formula, QUERIES, ANGLES, ANGLES) == ["RotaryEmbedding"]


@pytest.mark.parametrize(
    "swap",
    [lambda a, b: (-a, b), lambda a, b: (b, -a), lambda a, b: (-b, b), lambda a, b: (-b[..., ::-1], a)],
)
def test_another_order_of_features_is_left_alone(swap):
    assert "RotaryEmbedding" not in rewritten(lambda *it: turned(*it, swap), QUERIES, ANGLES, ANGLES)


def test_attention_is_fused_although_a_size_is_read_from_its_scores():
    def formula(q, mask):
        scores = q @ ops.transpose(q, perm=(0, 1, 3, 2)) + mask
        return ops.softmax(scores) @ q, ops.shape(scores, start=2, end=3)

    assert rewritten(formula, (2, 3, "length", 4), ("other", "length")) == ["Attention"]


def test_layers_share_the_numbers_of_a_mask_that_each_cuts():
    def formula(mask, *keys):
        cuts = (ops.slice(mask > 0, [0], ops.shape(k), [3]) for k in keys)
        return tuple(ops.where(cut, np.float32(0), np.float32(-9)) for cut in cuts)

    assert rewritten(formula, (2, 1, 5, "length"), ("length",), ("past",)).count("Where") == 1
