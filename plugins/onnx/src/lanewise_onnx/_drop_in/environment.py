"""What `onnxruntime` says of the machine, and its settings for the whole process."""

from __future__ import annotations

PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_all_providers() -> list[str]:
    return [PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Has no effect: Lanewise keeps no log."""


def set_default_logger_verbosity(level: int) -> None:
    """Has no effect: Lanewise keeps no log."""


def disable_telemetry_events() -> None:
    """Has no effect: Lanewise sends none."""
