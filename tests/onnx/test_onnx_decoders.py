"""Small language models, token by token, against ONNX Runtime."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from onnx_models import assert_close, session
from small_decoders import CACHES, LAYERS, LIMIT, SHARED, SIZE, Dynamo, Genai, TorchScript

import lanewise as lw

each_exporter = pytest.mark.parametrize("exporter", [Genai, TorchScript, Dynamo])
PROMPT = np.arange(18).reshape(2, 9) * 7 % 50


@cache
def compiled(exporter):
    return lw.compile(exporter().content(), threads=2)


def tokens(ids, total):
    return {"input_ids": ids, "attention_mask": np.ones((len(ids), total), np.int64)}


@cache
def steps(exporter):
    """The tokens, the past and ONNX Runtime's outputs for a prompt and each of its greedy tokens."""
    oracle, ids, taken = session(exporter().content()), PROMPT, []
    present = [np.zeros((len(ids), SHARED, 0, SIZE), np.float32)] * len(CACHES)
    for total in range(9, 140):
        past = {f"past_key_values.{name}": it for name, it in zip(CACHES, present, strict=True)}
        logits, *present = outputs = oracle.run(None, tokens(ids, total) | past)
        taken.append((tokens(ids, total), past, outputs))
        ids = logits[:, -1:].argmax(axis=2)
    return taken


@each_exporter
def test_a_cache_that_is_handed_back_needs_one_template_for_all_tokens(exporter):
    model = lw.compile(exporter().content())
    for feed, past, expected in steps(exporter):
        for actual, wanted in zip(model.run(feed | past).values(), expected, strict=True):
            assert_close(actual, wanted)
    assert model._executor.first_stage.history.planned == 2  # The other is for the prompt.


@each_exporter
def test_attention_is_one_native_kernel_that_copies_no_heads(exporter):
    feed, past, _ = steps(exporter)[20]
    kernels = compiled(exporter).profile(feed | past, runs=1).kernels
    counts = Counter(it.op.removeprefix("GroupQuery") for it in kernels)
    assert {it.backend for it in kernels} == {"neon"}
    assert (counts["Attention"], counts["RMSNormalization"]) == (LAYERS, LAYERS + 1)
    assert {"Expand", "Softmax", "Neg", "Transpose", "Slice"}.isdisjoint(counts)


@each_exporter
def test_a_session_keeps_the_cache(exporter):
    chat = compiled(exporter).session()
    for feed, _, expected in steps(exporter):
        assert_close(chat.run(feed)["logits"], expected[0])
    for actual, wanted in zip(chat.state.values(), expected[1:], strict=True):
        assert_close(actual, wanted)


@pytest.mark.parametrize(
    ("new", "total", "cause"),
    [
        (1, 9, "mask.* 9 tokens, but the session's cache holds 10 and 1 more"),
        (1, 10, "mask.* 10 tokens, but the session's cache holds 10 and 1 more"),
        (1, 12, "mask.* 12 tokens, but the cache holds 10 and 1 more"),
        (LIMIT, LIMIT + 10, f"past the model's limit of {LIMIT}"),
    ],
)
def test_a_refused_call_leaves_the_cache_as_it_was(new, total, cause):
    chat, (first, second, third) = compiled(Genai).session(), steps(Genai)[:3]
    for feed, _, _ in first, second:
        chat.run(feed)
    with pytest.raises(lw.InputError, match=cause):
        chat.run(tokens(np.ones((2, new), np.int64), total))
    assert_close(chat.run(third[0])["logits"], third[2][0])


def test_a_cache_that_does_not_fit_the_sizes_of_repeated_heads_is_still_refused():
    feed, past, _ = steps(Dynamo)[3]
    shorter = {name: it[:, :, 1:] for name, it in past.items() if ".1." in name}
    with pytest.raises(lw.InputError, match="broadcast"):
        compiled(Dynamo).run(feed | past | shorter)
