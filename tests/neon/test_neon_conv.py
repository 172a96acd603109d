import itertools

import numpy as np
import pytest
from neon_networks import Net, around, device

from lanewise.plugin import Value
from lanewise_neon._topology import topology

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("base_isa")]

WINOGRAD_TOLERANCE = 2e-5  # Its transforms divide by 6 and 24, so its sums are not exact.


def random_window(rng, dimensions):
    """The attributes of a window, its kernel, and an input that it fits."""
    kernel, strides, dilations = (rng.integers(1, most + 1, dimensions) for most in (4, 3, 2))
    pads = rng.integers(0, 4, 2 * dimensions) * rng.integers(0, 2)
    size = (kernel - 1) * dilations + rng.integers(1, 8, dimensions)
    attributes = {"strides": strides, "dilations": dilations, "pads": pads}
    return {key: tuple(value.tolist()) for key, value in attributes.items()}, kernel.tolist(), size.tolist()


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_any_window_and_group(op):
    for seed in range(40):
        net = Net(seed)
        attributes, kernel, size = random_window(net.rng, 1 + bool(seed % 3))
        group, inputs, outputs = (int(net.rng.choice(each)) for each in ([1, 1, 3], [1, 2, 5], [1, 3, 18]))
        shape = (group * outputs, inputs) if op == "Conv" else (group * inputs, outputs)
        if op == "ConvTranspose":
            size = [each + 6 for each in size]
            attributes["output_padding"] = tuple(
                (stride - 1) * (seed % 2) for stride in attributes["strides"]
            )
        weights = (net.constant if seed % 4 else net.input)(*shape, *kernel)
        bias = net.constant(group * outputs) if seed % 5 else None
        y = getattr(net, op)(
            net.input(1 + seed % 2, *size, group * inputs), weights, bias, group=group, **attributes
        )
        net.check(net.Mul(net.Add(y, net.input(*y.sizes)), net.input(*y.sizes)) if seed % 2 else net.Relu(y))


def test_transposed_output_may_reach_past_the_last_tap():
    net = Net()
    x, weights = net.input(1, 3, 4, 2), net.constant(2, 3, 2, 2)
    net.check(net.ConvTranspose(x, weights, net.constant(3), strides=(3, 3), output_shape=(9, 12)))


@pytest.mark.parametrize(("channels", "kernel"), [(200, 3), (520, 2)])
def test_deep_filters_are_summed_in_blocks(channels, kernel):
    net = Net()
    weights = net.constant(5, channels, kernel, kernel)
    y = net.Conv(net.input(1, 3, 3, channels), weights, net.constant(5), strides=(2, 2), pads=(1, 1, 1, 1))
    net.check(net.Relu(net.Add(y, net.input(*y.sizes))))


def test_weights_in_tflite_order():
    net = Net()
    weights = Value.of(net.numbers((7, 3, 2, 5)).transpose(0, 3, 1, 2))
    net.check(net.Conv(net.input(1, 5, 5, 5), weights))


@pytest.mark.parametrize(
    ("kernel", "stride", "schedule"),
    [(3, 1, None), (3, 2, None), (3, 2, "a55"), (5, 1, None), (5, 2, None), (5, 2, "a55"), (7, 1, None)],
)
def test_depthwise_at_the_edges_of_blocks(kernel, stride, schedule, monkeypatch):
    monkeypatch.setattr(type(topology()), "schedule", lambda self, core: schedule)
    lanes, half = device().constant("lanes"), kernel // 2
    pads = itertools.cycle([(half,) * 4, (0, 0, half, half), (half, half, 0, 0), (half, half + 1, 1, kernel)])
    channel_counts = itertools.cycle([lanes + 1, 2 * lanes, 3, 4 * lanes + 3, 2 * lanes + 1])
    for width in [1, 3, 4, 5, 6, 7, 8, 9, 13, 14, 16, 17, 23]:
        net, channels = Net(), next(channel_counts)
        x = net.input(1, half + 2, width * stride + half, channels)
        weights, bias = (
            net.constant(channels, 1, kernel, kernel),
            net.constant(channels) if width % 3 else None,
        )
        y = net.Conv(x, weights, bias, group=channels, strides=(stride, stride), pads=next(pads))
        kernels = net.check(net.Clip(y, -20, 20) if width % 2 else net.Abs(y))
        assert kernels == ["conv_depthwise_f32"] or channels < lanes


@pytest.mark.parametrize(
    ("height", "kernel", "attributes"),
    [
        (1, (3, 3), {"pads": (1, 1, 1, 1)}),
        (2, (5, 5), {"pads": (2, 2, 2, 2)}),
        (3, (1, 3), {"pads": (2, 0, 2, 1)}),
        (2, (2, 3), {"pads": (4, 1, 3, 1)}),
        (9, (3, 3), {"strides": (2, 1), "dilations": (2, 1), "pads": (3, 1, 2, 1)}),
        (7, (3, 5), {"strides": (2, 1)}),
    ],
)
def test_depthwise_lines_in_pairs(height, kernel, attributes):
    """Either line of a pair may lie partly or wholly in the padding, and no pair spans two images."""
    net, channels = Net(), device().constant("lanes") + 1
    x, weights = net.input(2, height, 13, channels), net.constant(channels, 1, *kernel)
    y = net.Conv(x, weights, net.constant(channels), group=channels, **attributes)
    assert net.check(net.Abs(y)) == ["conv_depthwise_f32"]


@pytest.mark.parametrize(
    ("size", "pads"), [((16, 16), (1, 1, 1, 1)), ((13, 16), (0, 2, 0, 0)), ((17, 14), (1, 0, 2, 1))]
)
def test_winograd_4x4_at_the_edges_of_tiles(size, pads):
    net = Net()
    channels, cols = (24, 65) if size == (16, 16) else (31, 15)
    y = net.Conv(
        net.input(1, *size, channels), net.constant(cols, channels, 3, 3), net.constant(cols), pads=pads
    )
    y = net.Mul(net.Relu(net.Add(y, net.input(*y.sizes))), net.input(*y.sizes))
    assert net.check(y, tolerance=WINOGRAD_TOLERANCE) == ["conv_winograd_4x4_f32"]


def test_winograd_2x2_takes_small_maps_with_many_weights():
    net = Net()
    y = net.Conv(net.input(2, 1, 3, 130), net.constant(129, 130, 3, 3), pads=(1, 1, 1, 1))
    assert net.check(y) == ["conv_winograd_2x2_f32"]


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_pools(op):
    channel_counts = itertools.cycle(
        [*around(device().constant("lanes")), 4 * device().constant("lanes") + 1]
    )
    for seed in range(24):
        net = Net(seed)
        attributes, kernel, size = random_window(net.rng, 1 + bool(seed % 3))
        attributes["pads"] = tuple(np.minimum(attributes["pads"], np.tile(kernel, 2) - 1).tolist())
        if op == "AveragePool":
            attributes["count_include_pad"] = seed % 4 < 2
            attributes["dilations"] = () if seed % 4 < 2 else attributes["dilations"]
        x = net.input(1 + seed % 2, *size, next(channel_counts))
        net.inputs[x].flat[seed % 2] = np.nan
        y = getattr(net, op)(x, kernel_shape=tuple(kernel), ceil_mode=seed % 5 < 2, **attributes)
        net.check(net.Neg(y) if seed % 2 else y, tolerance=1e-6)
