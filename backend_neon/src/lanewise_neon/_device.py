"""The instruction set that a model runs on, and the kernels and constants that were compiled for it."""

from __future__ import annotations

import os
from functools import cache
from typing import Any

import lanewise as lw
from lanewise.plugin import Settings
from lanewise_neon._native import ffi, lib
from lanewise_neon._slabs import Slabs

# Each set, from least to best, with the sets whose symbols it uses. Only integer code has the extensions.
_SYMBOL_SUFFIXES = {
    "scalar": ("scalar",),
    "avx2": ("avx2",),
    "avx512": ("avx512",),
    "avx512-vnni": ("avx512_vnni", "avx512"),
    "neon": ("neon",),
    "neon-dot": ("neon_dot", "neon"),
    "neon-i8mm": ("neon_i8mm", "neon"),
}
_USUAL_LEVEL2_BYTES = 512 << 10  # Linux does not tell a process on Arm. This is a Cortex-A76's.


@cache
def instruction_sets() -> tuple[str, ...]:
    """The sets that this machine can run, from least to best."""
    return tuple(name for name in _SYMBOL_SUFFIXES if lib.lw_has_instruction_set(name.encode()))


def _chosen_set() -> str:
    sets, names = instruction_sets(), list(_SYMBOL_SUFFIXES)
    cap = os.environ.get("LANEWISE_ISA", "").strip().lower().replace("_", "-")
    if not cap:
        return sets[-1]
    if cap not in names:
        raise lw.InputError(f"LANEWISE_ISA is {cap!r}; expected one of {', '.join(names)}")
    if cap in sets:
        return cap
    return sets[-1]  # The cap is above what this machine has, or is for another architecture.


@cache
def _address(name: str, isa: str) -> Any:
    addresses = (lib.lw_symbol(f"lw_{name}_{suffix}".encode()) for suffix in _SYMBOL_SUFFIXES[isa])
    return next(filter(None, addresses), None)


@cache
def _symbol(name: str, isa: str, c_type: str) -> Any:
    if address := _address(name, isa):
        return ffi.cast(c_type, address)
    raise lw.BackendError(f"this build of lanewise-neon has no {name!r} for {isa}; install it again")


@cache
def _level2_bytes() -> int:
    return int(lib.lw_level2_bytes()) or _USUAL_LEVEL2_BYTES


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Device:
    """One model's view of the CPU."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.isa = _chosen_set()
        self.base_isa = _SYMBOL_SUFFIXES[self.isa][-1]  # The set that float kernels were compiled for.
        self.threads = min(settings.threads, _cores())  # More could only take turns.
        self.level2_bytes = _level2_bytes()
        self.runs_strips = settings.options.get("strips", True)
        if not isinstance(self.runs_strips, bool):
            raise lw.InputError(f"neon's option 'strips' must be True or False, not {self.runs_strips!r}")
        self.multiplies_halves = (
            settings.precision == "float16"
            and self.isa in ("neon-dot", "neon-i8mm")
            and bool(lib.lw_has_instruction_set(b"neon-fp16"))
        )
        self.slabs = Slabs()

    @property
    def description(self) -> str:
        return f"{self.isa}, with half precision" if self.multiplies_halves else self.isa

    def function(self, name: str) -> Any:
        """The C function that `KERNEL(name, ...)` defines."""
        return _symbol(name, self.isa, "kernel_function")

    def constant(self, name: str) -> int:
        """The number that `EXPORT_CONSTANT(name, ...)` gives."""
        return int(_symbol(name, self.isa, "int64_t *")[0])

    def size(self, name: str, /, **fields: Any) -> int:
        """What `EXPORT_SIZE(name, ...)` gives for a struct with these fields, and zero in the rest."""
        struct = ffi.string(_symbol(f"{name}_takes", self.isa, "char *")).decode()
        return int(_symbol(name, self.isa, "size_function")(ffi.new(struct, fields)))

    def scratch_bytes(self, kernel: str, params: Any) -> int:
        """What each thread of a kernel needs, given its whole struct."""
        name = f"{kernel}_scratch_bytes"
        return int(_symbol(name, self.isa, "size_function")(params)) if _address(name, self.isa) else 0
