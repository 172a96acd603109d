"""Lanewise: neural networks and image pipelines on the CPU's vector units and on OpenCL GPUs."""

from lanewise._errors import BackendError, Error, FallbackWarning, InputError, ModelError, UnsupportedError

__all__ = ["BackendError", "Error", "FallbackWarning", "InputError", "ModelError", "UnsupportedError"]
