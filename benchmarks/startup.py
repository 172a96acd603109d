"""Time to the first result, each in a fresh process with the file in the page cache."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES
from benchmarks.timing import Options, in_fresh_process
from benchmarks.workloads import Workload, within_reach, workload

_IMPORT = "import numpy, time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"


def _load_and_run(runtime: str, work: Workload, feeds: Sequence[Mapping[str, NDArray[Any]]]) -> float:
    RUNTIMES[runtime].import_modules()
    start = time.perf_counter()
    run = RUNTIMES[runtime].load(work, 1)
    for inputs in feeds:
        run(inputs)
    return time.perf_counter() - start


def _best_ms(trials: Sequence[tuple[Any, ...]], rounds: int) -> list[float]:
    seconds = [[in_fresh_process(_load_and_run, *trial) for trial in trials] for _ in range(rounds)]
    return [1e3 * min(column) for column in zip(*seconds, strict=True)]


def _import_ms(module: str, rounds: int) -> float:
    command = [sys.executable, "-c", _IMPORT.format(module)]
    return 1e3 * min(float(subprocess.check_output(command)) for _ in range(rounds))


def _save(work: Workload, folder: str) -> Workload:
    import lanewise as lw

    model = lw.compile(work.path, threads=1, shapes=work.static_shapes or None)
    model.run(work.inputs)
    model.save(path := Path(folder, "model.lw"))
    return replace(work, path=path, dims={})


def startup(options: Options) -> str:
    rounds = 2 if options.quick else 5
    peers = [name for name in options.peers or ("ort", "openvino") if RUNTIMES[name].is_installed]
    rows, sizes = [], []
    for work in map(
        workload, options.models or within_reach(("mobilenetv2", "resnet18", "resnet50"), options)
    ):
        with tempfile.TemporaryDirectory() as folder:
            saved = _save(work, folder)
            sizes.append([work.name, *(it.path.stat().st_size / 1e6 for it in (saved, work))])
            trials = [(OURS, saved), (OURS, work), *((name, work) for name in peers)]
            rows.append([work.name, *_best_ms([(*trial, [work.inputs]) for trial in trials], rounds)])
    imports = [_import_ms(RUNTIMES[name].modules[0], rounds) for name in (OURS, *peers[:1])]
    rows.append(["`import`, after NumPy", imports[0], *imports, *(None for _ in peers[1:])])
    header = ["milliseconds", "Lanewise, saved", "Lanewise", *(RUNTIMES[name].title for name in peers)]
    tables = f"{table(header, rows)}\n\n{table(['megabytes', 'saved', 'source'], sizes)}"
    return f"{tables}\n\n{machine(*(RUNTIMES[name].distribution for name in peers))}"


def changing_shapes(options: Options) -> str:
    from benchmarks.inputs import sentence

    feeds = [sentence(int(length)) for length in np.random.default_rng(0).integers(4, 129, 200)]
    work = replace(workload("minilm_l6"), dims={})
    ours, theirs = _best_ms([(OURS, work, feeds), ("ort", work, feeds)], 1 if options.quick else 2)
    header = ["milliseconds", "Lanewise", "ONNX Runtime", "our share of its time"]
    row = ["load MiniLM and embed 200 sentences", ours, theirs, ours / theirs]
    return f"{table(header, [row])}\n\n{machine('onnxruntime')}"
