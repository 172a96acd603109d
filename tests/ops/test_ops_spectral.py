from ops_properties import agrees_with_onnx_runtime, properties_of

from lanewise.plugin import operators as ops

# ONNX's Hamming window has other coefficients, which the importer sets.
TestProperties = properties_of("spectral", exceptions={agrees_with_onnx_runtime: [ops.HammingWindow]})
