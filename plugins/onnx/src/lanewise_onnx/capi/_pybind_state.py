"""The name under which ONNX Runtime itself imports its extension module."""

from lanewise_onnx.capi.onnxruntime_pybind11_state import *  # noqa: F403
