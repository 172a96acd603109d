"""ONNX models for Lanewise, and a stand-in for `onnxruntime`."""

# ruff: noqa: F405
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise_onnx._drop_in import *  # noqa: F403

__all__ = [
    "ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "InferenceSession", "ModelMetadata",
    "NodeArg", "RunOptions", "SessionOptions", "disable_telemetry_events", "get_all_providers",
    "get_available_providers", "get_device", "set_default_logger_severity", "set_default_logger_verbosity",
]  # fmt: skip

__version__ = "1.32.0"
"""The release of `onnxruntime` that this module follows, for programs that check it."""

if not TYPE_CHECKING:
    # Every Lanewise process imports this package to find the importer, and few want the rest.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("lanewise_onnx._drop_in"), name)
