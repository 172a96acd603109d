"""Shapes that would leave vectors mostly empty, or spend their time on padding, have paths of their own."""

import itertools

import numpy as np
import pytest
from neon_networks import Net, device
from neon_oracle import check, ints, normal, whole

from lanewise.plugin import operators as ops

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("base_isa")]


def random_window(rng, kernel, most_dilation=2):
    strides, dilations = rng.integers(1, 4, len(kernel)), rng.integers(1, most_dilation + 1, len(kernel))
    pads = rng.integers(0, kernel, (2, len(kernel))).ravel()
    return {
        "strides": tuple(strides.tolist()),
        "dilations": tuple(dilations.tolist()),
        "pads": tuple(pads.tolist()),
    }


def test_convolutions_to_few_columns():
    most = max(device().constant("lanes") // 2, 1)
    for seed in range(24):
        net = Net(seed)
        size = [(25, 30), (150,)][seed % 4 == 0]
        kernel, group = net.rng.integers(1, 4, len(size)).tolist(), int(net.rng.choice([1, 1, 3]))
        inputs, cols = int(net.rng.choice([1, 2, 3, 5, 17])), group * int(net.rng.integers(1, most + 1))
        weights, bias = net.constant(cols, inputs, *kernel), net.constant(cols) if seed % 3 else None
        x = net.input(1 + seed % 2, *size, group * inputs)
        y = net.Conv(x, weights, bias, group=group, **random_window(net.rng, kernel))
        kernels = net.check(net.Add(y, net.input(*y.sizes)) if seed % 2 else net.Relu(y), threads=2)
        assert "few_columns" in kernels[0] or device().constant("lanes") == 1


def test_products_with_few_columns():
    for rows, depth, cols in (70, 7, 1), (67, 17, 1), (131, 33, 2), (41, 16, 3), (99, 20, 8), (300, 1, 2):
        net = Net()
        weights = net.constant(depth, cols)
        net.check(net.Add(net.MatMul(net.input(rows, depth), weights), net.constant(cols)))


def test_products_with_one_row_or_one_column():
    for length, depth in (2, 1), (5, 33), (70, 7), (130, 16):
        net = Net()
        column = net.MatMul(net.input(3, length, depth), net.input(2, 1, depth, 1))
        row = net.MatMul(net.input(3, 1, depth), net.input(2, 3, depth, length))
        assert net.check(*(net.Add(y, net.input(*y.sizes[1:])) for y in (column, row))) == ["matvec_f32"] * 2


@pytest.mark.parametrize("channels", [3, 17])
def test_one_tap_may_skip_pixels(channels):
    net = Net()
    x = net.input(2, 13, 17, channels)
    strided = net.Conv(x, net.constant(2, channels, 1, 1), net.constant(2), strides=(2, 2))
    cropped = net.ConvTranspose(x, net.constant(channels, 1, 1, 2), strides=(1, 2), pads=(0, 0, 1, 2))
    net.check(net.Relu(strided), cropped)


def test_transposed_convolutions_to_few_columns():
    for (group, cols), kernel, pad in itertools.product([(1, 1), (5, 1), (2, 2)], [2, 3], [0, 1]):
        net = Net()
        x, weights, bias = (
            net.input(2, 6, 11, 3 * group),
            net.constant(3 * group, cols, kernel, kernel),
            net.constant(group * cols),
        )
        net.check(
            net.Abs(net.ConvTranspose(x, weights, bias, group=group, strides=(1 + pad, 2), pads=(pad,) * 4))
        )


@pytest.mark.parametrize(
    ("size", "window"),
    [
        ((5, 6), {"dilations": (7, 7), "pads": (7, 7, 7, 7)}),
        ((9, 7), {"dilations": (4, 3), "pads": (5, 3, 4, 6), "strides": (2, 1)}),
        ((6, 9), {"dilations": (3, 5), "pads": (3, 5, 3, 5), "strides": (1, 2)}),
        ((11,), {"dilations": (8,), "pads": (16, 0)}),
    ],
)
def test_taps_in_the_padding_are_skipped(size, window):
    net = Net()
    y = net.Conv(net.input(2, *size, 33), net.constant(67, 33, *[3] * len(size)), net.constant(67), **window)
    y = net.Mul(net.Relu(net.Add(y, net.input(*y.sizes))), net.input(*y.sizes))
    assert net.check(y, threads=2) == ["conv_by_taps_f32"]


def test_pools_of_any_window():
    for seed, channels in enumerate([1, 2, 3, 8, 17, 70] * 4):
        net = Net(seed)
        kernel = net.rng.integers(1, 6, 1 + bool(seed % 5)).tolist()
        x = net.input(2, *[11, 23][-len(kernel) :], channels)
        window = {"kernel_shape": tuple(kernel), **random_window(net.rng, kernel)}
        mean = net.AveragePool(x, count_include_pad=seed % 4 == 0, **window)
        net.check(net.MaxPool(x, ceil_mode=seed % 4 == 1, **window), mean, tolerance=1e-6)


def test_the_mean_of_a_window_that_holds_only_padding_is_zero():
    net = Net(0)
    net.check(net.AveragePool(net.input(1, 4, 5, 3), kernel_shape=(2, 2), pads=(2, 0, 0, 3)), tolerance=1e-6)


def test_chains_on_narrow_rows():
    for cols in 2, 3, 7, 21:
        x, row, column, grid = whole(5, 230, cols), whole(cols), whole(5, 230, 1), whole(5, 1, cols)
        check(ops.Mul(), x, row, then=[(ops.Sub(), column), (ops.Add(), grid), (ops.Abs(),), (ops.Max(), x)])
        check(ops.Greater(), x, row)
        check(ops.Where(), column > 0, x, grid)
        check(ops.Xor(), x > 0, column > 0)


def test_lines_down_columns():
    check(ops.Softmax(1), normal(3, 70, 2), tolerance=1e-6)
    check(ops.CumSum(reverse=True), whole(2, 3, 300), ints(1))


def test_short_rows():
    for length in 1, 2, 6, 7, 21:
        x = normal(70, length)
        check(ops.Softmax(1), x, tolerance=1e-6)
        check(ops.LogSoftmax(1), x, tolerance=1e-6)
        check(ops.ReduceMax(), x, ints(1))
        check(ops.CumSum(exclusive=length == 6, reverse=length > 6), whole(70, length), ints(1))


@pytest.mark.parametrize("op", [ops.ArgMax, ops.ArgMin])
def test_arg_extremes_keep_their_order_among_ties_and_nans(op):
    for length, axis, last in itertools.product([3, 21, 32, 77], [0, 1], [False, True]):
        x = whole(19, length, low=-3, high=4)
        x[2, -1] = x[5, 0] = x[5, 1] = np.nan
        x[7], x[8] = -np.inf, np.inf
        check(op(axis=axis, select_last_index=last), x)
    for dtype in "int8", "uint8":
        check(op(axis=1), whole(70, 5, dtype=dtype))


def test_instance_norm_of_few_channels():
    for channels in 1, 3, 8:
        op = ops.InstanceNormalization(channels_last=True)
        check(op, 9 + normal(2, 1501, channels), normal(channels), normal(channels), tolerance=2e-5)
