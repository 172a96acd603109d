"""The cores that a model may run on, and which of them are slow. `csrc/runtime/pool.c` acts on it."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import Any

import lanewise as lw
from lanewise_neon._native import ffi
from lanewise_neon._topology import topology

_WORD_BITS = 64
_WORDS = ffi.sizeof("core_set") * 8 // _WORD_BITS


def allowed_cores() -> Collection[int]:
    """Those that the calling thread may run on."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)


class Placement:
    """`named` is the option `cores`, as the user gave it."""

    def __init__(self, named: object = None) -> None:
        self.is_named = named is not None
        self.cores = _checked(named) if self.is_named else sorted(allowed_cores())
        capacities = topology().capacities
        self.fastest = max(self.cores, key=lambda core: capacities.get(core, 0))
        # The middle cores of a CPU with three kinds count as fast, as do big ones with a lower clock.
        best = capacities.get(self.fastest, 0)
        slow = {core for core, capacity in capacities.items() if 3 * capacity < 2 * best}
        fields = {"has_named": self.is_named, "named": _core_set(self.cores), "slow": _core_set(slow)}
        self.native = ffi.new("placement *", fields)


def _checked(named: object) -> list[int]:
    """Takes only what a saved model can store."""
    if not isinstance(named, list | tuple) or {type(core) for core in named} != {int}:
        raise lw.InputError(f"neon's option 'cores' must be a list of ints, such as [4, 5], not {named!r}")
    allowed = allowed_cores()
    for core in named:
        if core not in allowed:
            raise lw.InputError(
                f"neon's option 'cores' names core {core}, but this process may only use {sorted(allowed)}"
            )
    return sorted(set(named))


def _core_set(cores: Collection[int]) -> Mapping[str, Any]:
    bits = sum(1 << core for core in cores)
    return {"words": [(bits >> word * _WORD_BITS) % 2**_WORD_BITS for word in range(_WORDS)]}
