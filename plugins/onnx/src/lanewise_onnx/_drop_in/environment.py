"""What `onnxruntime` says of the machine, and its settings for the whole process."""

from __future__ import annotations

PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    """Always `["CPUExecutionProvider"]`, whichever backends are installed."""
    return [PROVIDER]


def get_all_providers() -> list[str]:
    """The same as `get_available_providers`."""
    return [PROVIDER]


def get_device() -> str:
    """Always "CPU", which is where inputs and outputs are."""
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Has no effect: Lanewise keeps no log."""


def set_default_logger_verbosity(level: int) -> None:
    """Has no effect: Lanewise keeps no log."""


def disable_telemetry_events() -> None:
    """Has no effect: Lanewise sends none."""


def enable_telemetry_events() -> None:
    """Has no effect: Lanewise sends none."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Has no effect: each backend loads what it needs."""


def set_global_thread_pool_sizes(intra_op_num_threads: int = 0, inter_op_num_threads: int = 0) -> None:
    """Has no effect: each session has its own number of threads."""


def set_seed(seed: int) -> None:
    """Has no effect. A random operator repeats its numbers only if the file gives it a seed."""


def get_ep_devices() -> list[object]:
    """Always empty: there is no provider to choose by its device."""
    return []


def get_build_info() -> str:
    """Says that this is Lanewise."""
    return "Lanewise, standing in for ONNX Runtime"
