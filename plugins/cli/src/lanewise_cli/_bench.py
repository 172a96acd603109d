"""`lanewise bench`"""

import argparse
import json
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw
from lanewise.plugin import Array
from lanewise_cli import _inputs, _options
from lanewise_cli._report import Report, format_bytes, table

_SECONDS = 2.0
_MIN_RUNS = 5
_PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_KERNEL_FIELDS = ("name", "op", "backend", "kernel", "seconds", "gflops", "gbps")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser, optional=True)
    _inputs.add_input_arguments(parser)
    add = parser.add_argument_group("timing").add_argument
    add("--runs", type=_options.positive, metavar="N", help="default: as many as fit in two seconds")
    add("--callers", type=_options.positive, default=1, metavar="N", help="threads that share the model")
    add("--reuse-buffers", action="store_true", help="write into the same output arrays every time")
    add("--max-ms", type=float, metavar="MS", help="exit with status 1 if the median is slower than this")
    add("--profile", action="store_true", help="also time each kernel")
    add("--trace", type=Path, metavar="FILE", help="write the kernels' times as JSON for Perfetto")
    add("--report", type=Path, metavar="FILE", help="describe and test this machine, as JSON; needs no MODEL")


def _time_runs(model: lw.Model, inputs: Mapping[str, Array], arguments: argparse.Namespace) -> list[float]:
    outputs = model.run(inputs)
    out = outputs if arguments.reuse_buffers else None
    times: list[float] = []
    deadline = time.perf_counter() + (0 if arguments.runs else _SECONDS)
    while len(times) < (arguments.runs or _MIN_RUNS) or time.perf_counter() < deadline:
        start = time.perf_counter()
        model.run(inputs, out=out)
        times.append(time.perf_counter() - start)
    return times


def _latencies(model: lw.Model, inputs: Mapping[str, Array], arguments: argparse.Namespace) -> list[float]:
    with ThreadPoolExecutor(arguments.callers) as pool:
        others = [pool.submit(_time_runs, model, inputs, arguments) for _ in range(arguments.callers - 1)]
        return _time_runs(model, inputs, arguments) + [each for other in others for each in other.result()]


def _peak_memory_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _trace(kernels: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Chrome's trace format: the kernels end to end, on one track for each backend."""
    tracks = {name: index for index, name in enumerate(dict.fromkeys(it["backend"] for it in kernels), 1)}
    events: list[dict[str, Any]] = [
        {"ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": {"name": name}}
        for name, track in tracks.items()
    ]
    start = 0.0
    for kernel in kernels:
        duration = 1e6 * kernel["seconds"]
        span = {"ph": "X", "pid": 1, "tid": tracks[kernel["backend"]], "ts": start, "dur": duration}
        events.append({**span, "name": kernel["name"] or kernel["op"], "cat": kernel["op"], "args": kernel})
        start += duration
    return {"traceEvents": events}


def _profile_text(kernels: Sequence[Mapping[str, Any]]) -> str:
    total = sum(kernel["seconds"] for kernel in kernels) or 1
    rows = (
        [
            f"{1e3 * it['seconds']:.3f}",
            f"{it['seconds'] / total:.1%}",
            f"{it['gflops']:.1f}",
            f"{it['gbps']:.1f}",
            *(it[key] for key in ("backend", "op", "kernel", "name")),
        ]
        for it in kernels
    )
    return table([">ms", ">share", ">GFLOP/s", ">GB/s", "backend", "operator", "kernel", "node"], rows)


def _text(data: Mapping[str, Any]) -> str:
    latency = "  ".join(f"{key} {value:.4g}" for key, value in data["latency_ms"].items())
    arena_bytes = data["arena_bytes"]
    arena = "" if arena_bytes is None else f", of which the arena is {format_bytes(arena_bytes)}"
    lines = [
        f"load        {data['load_ms']:.1f} ms",
        f"first run   {data['first_run_ms']:.1f} ms",
        f"latency     {latency} ms, over {data['runs']:,} runs",
        f"throughput  {data['runs_per_second']:,.1f} runs a second",
        f"memory      {format_bytes(data['peak_memory_bytes'])} at the process's peak{arena}",
    ]
    return "\n".join([_profile_text(data["kernels"]), "", *lines] if "kernels" in data else lines)


def execute(arguments: argparse.Namespace) -> Report:
    if arguments.model is None and arguments.report is None:
        raise lw.InputError("name a MODEL to measure, or a file for --report")
    _options.refuse_overwriting(
        [arguments.trace, arguments.report], [arguments.model or "", *arguments.inputs]
    )
    if arguments.report is None:
        return _measure(arguments)
    from lanewise_cli import _machine

    measured = None if arguments.model is None else _measure(arguments)
    timings = None if measured is None else {"name": Path(arguments.model).name, **measured.data}
    machine = _machine.report(arguments.report, _options.compile_options(arguments), timings)
    if measured is None:
        return machine
    return Report(f"{measured.text}\n\n{machine.text}", machine.data, measured.status or machine.status)


def _measure(arguments: argparse.Namespace) -> Report:
    start = time.perf_counter()
    model = _options.compile_model(arguments)
    load_seconds = time.perf_counter() - start
    inputs = _inputs.gather(arguments, model.inputs)
    start = time.perf_counter()
    _inputs.run_with_hint(model, inputs)
    first_seconds = time.perf_counter() - start
    times = _latencies(model, inputs, arguments)
    data: dict[str, Any] = {
        "load_ms": 1e3 * load_seconds,
        "first_run_ms": 1e3 * first_seconds,
        "runs": len(times),
        "latency_ms": {key: 1e3 * float(np.percentile(times, at)) for key, at in _PERCENTILES.items()},
        "runs_per_second": arguments.callers * len(times) / sum(times),
        "peak_memory_bytes": _peak_memory_bytes(),
        "arena_bytes": model.explain().arena_bytes,
    }
    if arguments.profile or arguments.trace:
        kernels = [{key: getattr(it, key) for key in _KERNEL_FIELDS} for it in model.profile(inputs).kernels]
        if arguments.trace:
            arguments.trace.write_text(json.dumps(_trace(kernels)))
        if arguments.profile:
            data["kernels"] = kernels
    if arguments.max_ms is not None and data["latency_ms"]["p50"] > arguments.max_ms:
        return Report(f"{_text(data)}\nThe median is slower than {arguments.max_ms:g} ms.", data, 1)
    return Report(_text(data), data)
