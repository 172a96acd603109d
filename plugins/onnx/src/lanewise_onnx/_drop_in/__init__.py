"""The part of ONNX Runtime's Python interface that inference scripts use."""

from lanewise_onnx._drop_in.binding import IOBinding
from lanewise_onnx._drop_in.descriptions import ModelMetadata, NodeArg
from lanewise_onnx._drop_in.environment import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_build_info,
    get_device,
    get_ep_devices,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
    set_seed,
)
from lanewise_onnx._drop_in.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    SessionOptions,
)
from lanewise_onnx._drop_in.run_options import RunOptions
from lanewise_onnx._drop_in.session import InferenceSession
from lanewise_onnx._drop_in.values import OrtValue

__all__ = [
    "ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "IOBinding", "InferenceSession",
    "ModelMetadata", "NodeArg", "OrtValue", "RunOptions", "SessionOptions", "disable_telemetry_events",
    "enable_telemetry_events", "get_all_providers", "get_available_providers", "get_build_info", "get_device",
    "get_ep_devices", "preload_dlls", "set_default_logger_severity", "set_default_logger_verbosity",
    "set_global_thread_pool_sizes", "set_seed",
]  # fmt: skip
