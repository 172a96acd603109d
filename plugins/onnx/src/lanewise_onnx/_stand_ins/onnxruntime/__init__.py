"""Makes `onnxruntime` another name for `lanewise_onnx`. Its submodules are then found in that package."""

import sys

import lanewise_onnx

sys.modules[__name__] = lanewise_onnx
