"""What the system says of the CPU's cores: how fast each is, its cache, and its design."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cache, cached_property

from lanewise_neon._native import lib

# A guess for slow cores where the system only says which they are: Intel's and Apple's efficiency cores.
_FULL_CAPACITY, _EFFICIENT_CAPACITY = 1024, 400

# Cores that run instructions in order, by the maker and the part number in Arm's MIDR register. Each has the
# feature that micro/table.c's tiles for it need.
_SCHEDULES = {
    (0x41, 0xD03): "a53",  # Cortex-A53
    (0x41, 0xD04): "a53",  # Cortex-A35
    (0x41, 0xD05): "a55",  # Cortex-A55
    (0x51, 0x801): "a53",  # Kryo 2xx Silver
    (0x51, 0x803): "a55",  # Kryo 3xx Silver
    (0x51, 0x805): "a55",  # Kryo 4xx Silver
}


class Topology:
    """A system that says nothing."""

    @cached_property
    def capacities(self) -> Mapping[int, int]:
        """By the number of each core, its speed, in any unit. Empty if they are not known to differ."""
        return {}

    def level2_bytes(self, core: int) -> int:
        """The core's part of its level 2 cache, or 0 if that is not known."""
        return 0

    def schedule(self, core: int) -> str | None:
        """The feature of the tiles that were ordered for this core, if it has any."""
        return None


class LinuxTopology(Topology):
    def __init__(self, devices: str = "/sys/devices") -> None:
        self._devices = devices

    @cached_property
    def capacities(self) -> Mapping[int, int]:
        cores = _core_list(self._read("system/cpu/online"))
        if efficient := _core_list(self._read("cpu_atom/cpus")):
            return {core: _EFFICIENT_CAPACITY if core in efficient else _FULL_CAPACITY for core in cores}
        found = {}
        for core in cores:
            if not (capacity := self._read_of(core, "cpu_capacity")).isdecimal():
                return {}
            found[core] = int(capacity)
        return found

    def level2_bytes(self, core: int) -> int:
        for folder in (f"cache/index{index}" for index in (2, 1, 3)):  # The usual one is first.
            if self._read_of(core, f"{folder}/level") != "2":
                continue
            kibibytes = self._read_of(core, f"{folder}/size").removesuffix("K")
            sharers = _core_list(self._read_of(core, f"{folder}/shared_cpu_list"))
            hyperthreads = _core_list(self._read_of(core, "topology/thread_siblings_list"))
            cores = max(len(sharers) // max(len(hyperthreads), 1), 1)
            return (int(kibibytes) << 10) // cores if kibibytes.isdecimal() else 0
        return 0

    def schedule(self, core: int) -> str | None:
        midr = int(self._read_of(core, "regs/identification/midr_el1") or "0", 16)
        return _SCHEDULES.get((midr >> 24 & 0xFF, midr >> 4 & 0xFFF))

    def _read_of(self, core: int, name: str) -> str:
        return self._read(f"system/cpu/cpu{core}/{name}")

    def _read(self, path: str) -> str:
        try:
            with open(f"{self._devices}/{path}", "rb", buffering=0) as file:
                return file.read().decode().strip()
        except OSError:
            return ""


class MacTopology(Topology):
    """macOS does not number its cores, so here the performance cores, its level 0, come first."""

    @cached_property
    def capacities(self) -> Mapping[int, int]:
        fast, cores = _sysctl("hw.perflevel0.logicalcpu"), _sysctl("hw.logicalcpu")
        return {core: _FULL_CAPACITY if core < fast else _EFFICIENT_CAPACITY for core in range(cores)}

    def level2_bytes(self, core: int) -> int:
        level = f"hw.perflevel{int(core >= _sysctl('hw.perflevel0.logicalcpu'))}"
        return _sysctl(f"{level}.l2cachesize") // max(_sysctl(f"{level}.cpusperl2"), 1)


@cache
def topology() -> Topology:
    return MacTopology() if os.uname().sysname == "Darwin" else LinuxTopology()


def _sysctl(name: str) -> int:
    return int(lib.lw_sysctl(name.encode()))


def _core_list(text: str) -> list[int]:
    """Reads a list such as 0-3,6."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", text)
    return [core for first, last in ranges for core in range(int(first), int(last or first) + 1)]
