"""Layers of Arm NN and TensorFlow that ONNX has no single operator for."""

import re
from pathlib import Path

import numpy as np

from lanewise import ops

X = np.arange(24, dtype=np.float32).reshape(1, 4, 6, 1)


def test_stack_and_flip_are_numpys():
    np.testing.assert_array_equal(ops.stack(X, -X, axis=2), np.stack([X, -X], 2))
    np.testing.assert_array_equal(ops.flip(X, axes=(1, -2)), np.flip(X, (1, 2)))


def test_channel_shuffle_interleaves_the_groups():
    assert ops.channel_shuffle(X, groups=2, axis=2)[0, 0, :, 0].tolist() == [0, 3, 1, 4, 2, 5]


def test_space_to_batch_deals_out_each_block_and_batch_to_space_undoes_it():
    batch = ops.space_to_batch(X, block_shape=(2, 3))
    np.testing.assert_array_equal(batch, [X[0, j::2, i::3] for j in range(2) for i in range(3)])
    np.testing.assert_array_equal(ops.batch_to_space(batch, block_shape=(2, 3)), X)


def test_space_to_batch_pads_and_batch_to_space_crops():
    edges = [(2, 0), (1, 2)]
    batch = ops.space_to_batch(X, block_shape=(2, 3), pads=edges)
    padded = np.pad(X, [(0, 0), *edges, (0, 0)])
    np.testing.assert_array_equal(batch, ops.space_to_batch(padded, block_shape=(2, 3)))
    np.testing.assert_array_equal(ops.batch_to_space(batch, block_shape=(2, 3), crops=edges), X)


def test_every_function_in_the_table_of_arm_nn_layers_exists():
    page = (Path(__file__).parents[2] / "docs/arm-nn.md").read_text()
    table = page.partition("## Layers")[2].partition("\n## ")[0]
    names = set(re.findall(r"`(\w+)`", table))
    assert len(names) > 20 and names <= set(ops.__all__)
