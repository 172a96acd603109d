import numpy as np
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
