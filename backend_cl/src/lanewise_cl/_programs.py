"""Builds programs from the `.cl` files, and keeps them in memory and on disk."""

from __future__ import annotations

import hashlib
import logging
import math
import re
import threading
import warnings
from contextlib import suppress
from functools import cache
from importlib.resources import files

import pyopencl as cl

from lanewise import BackendError
from lanewise_cl import _cache
from lanewise_cl._driver import driver_errors
from lanewise_cl._launch import Launch

_log = logging.getLogger("lanewise.cl")
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_GROUP_SIZE = 128  # For a kernel that works with any.


def _source_of(launch: Launch) -> str:
    def with_includes(name: str) -> str:
        # The driver could include them, but then the cache's key would miss their text.
        text = launch.epilogue if name == "epilogue.h" else _read_file(name)
        return _INCLUDE.sub(lambda include: with_includes(include[1]), text)

    defines = (
        f"#define {name} {int(it) if isinstance(it, int) else it}\n" for name, it in launch.defines.items()
    )
    return "".join(defines) + with_includes(f"{launch.file}.cl")


@cache
def _read_file(name: str) -> str:
    return files("lanewise_cl").joinpath(f"_kernels/{name}").read_text("utf-8")


class Programs:
    """One device's programs. Sizes are arguments, not defines, so that they are few."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self._context, self._device = queue.context, queue.device
        device = queue.device
        # Users' tuning files are named after this, so it must never change.
        self.identity = _cache.digest(
            device.name, device.driver_version, device.version, device.platform.version
        )
        self._options = ["-cl-std=CL1.2", "-w"]
        if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")  # Quantising divides.
        self._built: dict[object, cl.Program] = {}
        self._lock = threading.Lock()

    def fitted(self, launch: Launch) -> tuple[Launch, cl.Kernel, tuple[int, ...]]:
        """A form of `launch` whose groups its built kernel allows, with that kernel and a group's size."""
        kernel = self._kernel(launch)
        limit = self.group_limit(kernel)
        group = launch.group or (min(_GROUP_SIZE, limit), *[1] * (len(launch.grid) - 1))
        if math.prod(group) <= limit:
            return launch, kernel, group
        if launch.within is None:
            raise BackendError(f"{launch.file}.cl needs groups of {group}, but may have {limit} work-items")
        return self.fitted(launch.within(limit))

    def _kernel(self, launch: Launch) -> cl.Kernel:
        key = (launch.file, *launch.defines.items(), launch.epilogue)
        with driver_errors(f"build {launch.file}.cl"), self._lock:
            if key not in self._built:
                self._built[key] = self._load_or_compile(launch)
        return cl.Kernel(self._built[key], launch.function or launch.file.rpartition("/")[2])

    def group_limit(self, kernel: cl.Kernel) -> int:
        """The most work-items in a group. On Mali and Adreno it falls as a kernel needs more registers."""
        own = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device)
        return min(own, self._device.max_work_item_sizes[0])

    def _load_or_compile(self, launch: Launch) -> cl.Program:
        text = _source_of(launch)
        name = f"{_cache.digest(text, *self._options, self.identity)}.bin"
        stored = _cache.read(name) or b""
        checksum, binary = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(binary).digest():  # Drivers crash on damaged binaries.
            with suppress(cl.Error):
                return self._build(cl.Program(self._context, [self._device], [binary]))
        _log.info("building %s.cl from source with %s", launch.file, launch.defines)
        program = self._build(cl.Program(self._context, text))
        (binary,) = program.binaries
        _cache.write(name, hashlib.sha256(binary).digest() + binary)
        return program

    def _build(self, program: cl.Program) -> cl.Program:
        # Some drivers have something to say about every program.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            program.build(self._options)
        return program
