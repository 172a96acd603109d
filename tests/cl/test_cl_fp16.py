"""`precision="float16"` stores tensors as fp16."""

import numpy as np
from cl_checks import agree, agree_models, normal, whole

import lanewise as lw
from lanewise import ops


def test_weights_and_the_tensors_between_layers_take_half_the_room(pose_as):
    pose_as("mobile")
    first, second = normal(64, 64), normal(64, 64)

    def network(x):
        hidden = ops.reshape(ops.relu(x @ first), [1, 16, 16, 64])
        return ops.max_pool(hidden, kernel_shape=(1, 1), channels_last=True) @ second

    x = normal(256, 64)
    agree(network, x, tolerance=2e-3, precision="float16")
    full, half = (
        lw.jit(network, backends=["cl"], precision=each).compile(x) for each in ("float32", "float16")
    )
    assert full(x).dtype == half(x).dtype
    assert half.explain().weight_bytes == full.explain().weight_bytes // 2
    assert half.explain().arena_bytes == full.explain().arena_bytes // 2


def test_squares_that_would_overflow_fp16_stay_in_float32(pose_as):
    pose_as("mobile")
    weights = np.eye(4, dtype=np.float32)

    def network(x):
        y = x @ weights
        return y / ops.reduce_sum(y * y, [1])

    agree(network, np.full((2, 4), 1000, np.float32), tolerance=1e-6, precision="float16")


def test_a_link_that_turns_out_to_broadcast_its_anchor(pose_as):
    pose_as("mobile")
    graph, weights = lw.Graph(), whole(4, 4)
    x, other = graph.input("x", ("rows", 4)), graph.input("other", ("more", 4))
    graph.output("y", (x @ weights + other) @ weights)
    models = lw.compile(graph, backends=["cl"], precision="float16"), lw.compile(graph, backends=["ref"])
    agree_models(*models, [whole(1, 4), whole(3, 4)])
