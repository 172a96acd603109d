"""ONNX Runtime's operators for transformers, and ONNX's own over a cache, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_models import assert_agrees, floats, graph, node, save

import lanewise as lw

HEADS, SHARED, SIZE = 6, 2, 16
ANGLES = floats(40, SIZE // 2)


def agrees(op_type, inputs, outputs, feed, constants=None, opset=21, **attributes):
    """On `ref` and on `neon`, which must leave nothing to `ref`, and multiply no scores by a plain GEMM."""
    nodes = [node(op_type, inputs, outputs, **attributes)]
    content = save(graph(nodes, feed, outputs.replace("-", ""), **(constants or {})), opset)
    assert_agrees(content, feed)
    kernels = lw.compile(content).profile(feed, runs=1).kernels
    assert {it.backend for it in kernels} <= {"neon", "core"} and "Softmax" not in {it.op for it in kernels}
    return content


def grouped_feed(tokens, past, lengths, total=None):
    batch = len(lengths)
    return {
        "q": floats(batch, tokens, HEADS * SIZE),
        "k": floats(batch, tokens, SHARED * SIZE),
        "v": floats(batch, tokens, SHARED * SIZE, seed=1),
        "past_k": floats(batch, SHARED, past, SIZE),
        "past_v": floats(batch, SHARED, past, SIZE, seed=1),
        "last": np.int32(lengths) - 1,
        "total": np.array(total or max(lengths), np.int32),
    }


def grouped(feed, inputs="q k v past_k past_v last total cos sin", pairs=SIZE // 2, **attributes):
    tables = {"cos": np.cos(ANGLES[:, :pairs]), "sin": np.sin(ANGLES[:, :pairs])}
    attributes = {"num_heads": HEADS, "kv_num_heads": SHARED, "do_rotary": 1, **attributes}
    return agrees("com.microsoft.GroupQueryAttention", inputs, "y keys values", feed, tables, **attributes)


GROUPED_CALLS = {
    "a prompt": (20, 0, [20]),
    "prompts padded at their ends": (20, 0, [20, 7]),
    "a token": (1, 9, [10]),
    "a token after padding": (1, 9, [10, 4]),
    "a second prompt": (12, 9, [21]),
    "a token in a cache with room": (1, 30, [10, 3]),
    "a prompt in a cache with room": (12, 30, [12]),
}


@pytest.mark.parametrize("call", GROUPED_CALLS)
def test_grouped_queries_over_a_cache(call):
    grouped(grouped_feed(*GROUPED_CALLS[call]))


@pytest.mark.parametrize("call", ["a token", "a second prompt"])
@pytest.mark.parametrize(
    "attributes",
    [{"do_rotary": 0, "scale": 0.1}, {"rotary_interleaved": 1}, {"local_window_size": 4}, {"softcap": 1.5}],
)
def test_attributes_of_grouped_queries(call, attributes):
    grouped(grouped_feed(*GROUPED_CALLS[call]), **attributes)


def test_optional_inputs_of_grouped_queries():
    feed = grouped_feed(3, 9, [12])
    extra = {"ids": np.int64([[5, 0, 30]]), "bias": floats(1, HEADS, 3, 12)}
    grouped(feed | extra, "q k v past_k past_v last total cos sin ids bias")
    feed["q"] = np.concatenate([feed.pop(name) for name in "qkv"], axis=2)
    grouped(feed, "q - - past_k past_v last total cos sin")
    feed = {name: it for name, it in grouped_feed(3, 0, [3]).items() if "past" not in name}
    grouped(feed, "q k v - - last total cos sin")


@pytest.mark.parametrize("backend", ["ref", "neon"])
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ((1, 40, [41]), "41 tokens, past the model's limit of 40"),
        ((1, 9, [12]), "mask.* 12 tokens, but the cache holds 9 and 1 more"),
        ((3, 9, [11]), "mask.* 11 tokens, but the cache holds 9 and 3 more"),
        ((1, 9, [11], 10), "position 10"),
    ],
)
def test_lengths_that_do_not_fit_the_cache(backend, call, cause):
    feed, names = grouped_feed(*call), "q k v past_k past_v last total cos sin"
    attend = node(
        "com.microsoft.GroupQueryAttention", names, num_heads=HEADS, kv_num_heads=SHARED, do_rotary=1
    )
    model = lw.compile(save(graph([attend], feed, cos=ANGLES, sin=ANGLES)), backends=[backend])
    with pytest.raises(lw.InputError, match=cause):
        model.run(feed)


def test_what_grouped_queries_lack_is_named():
    feed = grouped_feed(1, 9, [10])
    attend = node(
        "com.microsoft.GroupQueryAttention", " ".join(feed), num_heads=6, kv_num_heads=2, smooth_softmax=1
    )
    with pytest.raises(lw.UnsupportedError, match="smooth_softmax=1"):
        lw.compile(save(graph([attend], feed)))


@pytest.mark.parametrize(
    ("shape", "positions", "attributes"),
    [
        ((2, 3, 32), [[0, 7, 39], [3, 2, 1]], {}),
        ((2, 3, 32), [5], {"interleaved": 1}),
        ((2, 4, 3, 16), [5], {}),
        ((1, 3, 48), [[4, 5, 6]], {"num_heads": 2, "rotary_embedding_dim": 16}),
    ],
)
def test_rotary_embedding(shape, positions, attributes):
    feed, tables = (
        {"x": floats(*shape), "ids": np.int64(positions)},
        {"c": np.cos(ANGLES), "s": np.sin(ANGLES)},
    )
    agrees("com.microsoft.RotaryEmbedding", "x ids c s", "y", feed, tables, **attributes)


MASKS = {
    "ends": np.int32([7, 3]),
    "ends, and offsets that are unused": np.int32([7, 3, 0, 5, 10, 0, 7, 14]),
    "by key": np.int32([[1] * 7, [0, 1, 1, 1, 0, 1, 1]]),
    "by query and key": np.int32(floats(2, 5, 7) > 0) | np.eye(5, 7, dtype=np.int32),
}


@pytest.mark.parametrize("mask", MASKS)
def test_multi_head_attention_under_a_mask(mask):
    feed = {"q": floats(2, 5, 16), "k": floats(2, 7, 16), "v": floats(2, 7, 24), "mask": MASKS[mask]}
    feed["added"] = floats(1, 2, 5, 7)
    agrees(
        "com.microsoft.MultiHeadAttention", "q k v b mask added", "y", feed, {"b": floats(56)}, num_heads=2
    )


@pytest.mark.parametrize("tokens", [1, 12])
def test_multi_head_attention_over_a_cache(tokens):
    feed = {name: floats(2, tokens, 16, seed=at) for at, name in enumerate("qkv")}
    past = {"pk": floats(2, 2, 4, 8), "pv": floats(2, 2, 4, 8, seed=1)}
    op_type, causal = "com.microsoft.MultiHeadAttention", {"num_heads": 2, "unidirectional": 1}
    agrees(op_type, "q k v - - - pk pv", "y keys values", feed | past, **causal)
    agrees(op_type, "q k v", "y keys values", feed, **causal)
    agrees(op_type, "q pk pv b", "y", {"q": feed["q"], **past}, {"b": floats(48)}, num_heads=2, scale=0.2)


def test_a_short_mask_hides_no_keys_of_multi_head_attention():
    feed = {"x": floats(2, 5, 16), "mask": np.ones((2, 4), np.int32)}
    inputs = {"x": feed["x"], "mask": (np.int32, (2, "length"))}
    content = save(graph([node("com.microsoft.MultiHeadAttention", "x x x - mask", num_heads=2)], inputs))
    with pytest.raises(lw.InputError, match=r"mask.*an entry for each key"):
        lw.compile(content).run(feed)


@pytest.mark.parametrize("mask", [MASKS["ends"], np.int32([7, 6, 0, 2]), MASKS["by key"]])
def test_attention_with_its_own_projection(mask):
    weights = {"w": floats(12, 48) / 3, "b": floats(48)}
    feed = {"x": floats(2, 7, 12), "mask": mask}
    agrees(
        "com.microsoft.Attention",
        "x w b mask",
        "y",
        feed,
        weights,
        num_heads=2,
        qkv_hidden_sizes=[12, 12, 24],
    )
    feed = {"x": floats(2, 3, 12), "mask": mask, "past": floats(2, 2, 2, 4, 8)}
    agrees(
        "com.microsoft.Attention",
        "x w b mask past",
        "y present",
        feed,
        weights,
        num_heads=2,
        unidirectional=1,
    )


def test_quantised_attention():
    constants = {"w": np.uint8(floats(12, 48) * 30 + 128), "b": floats(48), "xs": np.float32(0.03)}
    constants |= {"ws": np.abs(floats(48)) / 100, "xz": np.uint8(120), "wz": np.full(48, 128, np.uint8)}
    feed = {"x": np.uint8(floats(2, 7, 12) * 30 + 120), "mask": MASKS["ends"]}
    nodes = [node("com.microsoft.QAttention", "x w b xs ws mask xz wz", num_heads=2)]
    assert_agrees(save(graph(nodes, feed, **constants)), feed)


@pytest.mark.parametrize("inputs", ["ids kinds w p s g b mask", "ids - w p - g b - places"])
def test_embed_layer_normalization(inputs):
    given = {"ids": [[3, 9, 0], [1, 1, 2]], "kinds": [[0, 0, 1]] * 2, "mask": [[1, 1, 1], [1, 0, 0]]}
    given["places"] = [[4, 2, 0]]
    feed = {name: np.int32(it) for name, it in given.items() if name in inputs.split()}
    tables = {
        "w": floats(10, 8),
        "p": floats(5, 8),
        "s": floats(2, 8),
        "g": floats(8),
        "b": floats(8, seed=1),
    }
    agrees("com.microsoft.EmbedLayerNormalization", inputs, "y count sum", feed, tables)


@pytest.mark.parametrize("tokens", [2, 12])
def test_standard_attention_with_a_past(tokens):
    feed = {name: it for name, it in grouped_feed(tokens, 9, [0, 0]).items() if it.dtype == np.float32}
    feed["mask"] = floats(tokens, 9 + tokens) > -1
    counts = {"q_num_heads": HEADS, "kv_num_heads": SHARED}
    agrees("Attention", "q k v mask past_k past_v", "y keys values", feed, opset=23, is_causal=1, **counts)


@pytest.mark.parametrize("tokens", [1, 12])
def test_standard_attention_after_a_scatter(tokens):
    feed = {
        "q": floats(2, HEADS, tokens, SIZE),
        "new": floats(2, SHARED, tokens, SIZE),
        "at": np.int64([5, 0]),
    }
    feed |= {"cache": floats(2, SHARED, 20, SIZE), "lengths": feed["at"] + tokens}
    nodes = [
        node("TensorScatter", "cache new at", "k"),
        node("Attention", "q k k - - - lengths", softcap=2.0),
    ]
    content = save(graph(nodes, feed, "y k"), 24)
    assert_agrees(content, feed)
    model = lw.compile(content, backends=["neon"])
    assert [it.op for it in model.profile(feed, runs=1).kernels] == ["TensorScatter", "Attention"]
    with pytest.raises(lw.InputError, match=r"write index 20 .* fit the cache"):
        model.run(feed | {"at": np.int64([0, 20])})
    with pytest.raises(lw.InputError, match="nonpad_kv_seqlen 21"):
        model.run(feed | {"lengths": np.int64([0, 21])})
