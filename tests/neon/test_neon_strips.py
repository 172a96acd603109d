import pytest
from neon_networks import Net

import lanewise_neon._device

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("base_isa")]


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    """So that small images count as large."""
    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: 24 << 10)


def depthwise(net, x, kernel=3, stride=1, **attributes):
    channels = x.sizes[-1]
    attributes = {"strides": (stride, stride), "pads": (kernel // 2,) * 4} | attributes
    return net.Conv(
        x, net.constant(channels, 1, kernel, kernel), net.constant(channels), group=channels, **attributes
    )


def pointwise(net, x, channels):
    return net.Conv(x, net.constant(channels, x.sizes[-1], 1, 1), net.constant(channels))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("batch", [1, 2])
def test_inverted_residual(batch, threads):
    net = Net()
    x = net.input(batch, 23, 9, 9)
    y = net.Clip(depthwise(net, net.Clip(pointwise(net, x, 18), 0, 6)), 0, 6)
    kernels = net.check(net.Mul(net.Add(pointwise(net, y, 9), x), x), threads=threads)
    assert kernels == ["strips(conv_1x1_f32, conv_depthwise_f32, conv_1x1_f32)"]


@pytest.mark.parametrize(
    "window",
    [
        {"stride": 2},
        {"kernel": 5},
        {"dilations": (3, 1)},
        {"strides": (4, 1)},
        {"pads": (9, 1, 12, 1)},  # Whole strips lie in the padding.
    ],
)
def test_lines_are_kept_skipped_or_missing(window):
    net = Net()
    y = depthwise(net, net.Clip(pointwise(net, net.input(2, 31, 7, 3), 17), -3, 3), **window)
    assert net.check(y, threads=2)[0].startswith("strips")


def test_first_layer_reads_planes_and_feeds_a_pool():
    net = Net()
    x = net.Transpose(net.input(2, 3, 61, 19), perm=(0, 2, 3, 1))
    y = net.Relu(net.Conv(x, net.constant(12, 3, 3, 3), strides=(2, 2), pads=(1, 1, 1, 1)))
    y = net.MaxPool(y, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1))
    assert net.check(y) == ["strips(conv_direct_f32, max_pool_f32)"]


def test_a_long_chain_is_cut_where_the_cache_is_full():
    net = Net()
    y = net.input(1, 40, 6, 16)
    for _ in range(11):
        y = net.Clip(depthwise(net, y), -3, 3)
    kernels = net.check(y)
    assert len(kernels) == 2
    assert all(kernel.startswith("strips") for kernel in kernels)


def test_an_image_with_two_readers_stays_whole():
    net = Net()
    wide = pointwise(net, net.input(1, 23, 9, 5), 18)
    assert net.check(depthwise(net, wide), wide) == ["conv_1x1_f32", "conv_depthwise_f32"]


def test_weights_that_are_an_input_run_apart():
    net = Net()
    y = net.Conv(net.input(1, 23, 9, 5), net.input(18, 5, 1, 1))
    assert net.check(depthwise(net, y)) == ["conv_1x1_f32", "conv_depthwise_f32"]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_strip_may_cross_from_one_image_into_the_next(threads):
    net = Net()
    y = depthwise(net, pointwise(net, net.input(5, 19, 9, 3), 19), kernel=5, stride=2)
    assert net.check(depthwise(net, y), threads=threads)[0].startswith("strips")


def test_pools_alone_make_strips():
    net = Net()
    y = net.MaxPool(net.input(1, 45, 9, 12), kernel_shape=(3, 3), pads=(1, 1, 1, 1))
    y = net.MaxPool(y, kernel_shape=(2, 2), strides=(2, 2))
    assert net.check(y) == ["strips(max_pool_f32, max_pool_f32)"]


def test_layers_that_share_weights():
    net = Net()
    weights = net.constant(16, 16, 1, 1)
    y = net.Conv(net.Conv(net.input(1, 40, 6, 16), weights), weights)
    assert net.check(y) == ["strips(conv_1x1_f32, conv_1x1_f32)"]


def test_a_tall_dilation_runs_by_itself():
    net = Net()
    y = depthwise(net, pointwise(net, net.input(1, 23, 9, 5), 18), dilations=(8, 1), pads=(8, 1, 8, 1))
    assert net.check(y) == ["conv_1x1_f32", "conv_depthwise_f32"]


@pytest.mark.parametrize("channels", [1, 2, 8])
def test_a_layer_with_few_columns_keeps_no_weights_in_the_shared_scratch(channels):
    net = Net()
    y = pointwise(net, net.Clip(depthwise(net, net.input(1, 40, 9, 32)), -3, 3), channels)
    assert net.check(y)[0].startswith("strips")
