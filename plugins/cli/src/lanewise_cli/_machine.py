"""The file that `bench --report` writes. It names no user, no host, no folder and no serial number."""

import json
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import lanewise as lw
from lanewise_cli import _self_test
from lanewise_cli._report import Report, json_ready, table

_CPU_INFO = Path("/proc/cpuinfo")
_CPU_KEYS = ("model name", "Model", "Hardware", "CPU implementer", "CPU part", "Features", "flags")


def report(path: Path, options: dict[str, Any], model: Mapping[str, Any] | None) -> Report:
    """`options` are keywords of `lw.compile`, and `model` is the timings of the user's own."""
    backends = lw.backends()
    self_tests: dict[str, Any] = {}
    data = {
        "versions": {"python": platform.python_version()}
        | {it: version(it) for it in ("lanewise-core", "numpy")},
        "system": platform.platform(),
        "cpu": {"machine": platform.machine(), "cores": os.cpu_count(), **_cpu_facts()},
        "backends": [{**it._asdict(), "details": dict(it.details)} for it in backends],
        "model": model,
        "self_tests": self_tests,
    }
    wanted = options.get("backends") or [it.id for it in backends if it.available]
    settings = {key: value for key, value in options.items() if key in ("threads", "options")}
    for backend in (it for it in wanted if it != "ref"):
        self_tests[backend] = "unfinished"  # What the file says if a driver crashes the process.
        _write(path, data)
        self_tests[backend] = _self_test.run(backend, settings)
    _write(path, data)
    rows = [(backend, row) for backend, results in self_tests.items() for row in results]
    cells = (
        [backend, it["layer"], it["result"], f"{it['ms']:.3f}" if "ms" in it else ""] for backend, it in rows
    )
    text = table(["backend", "self-test", "result", ">ms"], cells)
    is_wrong = any(row["result"] in ("differs", "fails") for _, row in rows)
    return Report(f"{text}\n\nWrote {str(path)!r}.", data, int(is_wrong))


def _cpu_facts() -> dict[str, list[str]]:
    """Each value once, so that big and little cores give two."""
    if not _CPU_INFO.exists():
        return {"model name": [platform.processor()]}
    lines = [line.partition(":") for line in _CPU_INFO.read_text(errors="replace").splitlines()]
    facts = {key: [value.strip() for name, _, value in lines if name.strip() == key] for key in _CPU_KEYS}
    return {key: list(dict.fromkeys(values)) for key, values in facts.items() if values}


def _write(path: Path, data: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(json_ready(data), indent=2) + "\n")
