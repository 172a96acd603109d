"""ONNX models for Lanewise, and a stand-in for `onnxruntime`."""

# ruff: noqa: F405
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise_onnx._drop_in import *  # noqa: F403
    from lanewise_onnx._export import export
    from lanewise_onnx._install import install

__all__ = [
    "ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "IOBinding", "InferenceSession",
    "ModelMetadata", "NodeArg", "OrtValue", "RunOptions", "SessionOptions", "disable_telemetry_events",
    "enable_telemetry_events", "export", "get_all_providers", "get_available_providers", "get_build_info",
    "get_device", "get_ep_devices", "install", "preload_dlls", "set_default_logger_severity",
    "set_default_logger_verbosity", "set_global_thread_pool_sizes", "set_seed",
]  # fmt: skip

__version__ = "1.32.0"
"""The release of `onnxruntime` that this module follows, for programs that check it."""

_MODULES = {**dict.fromkeys(__all__, "_drop_in"), "export": "_export", "install": "_install"}

if not TYPE_CHECKING:
    # Every Lanewise process imports this package to find the importer, and few want the rest.
    def __getattr__(name: str) -> object:
        if name == "capi":  # `import onnxruntime` is enough to name its exceptions.
            return importlib.import_module("lanewise_onnx.capi")
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"lanewise_onnx.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
