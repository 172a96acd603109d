import numpy as np
import pytest
from pattern_checks import rewritten, weights

import lanewise as lw
from lanewise import ops

TOKENS, HEADS = ("batch", "length", 12), ("batch", 3, "length", 4)
MASK = ("batch", 1, 1, "length")
LOWEST = float(np.finfo(np.float32).min)


def split(x, perm=(0, 2, 1, 3)):
    return ops.transpose(ops.reshape(x, [0, 0, 3, 4]), perm=perm)


def join(y):
    return ops.reshape(ops.transpose(y, perm=(0, 2, 1, 3)), [0, 0, 12])


def swapped(k):
    return ops.transpose(k, perm=(0, 1, 3, 2))


def plain(q, k, v):
    return ops.softmax(q * 0.5 @ swapped(k)) @ v


def bert(x, mask):
    scores = split(x) @ split(ops.cos(x), (0, 2, 3, 1)) / 2 + mask
    return join(ops.softmax(scores, axis=3) @ split(ops.sin(x)))


def dynamo(q, mask):
    k = ops.cos(q)
    merged = ops.transpose(ops.reshape(k, [6, 5, 4]), perm=(0, 2, 1))
    y = ops.softmax((q * 0.7) @ (ops.reshape(merged, [2, 3, 4, 5]) * 0.7) + mask)
    return ops.where(ops.is_nan(y), 0, y) @ q


def filled(q, mask, fill=LOWEST):
    return ops.softmax(ops.where(np.tri(5, dtype=bool), q @ swapped(q) / 2, fill) + mask) @ q


PICKS = {
    "paddle": lambda x: [ops.squeeze(ops.slice(x, [at], [at + 1], [0]), [0]) for at in range(3)],
    "indexed": lambda x: [ops.gather(x, at) for at in (2, 0, 1)],
    "unbound": lambda x: [ops.squeeze(part, [0]) for part in ops.split(x, [1, 1, 1])],
}


def test_bert_needs_no_transposes():
    assert rewritten(bert, TOKENS, MASK) == ["Cos", "Sin", "Attention"]


@pytest.mark.parametrize("pick", PICKS)
def test_packed_heads_are_split_in_place(pick):
    def formula(x):
        packed = ops.transpose(ops.reshape(x, [0, 0, 3, 3, 4]), perm=(2, 0, 3, 1, 4))
        return join(plain(*PICKS[pick](packed)))

    assert rewritten(formula, ("batch", "length", 36)) == ["Split", "Attention"]


def test_heads_that_each_pack_their_own_three_keep_their_transposes():
    def formula(x):
        return plain(*PICKS["indexed"](ops.transpose(ops.reshape(x, [0, 0, 3, 3, 4]), perm=(3, 0, 2, 1, 4))))

    assert {"Attention", "Transpose"} <= set(rewritten(formula, ("batch", "length", 36)))


def test_scaled_dot_product_as_pytorch_writes_it():
    assert rewritten(dynamo, (2, 3, 5, 4), (5, 5)) == ["Cos", "Attention"]


@pytest.mark.parametrize("fill", [LOWEST, -1.0])
def test_a_filled_causal_mask_comes_along_with_the_other(fill):
    assert rewritten(lambda q, mask: filled(q, mask, fill), (2, 3, 5, 4), (2, 1, 1, 5)) == ["Attention"]


def test_keys_whose_open_batch_size_turns_out_to_be_one():
    assert rewritten(lambda q, k: plain(q, k, k), (2, 3, 5, 4), ("other", 3, 5, 4)) == ["Attention"]


def test_heads_merged_into_the_batch():
    def formula(q, mask):
        return ops.softmax(mask + q @ ops.transpose(q, perm=(0, 2, 1))) @ q

    assert rewritten(formula, TOKENS, ("batch", 1, "length")) == ["Attention"]


def test_keys_joined_to_a_cache():
    def formula(q, past):
        return plain(q, *[ops.concat(past, q, axis=2)] * 2)

    assert rewritten(formula, HEADS, ("batch", 3, "past", 4)) == ["Concat", "Attention"]


def in_windows(packed, mask_shape=(1, 2, 1, 5, 5)):
    """Two windows of five positions for each image, as Swin Transformer has them."""
    heads = ops.transpose(ops.reshape(packed, [-1, 5, 3, 3, 4]), perm=(2, 0, 3, 1, 4))
    q, k, v = PICKS["indexed"](heads)
    scores = ops.reshape((q * 0.5) @ swapped(k) + weights(1, 3, 5, 5), [-1, 2, 3, 5, 5])
    return join(ops.softmax(ops.reshape(scores + weights(*mask_shape), [-1, 3, 5, 5])) @ v)


def test_each_window_has_a_mask_of_its_own():
    for images in "past", 3:
        assert rewritten(in_windows, (images, 10, 36)) == ["Split", "Attention"]
    assert "Attention" not in rewritten(lambda x: in_windows(x, (3, 2, 1, 5, 5)), (3, 10, 36))


def with_weights(q, _):
    weights = ops.softmax(q @ swapped(q))
    return weights @ q, weights


@pytest.mark.parametrize(
    ("formula", "shape"),
    [
        (lambda q, k: plain(q, k, k), (2, 1, 5, 4)),
        (lambda q, k: ops.softmax(q @ swapped(k), axis=2) @ k, (2, 3, 5, 4)),
        (lambda q, mask: ops.softmax(q[:1] @ swapped(q[:1]) + mask) @ q[:1], (2, 1, 1, 5)),
        (lambda q, mask: ops.softmax((q @ swapped(q) + mask) * 2) @ q, (5, 5)),
        (lambda q, mask: filled(q, mask, 0.0), (5, 5)),
        (with_weights, (1,)),
    ],
)
def test_a_near_miss_is_left_alone(formula, shape):
    assert "Attention" not in rewritten(formula, (2, 3, 5, 4), shape)


@pytest.mark.parametrize(("name", "layers", "norms"), [("minilm_l6", 6, 13), ("ppocr_rec", 2, 5)])
def test_real_transformers(corpus, name, layers, norms):
    found = [node.op for node in lw.compile(corpus / f"{name}.onnx", backends=["ref"]).explain().nodes]
    assert (found.count("Attention"), found.count("LayerNormalization")) == (layers, norms)
    assert {"Erf", "Clip", "Sigmoid", "Sqrt"}.isdisjoint(found)
