"""What a model costs the process that it lives in: memory, its growth, and idle or surplus threads."""

import gc
import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES
from benchmarks.timing import Options, in_fresh_process, race
from benchmarks.workloads import Workload, within_reach, workload


def status_mb(key: str) -> float:
    (kibibytes,) = re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def _peak_mb(runtime: str, work: Workload) -> float:
    run = RUNTIMES[runtime].load(work, 1)
    for _ in range(3):
        run(work.inputs)
    return status_mb("VmHWM")


def memory(options: Options) -> str:
    import lanewise as lw

    rows = []
    names = options.models or within_reach(("mobilenetv2", "resnet50", "minilm_l6"), options)
    for work in map(workload, names):
        model = lw.compile(work.path, threads=1, shapes=work.static_shapes or None)
        model.run(work.inputs)
        peaks = [in_fresh_process(_peak_mb, runtime, work) for runtime in (OURS, "ort")]
        rows.append([work.name, work.path.stat().st_size / 1e6, model.explain().arena_bytes / 1e6, *peaks])
    header = ["MB", "file", "our arena", "our process's peak", "ONNX Runtime's peak"]
    return f"{table(header, rows)}\n\n{machine('onnxruntime')}"


def _growth_mb(step: Callable[[int], object], steps: int) -> list[float]:
    """Growth of resident memory after the first step: halfway, and at the end."""
    step(0)
    gc.collect()
    sizes = [status_mb("VmRSS")]
    for half in (range(1, steps // 2), range(steps // 2, steps)):
        for index in half:
            step(index)
        sizes.append(status_mb("VmRSS"))
    return [size - sizes[0] for size in sizes[1:]]


def _runs(work: Workload, count: int) -> list[float]:
    run = RUNTIMES[OURS].load(work, 1)
    return _growth_mb(lambda _: run(work.inputs), count)


def _loads(work: Workload, count: int) -> list[float]:
    return _growth_mb(lambda _: RUNTIMES[OURS].load(work, 2)(work.inputs), count)


def _shapes(count: int) -> list[float]:
    import lanewise as lw

    weights = np.random.default_rng(0).standard_normal((16, 16, 3, 3), np.float32)
    graph = lw.Graph()
    x = graph.input("x", (1, 16, "height", "width"), "float32")
    for _ in range(3):
        x = lw.ops.relu(lw.ops.conv(x, weights, pads=(1, 1, 1, 1)))
    graph.output("y", x)
    model = lw.compile(graph, threads=1)
    return _growth_mb(lambda i: model(np.ones((1, 16, 8 + i % 50, 8 + i // 50), np.float32)), count)


def growth(options: Options) -> str:
    runs, loads, shapes = (count // 10 if options.quick else count for count in (100_000, 500, 2_000))
    rows = []
    for work in map(workload, within_reach(["tiny_resnet8_f32"], options)):
        rows.append([f"{runs:,} runs of {work.name}", *in_fresh_process(_runs, work, runs)])
        rows.append([f"{loads:,} loads, runs and drops of it", *in_fresh_process(_loads, work, loads)])
    rows.append([f"{shapes:,} distinct shapes of three convolutions", *in_fresh_process(_shapes, shapes)])
    return f"{table(['growth of resident memory, MB', 'halfway', 'at the end'], rows)}\n\n{machine()}"


def _idle_percent(work: Workload, threads: int) -> float:
    run = RUNTIMES[OURS].load(work, threads)
    for _ in range(5):
        run(work.inputs)
    time.sleep(0.05)
    start = time.process_time()
    time.sleep(1)
    return 100 * (time.process_time() - start)


def _latency_ms(work: Workload, threads: int, quick: bool) -> float:
    return 1e3 * race({OURS: partial(RUNTIMES[OURS].load(work, threads), work.inputs)}, quick=quick)[OURS]


def threads(options: Options) -> str:
    cores = len(os.sched_getaffinity(0))
    rows = []
    for work in map(workload, options.models or within_reach(("mobilenetv2", "resnet18"), options)):
        fitting, surplus = (in_fresh_process(_latency_ms, work, n, options.quick) for n in (cores, 4 * cores))
        idle = in_fresh_process(_idle_percent, work, cores)
        rows.append([work.name, fitting, surplus, surplus / fitting, f"{idle:.2f}%"])
    header = ["model", f"{cores} threads, ms", f"{4 * cores} threads, ms", "ratio", "CPU used when idle"]
    return f"{table(header, rows)}\n\n{machine()}"
