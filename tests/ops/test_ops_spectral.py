import numpy as np
import pytest
from ops_properties import agrees_with_onnx_runtime, properties_of

import lanewise as lw
from lanewise.plugin import operators as ops

# ONNX's Hamming window has other coefficients, which the importer sets.
TestProperties = properties_of("spectral", exceptions={agrees_with_onnx_runtime: [ops.HammingWindow]})


def test_the_inverse_of_an_empty_half_spectrum_is_zero():
    graph = lw.Graph()
    graph.output("y", lw.ops.dft(graph.input("x", (2, "n", 2)), 5, 1, inverse=True, onesided=True))
    model = lw.compile(graph, backends=["ref"])
    model(np.ones((2, 3, 2), np.float32))
    np.testing.assert_array_equal(model(np.ones((2, 0, 2), np.float32)), np.zeros((2, 5, 1)))


@pytest.mark.parametrize("backend", ["neon", "ref"])
@pytest.mark.parametrize(("length", "real_bins"), [(20, [0, 10]), (25, [0])])
def test_the_real_bins_of_a_real_signal_lie_just_above_the_axis(backend, length, real_bins):
    """So PyTorch's export of atan2 gives a negative one the phase pi, without which Kokoro is too quiet."""
    graph, signal = lw.Graph(), np.random.default_rng(0).standard_normal((9, length, 1), np.float32)
    x = graph.input("x", signal.shape)
    graph.output("whole", lw.ops.dft(x))
    graph.output("half", lw.ops.stft(x, 1)[:, 0])
    for bins in lw.compile(graph, backends=[backend])(signal):
        imaginary = bins[:, real_bins, 1]
        assert np.all((imaginary > 0) & (imaginary < 1e-12))
