"""The part of ONNX Runtime's Python interface that inference scripts use."""

from lanewise_onnx._drop_in.descriptions import ModelMetadata, NodeArg
from lanewise_onnx._drop_in.environment import (
    disable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from lanewise_onnx._drop_in.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    SessionOptions,
)
from lanewise_onnx._drop_in.run_options import RunOptions
from lanewise_onnx._drop_in.session import InferenceSession

__all__ = [
    "ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "InferenceSession", "ModelMetadata",
    "NodeArg", "RunOptions", "SessionOptions", "disable_telemetry_events", "get_all_providers",
    "get_available_providers", "get_device", "set_default_logger_severity", "set_default_logger_verbosity",
]  # fmt: skip
