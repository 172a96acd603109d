"""The modules behind `onnxruntime`, from which packages import its exceptions and some of its classes."""

from lanewise_onnx.capi import _pybind_state, onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
