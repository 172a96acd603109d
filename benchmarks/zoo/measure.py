"""Times the zoo beside ONNX Runtime."""

import statistics
import sys
from functools import partial

import numpy as np

import lanewise as lw
from benchmarks.inputs import Array
from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES
from benchmarks.speed import agrees
from benchmarks.timing import Options, race
from benchmarks.workloads import Workload
from benchmarks.zoo.files import INPUT_SHAPES, inputs_of, paths

_TOLERANCE = 1e-3  # Of the largest value, as in the suite.
_LISTS = ("yolov8n_nms", "ssdlite", "fasterrcnn_mbv3", "rtdetr_r18", "superpoint")
"""Their outputs are ranked by scores, which random weights leave almost tied."""


def is_right(work: Workload, actual: Array, expected: Array) -> bool:
    if agrees(work, OURS, [actual], [expected]):
        return True
    if actual.shape != expected.shape:
        return False
    if work.name in _LISTS:
        return _share_of_rows_found(actual, expected) >= 0.99
    return expected.dtype.kind == "i" and bool(
        np.mean(actual == expected) >= 0.999
    )  # A label for each pixel.


def _share_of_rows_found(actual: Array, expected: Array) -> float:
    ours, theirs = (it.squeeze().reshape(len(it.squeeze()), -1) for it in (actual, expected))
    distances = np.abs(theirs[:, None] - ours).max(axis=2).min(axis=1)
    return float(np.mean(distances <= _TOLERANCE * np.abs(expected).max()))


def _share_on_ref(work: Workload) -> float:
    profile = lw.compile(work.path, threads=1).profile(work.inputs, runs=3)
    return sum(kernel.seconds for kernel in profile.kernels if kernel.on_reference) / profile.seconds


def measure(options: Options) -> str:
    rows: list[list[object]] = []
    speed_ups: list[float | None] = []
    for path in paths([name for name in INPUT_SHAPES if name in (options.models or INPUT_SHAPES)], options):
        work = Workload(path.stem, path, inputs_of(path.stem))
        if not options.quick:
            print(f"timing {work.name}", file=sys.stderr, flush=True)
        calls = {name: partial(RUNTIMES[name].load(work, 1), work.inputs) for name in (OURS, "ort")}
        if not all(is_right(work, *pair) for pair in zip(calls[OURS](), calls["ort"](), strict=True)):
            rows.append([work.name, "wrong", None, None, None])
            speed_ups.append(None)
            continue
        ours, peer = race(calls, quick=options.quick).values()
        speed_ups.append(peer / ours)
        rows.append([work.name, 1e3 * ours, 1e3 * peer, peer / ours, f"{_share_on_ref(work):.1%}"])
    if not rows:
        return "Not measured."
    mean = None if None in speed_ups else statistics.geometric_mean(filter(None, speed_ups))
    rows.append(["**geometric mean**", None, None, mean, None])
    header = ["milliseconds", "Lanewise", "ONNX Runtime", "speed-up", "time on `ref`"]
    return f"{table(header, rows)}\n\n{machine('onnxruntime')}"
