"""The instruction set that a model runs on, and the kernels and constants that were compiled for it."""

from __future__ import annotations

import math
import os
from functools import cache
from typing import Any

import lanewise as lw
from lanewise.plugin import Settings
from lanewise_neon._microkernels import MICROKERNELS, Microkernel, address_of, microkernels_within
from lanewise_neon._native import ffi, lib
from lanewise_neon._placement import Placement, allowed_cores
from lanewise_neon._slabs import Slabs
from lanewise_neon._structs import Structs
from lanewise_neon._topology import topology

# A value of LANEWISE_ISA is the name of an i8 row of the table, and stands for the features that it needs.
_SETS = {row.name: row for row in reversed(MICROKERNELS) if row.format == "i8" and not row.max_rows}
_USUAL_LEVEL2_BYTES = 512 << 10  # For a system that does not say. This is a Cortex-A76's.


@cache
def instruction_sets() -> tuple[str, ...]:
    """The sets that this machine can run, from least to best."""
    names = [name for name, row in _SETS.items() if row.can_run]
    return tuple(sorted(names, key=lambda name: not _SETS[name].is_stand_in))


def _chosen_set() -> str:
    cap = os.environ.get("LANEWISE_ISA", "").strip().lower().replace("_", "-")
    if cap and cap not in _SETS:
        names = (name for name, row in _SETS.items() if not row.is_stand_in)
        raise lw.InputError(f"LANEWISE_ISA is {cap!r}; expected one of {', '.join(names)}")
    # A cap does nothing if it is above what this machine has, or is for another architecture.
    return cap if cap in instruction_sets() else instruction_sets()[-1]


@cache
def _address(name: str, isa: str) -> Any:
    """Only the kernels that multiply bytes are compiled for each set. The others are for each `vec`."""
    return address_of(f"{name}_{_SETS[isa].suffix}") or address_of(f"{name}_{_SETS[isa].vec}")


@cache
def _symbol(name: str, isa: str, c_type: str) -> Any:
    if address := _address(name, isa):
        return ffi.cast(c_type, address)
    raise lw.BackendError(f"this build of lanewise-neon has no {name!r} for {isa}; install it again")


@cache
def _level2_bytes() -> int:
    """What the C library says, which on Arm is 0."""
    return int(lib.lw_level2_bytes())


def _cores() -> int:
    return len(allowed_cores())


class Device:
    """One model's view of the CPU."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.isa = _chosen_set()
        self.base_isa = _SETS[self.isa].vec  # The set that float kernels were compiled for.
        self.placement = placement = Placement(settings.options.get("cores"))
        self.schedule = topology().schedule(placement.fastest)
        wanted = {self.schedule, "fp16" if settings.precision == "float16" else None}
        self._features = _SETS[self.isa].needs.union(filter(None, wanted))
        cores = len(placement.cores) if placement.is_named else _cores()
        self.threads = min(settings.threads, cores)  # More could only take turns.
        self.level2_bytes = (
            _level2_bytes() or topology().level2_bytes(placement.fastest) or _USUAL_LEVEL2_BYTES
        )
        self.runs_strips = settings.options.get("strips", True)
        if not isinstance(self.runs_strips, bool):
            raise lw.InputError(f"neon's option 'strips' must be True or False, not {self.runs_strips!r}")
        self.slabs = Slabs()

    @property
    def description(self) -> str:
        return f"{self.isa}, with half precision" if self.has_format("fp16") else self.isa

    @property
    def details(self) -> dict[str, object]:
        sets = [name for name in instruction_sets() if not _SETS[name].is_stand_in]
        left_out = (row.name for row in MICROKERNELS if row.suits_cpu and not row.function)
        return {
            "instruction_sets": sets,
            "sets_that_the_compiler_lacked": list(dict.fromkeys(left_out)),
            "cores": self.placement.cores,
            "capacities": dict(topology().capacities),
            "level2_bytes": self.level2_bytes,
        }

    def has_format(self, format: str) -> bool:
        return bool(microkernels_within(self._features, self.base_isa, format))

    def microkernel(self, format: str, rows: float = math.inf) -> Microkernel:
        """The best for a GEMM of so many rows."""
        allowed = microkernels_within(self._features, self.base_isa, format)
        return next(row for row in allowed if not row.max_rows or rows <= row.max_rows)

    def panel_cols(self, format: str) -> int:
        """The width of a format's panels of packed weights."""
        return self.microkernel(format).vectors * self.constant("lanes")

    def gemm_format(self, format: str) -> Any:
        """The C `gemm_format`."""
        return _symbol(f"format_{format}", self.isa, "gemm_format *")

    def function(self, name: str) -> Any:
        """The C function that `KERNEL(name, ...)` defines."""
        return _symbol(name, self.isa, "kernel_function")

    def constant(self, name: str) -> int:
        """The number that `EXPORT_CONSTANT(name, ...)` gives."""
        return int(_symbol(name, self.isa, "int64_t *")[0])

    def size(self, name: str, /, **fields: Any) -> int:
        """What `EXPORT_SIZE(name, ...)` gives for a struct with these fields, and zero in the rest."""
        structs = Structs()
        struct = ffi.string(_symbol(f"{name}_takes", self.isa, "char *")).decode()
        return structs.size(self.size_function(name), structs.new(struct, fields))

    def size_function(self, name: str) -> Any:
        """The C function that `EXPORT_SIZE(name, ...)` defines, or NULL if there is none."""
        return _symbol(name, self.isa, "size_function") if _address(name, self.isa) else ffi.NULL
