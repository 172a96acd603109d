"""Whole models beside the peers: the suite, the suite on AVX2, other models, and growth with size."""

import platform
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from benchmarks.corpus import fetch
from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, PEERS, RUNTIMES, home_runtime
from benchmarks.timing import Options, in_fresh_process, race
from benchmarks.workloads import FLOAT_SUITE, OTHERS, SUITE, Workload, within_reach, workload

Outputs: TypeAlias = Sequence[NDArray[Any]]
Times: TypeAlias = dict[str, float | str]
"""Milliseconds by runtime, or the word that says why there is no figure."""


def agrees(work: Workload, runtime: str, actual: Outputs, expected: Outputs) -> bool:
    """Enough to keep a wrong answer from being timed. The tests hold quantised models to tighter rules."""
    tolerance = 1e-3 if runtime == OURS else 1e-2  # Leaving out a slightly inexact peer would flatter us.

    def is_close(one: NDArray[Any], other: NDArray[Any]) -> bool:
        a, b = one.astype(np.float64).ravel(), other.astype(np.float64).ravel()
        if a.size != b.size:
            return False
        if work.is_quantized:
            return bool(a @ b >= 0.9 * np.linalg.norm(a) * np.linalg.norm(b) > 0)
        return bool(np.abs(a - b).max() <= tolerance * np.abs(b).max() + 1e-5)

    # Not every runtime keeps the file's order of outputs.
    return all(any(is_close(one, other) for one in actual) for other in expected)


def expected_outputs(work: Workload) -> Outputs:
    if work.is_quantized and work.path.suffix == ".onnx":
        # ONNX Runtime's integer kernels saturate on x86 without VNNI, so the float model is the judge.
        work = replace(work, path=fetch(f"{work.path.stem.rpartition('_')[0]}.onnx"))
    return RUNTIMES[home_runtime(work)].load(work, 1)(work.inputs)


def time_model(work: Workload, peers: Sequence[str], threads: int, quick: bool) -> Times:
    expected = expected_outputs(work)
    times: Times = {}
    contestants = {}
    for name in (OURS, *peers):
        if not RUNTIMES[name].takes(work):
            continue
        try:
            call = partial(RUNTIMES[name].load(work, threads), work.inputs)
            outputs = call()
        except Exception as error:
            print(f"{name} failed on {work.name}: {error}", file=sys.stderr)
            times[name] = "failed"
            continue
        if agrees(work, name, outputs, expected):
            contestants[name] = call
        else:
            times[name] = "wrong"
    return times | {name: 1e3 * seconds for name, seconds in race(contestants, quick=quick).items()}


def _time_models(names: Sequence[str], peers: Sequence[str], threads: int, quick: bool) -> dict[str, Times]:
    results = {}
    for work in map(workload, names):
        if not quick:
            print(f"timing {work.name}, threads={threads}", file=sys.stderr, flush=True)
        results[work.name] = time_model(work, peers, threads, quick)
    return results


def speed_up(times: Times) -> float | None:
    """The fastest peer's time over ours."""
    figures = {name: time for name, time in times.items() if isinstance(time, float)}
    ours = figures.pop(OURS, None)
    return min(figures.values()) / ours if ours and figures else None


def _table(results: Mapping[str, Times], peers: Sequence[str], mean_of: Sequence[str] = ()) -> str:
    columns = (OURS, *peers)
    rows = [[name, *map(times.get, columns), speed_up(times)] for name, times in results.items()]
    if len(results) > 1:
        ratios = [speed_up(results[name]) for name in mean_of or results]
        mean = None if None in ratios else statistics.geometric_mean(filter(None, ratios))
        label = "geometric mean, float models" if mean_of else "geometric mean"
        rows.append([f"**{label}**", *(None for _ in columns), mean])
    return table(["model", *(RUNTIMES[name].title for name in columns), "speed-up"], rows)


def _installed(peers: Sequence[str]) -> list[str]:
    return [name for name in peers if RUNTIMES[name].is_installed]


def _machine(peers: Sequence[str]) -> str:
    return machine(*(RUNTIMES[name].distribution for name in peers))


def suite(options: Options) -> str:
    peers, names = _installed(options.peers or PEERS), options.models or within_reach(SUITE, options)
    # A process each, because some peers size one global thread pool for good.
    results = {n: in_fresh_process(_time_models, names, peers, n, options.quick) for n in options.threads}
    if options.write:
        from benchmarks.chart import draw

        ratios = {n: {name: speed_up(times) for name, times in each.items()} for n, each in results.items()}
        draw(ratios, [RUNTIMES[name].title for name in peers], machine())
    tables = [f"Milliseconds with `threads={n}`:\n\n{_table(each, peers)}" for n, each in results.items()]
    return "\n\n".join([*tables, _machine(peers)])


def avx2(options: Options) -> str:
    if platform.machine() != "x86_64":
        return "Not measured: this machine is not x86-64."
    peers = _installed(["openvino"])
    held = {"LANEWISE_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
    names = options.models or within_reach(SUITE, options)
    results = in_fresh_process(_time_models, names, peers, 1, options.quick, environment=held)
    floats = [] if options.models else [name for name in FLOAT_SUITE if name in results]
    hardware = in_fresh_process(_machine, peers, environment=held)
    return f"{_table(results, peers, floats)}\n\n{hardware}"


def others(options: Options) -> str:
    peers = _installed(options.peers or ("ort", "litert"))
    names = options.models or within_reach(OTHERS, options)
    results = in_fresh_process(_time_models, names, peers, 1, options.quick)
    return f"{_table(results, peers)}\n\n{_machine(peers)}"


def scaling(options: Options) -> str:
    rows = []
    for names in (("resnet18@1", "resnet18@10"), ("ppocr_det@320x320", "ppocr_det@800x1280")):
        works = [workload(name) for name in names]
        calls = {work.name: partial(RUNTIMES[OURS].load(work, 1), work.inputs) for work in works}
        small, large = race(calls, quick=options.quick).values()
        few, many = (sum(array.size for array in work.inputs.values()) for work in works)
        rows.append([" to ".join(names), 1e3 * small, 1e3 * large, many / few, large / small])
    return f"{table(['sizes', 'small, ms', 'large, ms', 'work ratio', 'time ratio'], rows)}\n\n{machine()}"
