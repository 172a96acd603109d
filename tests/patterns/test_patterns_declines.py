"""A pattern that is there, but is left, says why in `explain`."""

import numpy as np
import pytest
from pattern_checks import weights

import lanewise as lw
from lanewise import ops

FILTERS, ROW, MATRIX = weights(4, 4, 1, 1), weights(4), weights(4, 4)
STEP, ZERO = np.float32(1 / 16), np.int8(0)


def declines(formula, shape=(1, 4, 4, 4), backend="ref"):
    """By rule. `formula` may pass a value to its second argument, to make that an output too."""
    graph = lw.Graph()

    def also(value):
        graph.output("also", value)
        return value

    graph.output("y", formula(graph.input("x", shape), also))
    rules = lw.compile(graph, backends=[backend, "ref"]).explain(passes=True).rules
    return {it.rule: it.declined for it in rules if it.declined}


def same(value):
    return value


def gelu(x, curve=same, gate=same, root=2**0.5):
    return 0.5 * x * gate(1 + curve(ops.erf(x / root)))


def rms(x, *axes):
    return x / ops.sqrt(ops.reduce_mean(x * x, list(axes)) + 1e-3)


def attend(q, k=None, scores=same, probabilities=same, axis=-1):
    k = q if k is None else k
    return probabilities(ops.softmax(scores(q @ ops.transpose(k, perm=(0, 1, 3, 2))), axis=axis)) @ k


def conv(x):
    return ops.conv(x, FILTERS)


def through_bytes(x):
    return ops.dequantize_linear(ops.quantize_linear(x, STEP, ZERO), STEP, ZERO)


CASES = [
    ("gated_activation", "Erf is also read elsewhere", lambda x, also: gelu(x, curve=also)),
    ("gated_activation", "Add is also read elsewhere", lambda x, also: gelu(x, gate=also)),
    ("gated_activation", "not those of GELU", lambda x, _: gelu(x, root=1.4)),
    ("gated_activation", "Softplus is also read", lambda x, also: x * ops.tanh(also(ops.softplus(x)))),
    ("hard_sigmoid", "Clip is also read elsewhere", lambda x, also: also(ops.clip(x + 3, 0, 6)) / 6),
    ("softmax", "not along [1, 2]", lambda x, _: ops.exp(x) / ops.reduce_sum(ops.exp(x), [1, 2])),
    ("normalization", "axes [1, 2] are neither", lambda x, _: rms(x, 1, 2)),
    ("scale_and_bias", "is also read elsewhere", lambda x, also: also(rms(x, 3)) * ROW),
    ("scale_and_bias", "does not have the shape", lambda x, _: rms(x, 3) * MATRIX),
    ("scale_and_bias", "has no bias", lambda x, _: rms(x, 3) + ROW),
    ("attention", "Softmax is also read elsewhere", lambda x, also: attend(x, probabilities=also)),
    ("attention", "MatMul is also read elsewhere", lambda x, also: attend(x, scores=also)),
    ("attention", "does not read a scaled q @ k", lambda x, _: attend(x, scores=ops.sin)),
    ("attention", "along axis 2", lambda x, _: attend(x, axis=2)),
    ("attention", "broadcast along the batch or the heads", lambda x, _: attend(x, x[:, :1])),
    ("attention", "a mask is a scalar", lambda x, _: attend(x, scores=lambda it: it + x.sum())),
    ("attention", "rank 3", lambda x, _: ops.softmax(x[0, 0] @ x[0, 1]) @ x[0, 2]),
    ("fold_batch_norm", "not all constants", lambda x, _: ops.batch_normalization(x, x[0, 0, 0], *[ROW] * 3)),
    ("fold_scale_or_shift", "Conv is also read elsewhere", lambda x, also: also(conv(x)) * 2),
    ("fold_scale_or_shift", "are not constants", lambda x, _: ops.conv(x, x) * 2),
    ("fold_scale_or_shift", "for each channel", lambda x, _: conv(x) * ROW),
    ("fold_scale_or_shift", "has a zero", lambda x, _: conv(x) * 0),
    (
        "fold_zero_padding",
        "more than add zeros",
        lambda x, _: conv(ops.pad(x, [0, 0, 1, 1] * 2, mode="edge")),
    ),
    ("fold_zero_padding", "spatial axes alone", lambda x, _: conv(ops.pad(x, [1, 0, 1, 1] * 2))),
    ("type_quantize", "is not a constant", lambda x, _: ops.quantize_linear(x, x.max(), ZERO)),
    ("type_quantize", "a scale for each channel", lambda x, _: ops.quantize_linear(x, abs(ROW))),
    ("absorb_dequantize", "integer sums need", lambda x, _: through_bytes(x) @ ops.sin(x)),
    ("absorb_quantize", "not every input of Add", lambda x, _: through_bytes(through_bytes(x) + ops.sin(x))),
    (
        "absorb_quantize",
        "Softmax is also",
        lambda x, also: through_bytes(also(ops.softmax(through_bytes(x)))),
    ),
]


@pytest.mark.parametrize(("rule", "reason", "formula"), CASES, ids=[f"{it[0]}: {it[1]}" for it in CASES])
def test_a_rule_says_why_it_declined(rule, reason, formula):
    assert reason in declines(formula)[rule]


@pytest.mark.parametrize(
    ("rule", "formula"),
    [
        ("normalization", lambda x, _: rms(x, 1)),
        ("heads_stay_in_place", lambda x, _: attend(x)),
        ("fold_batch_norm", lambda x, _: ops.batch_normalization(x, *[abs(ROW)] * 4)),
    ],
)
def test_an_open_size_is_a_reason(rule, formula):
    assert "open" in declines(formula, (1, "channels", 4, 4))[rule]


@pytest.mark.parametrize(
    ("reason", "formula"),
    [
        ("MatMul is also read elsewhere", lambda x, also: ops.relu(also(x @ MATRIX))),
        ("MatMul may not have its shape", lambda x, _: x[:, :1] @ MATRIX + x),
        ("kernel for Slice cannot take it in", lambda x, _: ops.relu(x[:, 1:])),
    ],
)
def test_an_epilogue_says_why_it_is_not_fused(reason, formula):
    assert reason in declines(formula, backend="neon")["fuse_epilogue"]


def test_a_reason_outlasts_the_fusing_of_what_was_left():
    assert "Erf is also" in declines(lambda x, also: gelu(x, curve=also), backend="neon")["gated_activation"]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, _: gelu(x),
        lambda x, _: attend(x),
        lambda x, _: rms(x, 3) * ROW + x,
        lambda x, _: conv(x) * 2 + conv(ops.sin(x)),
        lambda x, _: ops.softmax(x) @ MATRIX * ops.sin(x),
        lambda x, _: through_bytes(through_bytes(x) @ through_bytes(ops.sin(x))),
    ],
)
def test_what_is_rewritten_or_is_no_pattern_has_no_reason(formula):
    assert declines(formula) == {}
