"""Fourier transforms, LogSoftmax, ReverseSequence and the rarer MaxPools give the reference's answers."""

import itertools

import numpy as np
import pytest
from neon_harness import run_node
from neon_oracle import check, ints, normal, rng, whole

import lanewise as lw
from lanewise.plugin import Value
from lanewise.plugin import operators as ops

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("base_isa")]


def scalar(number):
    return Value.of(number, np.int64)


@pytest.mark.parametrize(("inverse", "onesided"), list(itertools.product([False, True], repeat=2)))
def test_dft(inverse, onesided):
    op, parts = ops.DFT(inverse, onesided), 1 if onesided and not inverse else 2
    for samples, length in [(1, 1), (2, 2), (3, 3), (9, 16), (40, 7), (5, 12), (64, 64), (100, 100)]:
        check(op, normal(2, samples, 3, parts), scalar(length), scalar(1), tolerance=1e-5)
    check(op, normal(3, 33, parts), tolerance=1e-5)


def test_stft():
    for length, hop in (32, 8), (25, 30):
        check(ops.STFT(), normal(2, 99, 1), scalar(hop), normal(length), tolerance=1e-6)
        check(ops.STFT(onesided=False), normal(2, 99, 2), scalar(hop), None, scalar(length), tolerance=1e-6)
    check(ops.STFT(), normal(1, 10, 1), scalar(1), tolerance=1e-6)


def test_a_real_signals_negative_edge_bins_have_the_phase_pi():
    for length in 6, 20, 25:
        spectra = run_node(ops.STFT(), normal(1, 200, 1), scalar(5), normal(length))
        edges = spectra[0, :, :: length // 2] if length % 2 == 0 else spectra[0, :, :1]
        assert np.all((edges[..., 1] > 0) & (edges[..., 1] < 1e-12))


def test_log_softmax():
    for shape, axis in [((3, 1), 1), ((3, 5), 1), ((2, 83), -1), ((2, 7, 19), 1)]:
        x = 20 * normal(*shape)
        check(ops.LogSoftmax(axis), x, tolerance=1e-6)
        for odd in np.nan, np.inf, -np.inf:
            x.flat[1] = odd
            check(ops.LogSoftmax(axis), x, tolerance=1e-6)
    peak = run_node(ops.LogSoftmax(), np.float32([[0, -30]]))[0, 0]
    np.testing.assert_allclose(peak, -np.exp(-30), rtol=1e-5)


def test_reverse_sequence():
    check(ops.ReverseSequence(), whole(5, 4, 3, dtype=np.int8), np.int64([0, 1, 4, 5]))
    check(ops.ReverseSequence(0, 1), whole(2, 4), np.int32([4, 3]))
    for length in -1, 5:
        with pytest.raises(lw.InputError, match=f"sequence length {length}"):
            check(ops.ReverseSequence(0, 1), whole(2, 4), ints(2, length))


@pytest.mark.parametrize("channels", [1, 2, 19])
@pytest.mark.parametrize("outputs", [1, 2])
def test_max_pool_of_few_channels_and_with_indices(channels, outputs):
    for window in [
        {"kernel_shape": (5, 9), "pads": (2, 4, 2, 4)},
        {"kernel_shape": (3, 2), "strides": (2, 3), "ceil_mode": True, "storage_order": True},
        {"kernel_shape": (2, 3), "dilations": (8, 5), "pads": (1, 0, 4, 7)},
        {"kernel_shape": (1, 2), "strides": (1, 4), "pads": (0, 1, 0, 0)},
    ]:
        x = whole(2, 6, 75, channels, low=-9, high=0)
        x.flat[rng.integers(0, x.size, 12)] = [np.nan, -np.inf] * 6
        check(ops.MaxPool(**window, channels_last=True), x, count=outputs)


def test_a_channels_first_max_pool_gives_its_indices_natively():
    def function(x):
        return lw.ops.max_pool_with_indices(x, kernel_shape=(2, 3), strides=(2, 2))

    x = whole(2, 3, 6, 9, low=0, high=4)
    native, reference = (lw.jit(function, backends=[backend])(x) for backend in ("neon", "ref"))
    np.testing.assert_array_equal(native, reference)
