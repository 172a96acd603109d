"""The suite on two threads, when the second is as fast as the first, and when it is four times slower."""

import ctypes
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES
from benchmarks.timing import Options, in_fresh_process, race
from benchmarks.workloads import SUITE, within_reach, workload
from lanewise_neon._device import Device
from lanewise_neon._native import ffi

_SLOWDOWN = 4


def _slowing_library() -> ctypes.CDLL:
    source, headers = Path(__file__).with_name("slowed.c"), Path(__file__).parent.parent / "backend_neon/csrc"
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/slowed.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", f"-I{headers}", source, "-o", file], check=True)
        library = ctypes.CDLL(file)
    library.wrap.argtypes, library.wrap.restype = [ctypes.c_void_p], ctypes.c_void_p
    return library


def _times_ms(names: Sequence[str], quick: bool) -> list[list[float]]:
    """For each model: on one thread, on two, and on two of which the worker is slow."""
    library, kernel_of = _slowing_library(), Device.function
    library.slow_other_threads(_SLOWDOWN)

    def slowed_kernel_of(device: Device, name: str) -> Any:
        wrapper = library.wrap(int(ffi.cast("uintptr_t", kernel_of(device, name))))
        return ffi.cast("kernel_function", wrapper)

    rows = []
    for work in map(workload, names):
        alone, equal = (partial(RUNTIMES[OURS].load(work, threads), work.inputs) for threads in (1, 2))
        with mock.patch.object(Device, "function", slowed_kernel_of):
            slowed = partial(RUNTIMES[OURS].load(work, 2), work.inputs)
            slowed()  # A model with open sizes is linked in its first call.
        seconds = race({"alone": alone, "equal": equal, "slowed": slowed}, quick=quick)
        rows.append([1e3 * each for each in seconds.values()])
    return rows


def measure(options: Options) -> str:
    names = options.models or within_reach(SUITE, options)
    times = in_fresh_process(_times_ms, names, options.quick)
    ratios = [[equal / alone, slowed / alone] for alone, equal, slowed in times]
    rows: list[list[object]] = [
        [name, *ms, *each] for name, ms, each in zip(names, times, ratios, strict=True)
    ]
    rows.append(
        ["**geometric mean**", None, None, None, *map(statistics.geometric_mean, zip(*ratios, strict=True))]
    )
    header = [
        "model",
        "one thread, ms",
        "two, ms",
        "one of two slowed, ms",
        "two over one",
        "slowed over one",
    ]
    return f"{table(header, rows)}\n\n{machine()}"
