"""Attention and recurrent layers."""

import itertools

import numpy as np
import pytest
from neon_harness import run_node
from neon_oracle import check, normal, whole

import lanewise as lw
from lanewise.plugin import Settings, Value, operators
from lanewise_neon._device import Device

pytestmark = pytest.mark.emulated


def attends(op, *inputs, **options):
    kernels = []
    check(op, *inputs, count=1, tolerance=2e-5, kernels=kernels, **options)
    assert kernels[-1] == "attention_f32"


def heads(queries, keys, depth=5, width=7, batch=1, count=1, shared=1):
    shapes = (count, queries, depth), (shared, keys, depth), (shared, keys, width)
    return [normal(batch, *shape) for shape in shapes]


@pytest.mark.parametrize("causal", [False, True])
def test_attention_at_block_edges(base_isa, causal):
    device = Device(Settings())
    block, key_block = device.constant("attention_query_block"), device.constant("attention_key_block")
    for queries, keys in itertools.product([1, 3, 5, block, block + 1], [1, 7, key_block, key_block + 1]):
        attends(operators.Attention(is_causal=causal), *heads(queries, keys))
    attends(operators.Attention(is_causal=causal), *heads(key_block + 9, key_block + 9, 2, 3))
    for queries, size in itertools.product([1, 6], [1, 16, 65]):
        attends(operators.Attention(0.1, causal), *heads(queries, 9, size, size))


@pytest.mark.parametrize("zeroes_nans", [False, True])
@pytest.mark.parametrize("replaces", [(True,), (False,), (True, False), (False, True)])
@pytest.mark.parametrize("queries", [1, 18])
def test_fused_masks_over_several_blocks_of_keys(base_isa, queries, replaces, zeroes_nans):
    keys = Device(Settings()).constant("attention_key_block") + 3
    q, k, v = heads(queries, keys, batch=4)
    k[1, 0, 2], k[2, 0, -1] = np.nan, np.nan
    for rows in queries, 1:
        masks = [np.maximum(normal(4, 1, rows, keys), 0) for _ in replaces]
        masks[0][1, :, :, 2], masks[-1][3] = -1e4, -np.inf
        attends(operators.FusedAttention(0.3, replaces, zeroes_nans), q, k, v, *masks)


@pytest.mark.parametrize("queries", [1, 18])
def test_masks_of_every_shape(base_isa, queries):
    operands = heads(queries, 9, batch=2, count=4, shared=2)
    for shape in [(9,), (queries, 9), (2, 1, 1, 9), (2, 4, queries, 9), (4, queries, 1), (queries, 6)]:
        attends(operators.Attention(), *operands, normal(*shape))
        attends(operators.Attention(), *operands, whole(*shape, dtype=bool, low=0, high=2))


@pytest.mark.parametrize("queries", [1, 6])
def test_hidden_keys(base_isa, queries):
    keys = Device(Settings()).constant("attention_key_block") + 10
    for hiding, hidden in itertools.product([-np.inf, np.finfo(np.float32).min], [keys - 2, keys]):
        mask = np.where(np.arange(keys) < hidden, hiding, 0).astype(np.float32)
        attends(operators.Attention(), *heads(queries, keys), mask)
    attends(operators.Attention(), *heads(queries, 0))


@pytest.mark.parametrize("threads", [1, 2])
def test_heads_side_by_side(base_isa, threads):
    op = operators.Attention(q_num_heads=4, kv_num_heads=2)
    attends(op, normal(1, 70, 4 * 15), normal(1, 33, 2 * 15), normal(1, 33, 2 * 6), threads=threads)


def recurs(op, steps=3, batch=2, features=5, hidden=7, *, constant=False, full=True, **options):
    rows, sides = op.gates * hidden, op.directions
    weights = [normal(sides, rows, depth) / np.float32(depth**0.5) for depth in (features, hidden)]
    state = (batch, sides, hidden) if op.layout else (sides, batch, hidden)
    x = normal(*((batch, steps) if op.layout else (steps, batch)), features)
    optional = [normal(sides, 2 * rows), whole(batch, dtype="int32", low=0, high=steps + 1), normal(*state)]
    if op.name == "LSTM":
        optional += [normal(*state), normal(sides, 3 * hidden)]
    weights = map(Value.of, weights) if constant else weights
    check(op, x, *weights, *(optional if full else []), tolerance=2e-5, **options)


CELLS = [operators.RNN, operators.GRU, operators.LSTM]


@pytest.mark.parametrize("cell", CELLS)
def test_recurrent_layers_at_vector_edges(base_isa, cell):
    for hidden in (1, 4, 17, 65):
        recurs(cell(), hidden=hidden, constant=True, full=False)
    recurs(cell(direction="bidirectional"), steps=19, batch=7, hidden=9, threads=2)


@pytest.mark.parametrize("cell", CELLS)
def test_directions_layouts_and_lengths(cell):
    for direction, layout in itertools.product(["forward", "reverse", "bidirectional"], [0, 1]):
        recurs(cell(direction=direction, layout=layout), batch=4)
    recurs(cell(), steps=0)
    recurs(cell(clip=0.4), count=1)


def test_cell_options(base_isa):
    recurs(operators.RNN(activations=("Relu",)))
    recurs(operators.GRU(linear_before_reset=True))
    recurs(operators.LSTM(input_forget=True, cell_clip=0.3))


@pytest.mark.parametrize("length", [-1, 4])
def test_a_sequence_length_out_of_range_is_an_error(length):
    with pytest.raises(lw.InputError, match=f"sequence length {length} is not from 0 to 3"):
        run_node(operators.RNN(), normal(3, 1, 2), normal(1, 2, 2), normal(1, 2, 2), None, np.int32([length]))


def test_every_activation(base_isa):
    parameters = {"activation_alpha": (0.4, 0.3, 0.6), "activation_beta": (0.2, 0.7, 0.5)}
    names = "HardSigmoid", "Softsign", "Elu", "Softplus", "ScaledTanh", "Affine"
    recurs(operators.LSTM(direction="bidirectional", activations=names, clip=1.5, **parameters))
    recurs(operators.GRU(activations=("HardSigmoid", "LeakyRelu"), **parameters), hidden=19)
    recurs(operators.RNN(direction="bidirectional", activations=("ThresholdedRelu", "Sigmoid")))
