"""Builds programs from the `.cl` files, and keeps them in memory and on disk."""

from __future__ import annotations

import hashlib
import logging
import re
import threading
import warnings
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import pyopencl as cl

from lanewise_cl import _cache
from lanewise_cl._driver import driver_errors

_log = logging.getLogger("lanewise.cl")
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Recipe(NamedTuple):
    """All that a program's text depends on. Sizes are arguments instead, so that programs are few."""

    file: str  # In `_kernels`, without its ".cl".
    defines: tuple[tuple[str, int | str], ...]
    epilogue: str = ""  # What `#include "epilogue.h"` stands for.

    def text(self) -> str:
        defines = (
            f"#define {name} {+value if isinstance(value, int) else value}\n" for name, value in self.defines
        )
        return "".join(defines) + self._with_includes(f"{self.file}.cl")

    def _with_includes(self, name: str) -> str:
        # The driver could include them, but then the cache's key would miss their text.
        text = self.epilogue if name == "epilogue.h" else _read_source(name)
        return _INCLUDE.sub(lambda include: self._with_includes(include[1]), text)


@cache
def _read_source(name: str) -> str:
    return files("lanewise_cl").joinpath("_kernels", name).read_text("utf-8")


class Programs:
    """One device's programs."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self._context, self._device = queue.context, queue.device
        device = queue.device
        self.identity = _cache.digest(
            device.name, device.driver_version, device.version, device.platform.version
        )
        self._options = ["-cl-std=CL1.2", "-w"]
        if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")  # Quantising divides.
        self._built: dict[Recipe, cl.Program] = {}
        self._lock = threading.Lock()

    def get(self, recipe: Recipe) -> cl.Program:
        with driver_errors(f"build {recipe.file}.cl"), self._lock:
            if recipe not in self._built:
                self._built[recipe] = self._load_or_compile(recipe)
            return self._built[recipe]

    def _load_or_compile(self, recipe: Recipe) -> cl.Program:
        text = recipe.text()
        name = f"{_cache.digest(text, *self._options, self.identity)}.bin"
        stored = _cache.read(name) or b""
        checksum, binary = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(binary).digest():  # Drivers crash on damaged binaries.
            with suppress(cl.Error):
                return self._build(cl.Program(self._context, [self._device], [binary]))
        _log.info("building %s.cl from source with %s", recipe.file, dict(recipe.defines))
        program = self._build(cl.Program(self._context, text))
        (binary,) = program.binaries
        _cache.write(name, hashlib.sha256(binary).digest() + binary)
        return program

    def _build(self, program: cl.Program) -> cl.Program:
        # Some drivers have something to say about every program.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            program.build(self._options)
        return program
