"""`precision="float16"` stores tensors as fp16, and multiplies in it where the device can."""

import numpy as np
import pytest
from cl_checks import agree, agree_models, normal, whole

import lanewise as lw
from lanewise import ops
from lanewise_cl._driver import usable_devices
from lanewise_cl._kernels.gemm import matmul
from lanewise_cl._kernels.gemm.driver import Tiling
from lanewise_cl._kernels.gemm.tiling import DIRECT, TILED

pytestmark = pytest.mark.rusticl


def test_weights_and_the_tensors_between_layers_take_half_the_room(pose_as):
    pose_as("mobile")
    first, second = normal(64, 64), normal(64, 64)

    def network(x):
        hidden = ops.reshape(ops.relu(x @ first), [1, 16, 16, 64])
        return ops.max_pool(hidden, kernel_shape=(1, 1), channels_last=True) @ second

    x = normal(256, 64)
    agree(network, x, tolerance=1e-2, precision="float16")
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


@pytest.mark.parametrize("tile", [DIRECT[0], TILED[4]], ids=str)
@pytest.mark.parametrize(("depth", "cols"), [(4000, 8), (4001, 3)], ids=["vectors", "odd"])
def test_products_are_halved_where_the_device_can_but_long_sums_are_not(tile, depth, cols, monkeypatch):
    monkeypatch.setattr(matmul, "choose_tiling", lambda *_: Tiling(tile))
    has_fp16 = "cl_khr_fp16" in usable_devices()[0].extensions
    weights, x = np.ones((depth, cols), np.float32), np.ones((3, depth), np.float32)
    x[1] = 100  # Their sum would overflow fp16, as that of the ones would stall at 2,048.
    x[2], x[2, 0] = 0, 2049  # fp16 rounds this to 2,048.
    model = lw.jit(lambda x: x @ weights, backends=["cl"], precision="float16").compile(x)
    np.testing.assert_array_equal(model(x).T, [[depth, 100 * depth, 2048 if has_fp16 else 2049]] * cols)
    assert ("f16" in model.explain().nodes[0].kernel) == has_fp16


def test_a_convolution_in_fp16(gpu_kind):
    first, second = normal(8, 3, 3, 3), normal(12, 8, 3, 3)

    def network(x):
        return ops.conv(ops.relu(ops.conv(x, first, pads=[1] * 4)), second, strides=[2, 2])

    agree(network, normal(1, 3, 9, 9), tolerance=1e-2, precision="float16")
