"""The OpenCL driver: its devices, one queue for each, and its failures."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import pyopencl as cl

from lanewise import BackendError

FORKED = (
    "OpenCL was started before this process was forked, and its drivers do not survive that; "
    "use multiprocessing's 'spawn' or 'forkserver' start method"
)

# pyopencl's own caches fail without a writable home folder, and ours makes them needless. This is what
# PYOPENCL_NO_CACHE sets, which would come too late for a program that has imported pyopencl itself.
cl._PYOPENCL_NO_CACHE = True
from pyopencl import invoker  # noqa: E402  Imported any sooner, it would open its cache.

# Without that cache it generates Python for each kernel object, whose source stays in `linecache` for good.
if hasattr(invoker, "_generate_enqueue_and_set_args_module"):
    invoker._generate_enqueue_and_set_args_module = cache(invoker._generate_enqueue_and_set_args_module)

_started = False
_inherited = False


def _note_fork() -> None:
    global _inherited
    _inherited = _started


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)


def is_inherited() -> bool:
    """Whether a parent process started the driver. Its threads are then gone, so any call may hang."""
    return _inherited


@contextmanager
def driver_errors(doing: str) -> Iterator[None]:
    """Guard calls to the driver, and report its failures in its own words."""
    if _inherited:
        raise BackendError(FORKED)
    try:
        yield
    except cl.Error as error:
        raise BackendError(f"OpenCL could not {doing}: {error}") from error


def usable_devices() -> list[cl.Device]:
    """Every device that can build programs, GPUs first."""
    global _started
    _started = True
    devices: list[cl.Device] = []
    with suppress(cl.Error):  # Having no platform, or a platform's having no device, is an error to OpenCL.
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                devices += (each for each in platform.get_devices() if each.available)
    usable = (each for each in devices if each.compiler_available)
    return sorted(usable, key=lambda each: not each.type & cl.device_type.GPU)


def describe(device: cl.Device) -> str:
    kinds = {cl.device_type.GPU: "GPU", cl.device_type.CPU: "CPU"}
    kind = next((name for bit, name in kinds.items() if device.type & bit), "accelerator")
    return f"{device.name.strip()} ({kind}, {device.platform.name.strip()})"


@cache
def queue_of(device: cl.Device) -> cl.CommandQueue:
    """The device's one queue. It runs in order, so no command needs to name those that it waits for."""
    with driver_errors(f"open {describe(device)}"):
        return cl.CommandQueue(cl.Context([device]))
