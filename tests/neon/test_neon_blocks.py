"""Blocks of well-known networks run without the copies that their exported nodes spell out."""

import numpy as np

import lanewise as lw
from lanewise import ops

rng = np.random.default_rng(0)


def conv(x, inputs, outputs):
    return ops.conv(x, rng.integers(-2, 3, (outputs, inputs, 1, 1)).astype(np.float32))


def kernels_of(block, channels):
    """Once the answer is shown to be the reference's."""
    graph, x = lw.Graph(), rng.integers(-2, 3, (1, channels, 4, 5)).astype(np.float32)
    graph.output("y", block(graph.input("x", x.shape, "float32")))
    model = lw.compile(graph, backends=["neon"])
    np.testing.assert_array_equal(model(x), lw.compile(graph, backends=["ref"])(x))
    return [it.kernel for it in model.profile({"x": x}, runs=1).kernels]


def test_a_channel_shuffle_is_one_transpose():
    def shuffled(x):
        groups = ops.transpose(ops.reshape(conv(x, 12, 12), [1, 3, 4, 4, 5]), perm=[0, 2, 1, 3, 4])
        return conv(ops.reshape(groups, [1, 12, 4, 5]), 12, 12)

    assert kernels_of(shuffled, 12).count("transpose") == 3  # With those of the input and the output.


def test_a_segmenter_transposes_its_scores_before_they_grow():
    kernels = kernels_of(lambda x: ops.resize(conv(x, 8, 5), scales=np.float32([1, 1, 4, 4])), 8)
    assert kernels[-2:] == ["transpose", "resize_nearest"]


def test_a_dense_block_copies_nothing():
    def dense(x):
        features = [conv(x, 8, 8)]
        for count in range(1, 5):
            features.append(conv(ops.relu(ops.concat(*features, axis=1)), 8 * count, 8))
        return features[-1]

    assert "concat" not in kernels_of(dense, 8)
