"""The module in which ONNX Runtime defines its Python classes."""

from lanewise_onnx._drop_in import InferenceSession, IOBinding, OrtValue

Session = InferenceSession
"""ONNX Runtime's base class of sessions."""

__all__ = ["IOBinding", "InferenceSession", "OrtValue", "Session"]
