"""Pooling, statistics along lines, resizing and data movement."""

import numpy as np
import pytest
from cl_checks import agree, normal, whole

import lanewise as lw
from lanewise import ops

pytestmark = pytest.mark.oclgrind


@pytest.mark.parametrize("channels", [3, 8])
@pytest.mark.parametrize(
    ("pool", "attributes"),
    [
        (ops.max_pool, {"strides": (2, 2), "pads": (1, 1, 1, 1)}),
        (ops.max_pool, {"strides": (2, 3), "dilations": (1, 2), "ceil_mode": True}),
        (ops.average_pool, {"pads": (1, 0, 2, 1)}),
        (ops.average_pool, {"pads": (3, 0, 0, 4)}),  # Some windows hold only padding.
        (
            ops.average_pool,
            {"strides": (2, 2), "pads": (1,) * 4, "ceil_mode": True, "count_include_pad": True},
        ),
    ],
)
def test_pooling(pool, attributes, channels):
    x = whole(2, 6, 7, channels)
    x[0, 2, 2, 1] = np.nan
    agree(lambda x: pool(x, kernel_shape=(3, 3), channels_last=True, **attributes), x, tolerance=1e-6)


@pytest.mark.parametrize("axes", [(1,), (2,), (0, 1), (0, 2), (0, 1, 2)])
def test_sums_along_any_axes(axes, gpu_kind):
    agree(lambda x: ops.reduce_sum(x, axes), whole(3, 37, 9))


def test_other_reductions(pose_as):
    pose_as("discrete")
    x = normal(2, 5, 4, 3)
    x[1, 2, 3, 0] = np.nan
    agree(
        lambda x: (ops.reduce_max(x, [1]), ops.global_average_pool(x, channels_last=True)), x, tolerance=1e-6
    )
    agree(lambda x: ops.reduce_max(x, [1]), normal(2, 0, 3))


@pytest.mark.parametrize(("shape", "axis"), [((9, 33), -1), ((3, 36), -1), ((2, 5, 3), 1)])
def test_softmax(shape, axis, gpu_kind):
    x = normal(*shape) * 100
    x.flat[1] = -np.inf
    agree(lambda x: ops.softmax(x, axis=axis), x, tolerance=1e-6)


@pytest.mark.rusticl
@pytest.mark.parametrize("length", [5, 300, 2052])
def test_layer_norm_survives_a_large_mean(length, gpu_kind):
    scale, bias = normal(length), normal(length)
    agree(lambda x: ops.layer_normalization(x, scale, bias), normal(3, length) + 1000, tolerance=1e-3)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("sizes", [(2, 7, 3, 4), (1, 5, 9, 4), (2, 3, 5, 4)])
def test_resize(mode, sizes):
    agree(lambda x: ops.resize(x, sizes=sizes, mode=mode), normal(2, 3, 5, 4), tolerance=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.transpose(x, perm=(2, 0, 1)),
        lambda x: x[1:, ::-2, 1:4],
        lambda x: ops.pad(x, [0, 2, -1, 1, -1, 2], 7.0),
        lambda x: ops.pad(x, [0, 0, 1, 0, 0, 0]),
        lambda x: ops.tile(x, [2, 1, 2]),
        lambda x: ops.expand(x[:, :1], [2, 3, 3, 5]),
        lambda x: ops.concat([x, x[..., :2], x], axis=-1),
        lambda x: ops.split(x, [1, 0, 4], axis=2),
    ],
)
def test_data_movement(function):
    agree(function, normal(3, 4, 5))


def test_results_are_written_straight_into_a_concat(gpu_kind):
    left, right = whole(8, 4), whole(8, 8)

    def joined(x):
        return ops.concat([x @ left, ops.relu(x @ right)], axis=-1) * 2.0

    agree(joined, whole(5, 8))
    profile = lw.jit(joined, backends=["cl"]).compile(whole(5, 8)).profile({"x": whole(5, 8)}, runs=1)
    assert "Concat" not in [kernel.op for kernel in profile.kernels]


@pytest.mark.rusticl
def test_gather_checks_its_indices(gpu_kind):
    table = normal(2, 5, 3)
    agree(lambda at: ops.gather(table, at, axis=1), np.int64([[0, -5], [4, -1]]))
    gather = lw.jit(lambda at: ops.gather(table, at, axis=1), backends=["cl"])
    for index in (5, -6, 2**32, np.iinfo(np.int64).min):
        with pytest.raises(lw.InputError, match="out of range for an axis of size 5"):
            gather(np.int64([0, index]))
    np.testing.assert_array_equal(gather(np.int64([0, 1])), table[:, :2])


def test_a_fused_operand_is_not_taken_for_an_optional_input_that_was_left_out():
    factors = whole(3, 1, 1)
    agree(lambda x: ops.resize(x, scales=np.float32([1, 1, 2, 2])) * factors, whole(1, 3, 7, 1))
    agree(lambda x, y: ops.reduce_sum(x) * y, whole(3, 4), whole(1, 1))
