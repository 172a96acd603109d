"""3-D convolutions and pools, which core spells in 2-D ones."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops


def random_use(kind, rng):
    """A function of a volume, and a volume that it fits. All sums of these small numbers are exact."""
    kernel, strides, dilations = (rng.integers(1, most + 1, 3) for most in (3, 3, 2))
    pads = rng.integers(0, kernel, (2, 3))
    flat = [slice(0), slice(0, 1), slice(1, 3)][rng.integers(3)]  # The axes along which nothing slides.
    kernel[flat], strides[flat], dilations[flat], pads[:, flat] = 1, 1, 1, 0
    window = {"strides": strides.tolist(), "dilations": dilations.tolist()}
    window |= {"pads": pads.ravel().tolist()} if rng.integers(3) else {"auto_pad": "SAME_LOWER"}
    group = int(rng.choice([1, 2]))
    sizes = (kernel - 1) * dilations + rng.integers(1, 5, 3)
    x = rng.integers(-3, 4, (2, 2 * group, *sizes)).astype(np.float32)
    if kind is ops.conv or kind is ops.conv_transpose:
        shape = (3 * group, 2) if kind is ops.conv else (2 * group, 3)
        weights, bias = (rng.integers(-3, 4, it).astype(np.float32) for it in ((*shape, *kernel), 3 * group))
        if kind is ops.conv_transpose:
            window["output_padding"] = rng.integers(0, strides).tolist()
        return lambda x: kind(x, weights, bias, group=group, **window), x
    if kind is ops.average_pool:
        window |= {"count_include_pad": bool(rng.integers(2)), "dilations": 1}
    return lambda x: kind(x, kernel_shape=kernel.tolist(), ceil_mode=group == 2, **window), x


def compiled(function, shape, backend):
    graph = lw.Graph()
    graph.output("y", function(graph.input("x", shape, "float32")))
    return lw.compile(graph, backends=[backend])


@pytest.mark.parametrize("kind", [ops.conv, ops.conv_transpose, ops.max_pool, ops.average_pool])
def test_volumes_run_natively(kind):
    for seed in range(16):
        function, x = random_use(kind, np.random.default_rng(seed))
        shape = ("batch", *x.shape[1:3], "height", "width") if seed % 2 else x.shape
        actual, expected = (compiled(function, shape, backend)(x) for backend in ("neon", "ref"))
        np.testing.assert_allclose(actual, expected, atol=1e-6, err_msg=f"{seed=}")


def test_the_depth_may_be_open():
    rng = np.random.default_rng(0)
    weights = rng.integers(-3, 4, (2, 2, 3, 2, 2)).astype(np.float32)

    def there_and_back(x):
        return ops.conv_transpose(ops.conv(x, weights, strides=2), weights, strides=2)

    ours, reference = (compiled(there_and_back, (1, 2, "depth", 4, 4), it) for it in ("neon", "ref"))
    for depth in range(3, 9):
        x = rng.integers(-3, 4, (1, 2, depth, 4, 4)).astype(np.float32)
        np.testing.assert_array_equal(ours(x), reference(x))
    with pytest.raises(lw.Error, match="a window of 3 does not fit an axis of 2"):
        ours(np.ones((1, 2, 2, 4, 4), np.float32))
