"""The two ends of the scale: a large GEMM against the core's peak, and the cost of a call."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

import lanewise as lw
from benchmarks.export import Writer
from benchmarks.inputs import Array
from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES
from benchmarks.timing import Options, race
from benchmarks.workloads import Workload
from lanewise.plugin import Settings
from lanewise_neon._device import Device

_SIDE = 512


@cache
def _peak_library() -> ctypes.CDLL:
    sources = Path(__file__).parent.parent / "backend_neon/csrc"
    flags = ["-march=native", f"-I{sources}", f"-DISA_{Device(Settings()).base_isa.upper()}"]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("peak.c"), f"{folder}/peak.so"
        subprocess.run(["cc", "-O3", "-shared", "-fPIC", *flags, str(source), "-o", library], check=True)
        return ctypes.CDLL(library)


def read_bandwidth(size_bytes: int, threads: int) -> float:
    """The bytes a second at which `threads` read a buffer of this size, again and again."""
    function = _peak_library().read_floats
    parts = np.array_split(np.ones(size_bytes // 4, np.float32), threads)

    def read(part: Array) -> None:
        function(ctypes.c_void_p(part.ctypes.data), ctypes.c_size_t(part.size))

    with ThreadPoolExecutor(threads) as pool:
        return size_bytes / race({"read": lambda: list(pool.map(read, parts))}, quick=True)["read"]


def _multiply_adds() -> Callable[[], float]:
    """A function that keeps one core at its peak for a few milliseconds, and returns its operations."""
    function = _peak_library().multiply_adds
    function.restype = ctypes.c_double
    return partial(function, ctypes.c_size_t(400_000), ctypes.c_float(1e-3), ctypes.byref(ctypes.c_float()))


def matmul(options: Options) -> str:
    a, b = np.random.default_rng(0).standard_normal((2, _SIDE, _SIDE), np.float32)
    peak = _multiply_adds()
    constant = lw.jit(lambda x: x @ b, backends=["neon"], threads=1).compile(a)
    variable = lw.jit(lambda x, y: x @ y, backends=["neon"], threads=1).compile(a, b)
    gemms = {
        "Lanewise, constant weights": lambda: constant(a),
        "Lanewise, two inputs": lambda: variable(a, b),
    }
    for gemm in gemms.values():
        np.testing.assert_allclose(gemm(), a @ b, atol=1e-3)
    seconds = race({"peak": peak, **gemms, "NumPy": lambda: a @ b}, quick=options.quick)
    peak_gflops = peak() / seconds.pop("peak") / 1e9
    rates = {"multiply-adds in registers": peak_gflops}
    rates |= {name: 2 * _SIDE**3 / time / 1e9 for name, time in seconds.items()}
    rows = ([name, rate, f"{rate / peak_gflops:.0%}"] for name, rate in rates.items())
    return f"{table([f'{_SIDE}x{_SIDE}x{_SIDE}', 'GFLOP/s', 'of peak'], rows)}\n\n{machine('numpy')}"


def overhead(options: Options) -> str:
    with tempfile.TemporaryDirectory() as folder:
        work = Workload("relu", Path(folder, "relu.onnx"), {"input": np.ones((1, 16), np.float32)})
        graph = Writer({})
        graph.add("Relu", "input", output="output")
        graph.save(work.path, [1, 16], [1, 16])
        runtimes = (RUNTIMES[OURS], RUNTIMES["ort"])
        calls = {runtime.title: partial(runtime.load(work, 1), work.inputs) for runtime in runtimes}
        rows = [[name, 1e6 * seconds] for name, seconds in race(calls, quick=options.quick).items()]
    return f"{table(['one Relu of 16 floats', 'microseconds a call'], rows)}\n\n{machine('onnxruntime')}"
