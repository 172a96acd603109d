"""What it means for a wild file's results to agree with its home runtime's. Each rule opens the file anew."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.drop_ins import Opened, at_home, in_lanewise, on_reference_kernels
from benchmarks.inputs import Array
from benchmarks.unrounded import write_unrounded

_FLOAT_SAMPLES = 3  # More than one, as some files keep state.
_QUANTISED_SAMPLES = 16
_QUANTISED = ("_int8", "_16x8", "micro_keyword", "micro_wake_word")  # How their names end.


def disagreement(path: Path, open_file: Callable[[Path], Opened] = in_lanewise) -> float:
    """The error of the runtime that `open_file` gives, as a share of what this kind of file is allowed."""
    if path.stem.endswith("_dynq"):
        return _from_unrounded_model(path, open_file(path))
    rule = _from_reference_kernels if path.stem.endswith(_QUANTISED) else _from_home
    return rule(path, open_file(path))


def _results(opened: Opened, samples: int) -> list[Array]:
    """Each output, stacked over runs on seeded inputs."""
    runs = [opened.run(opened.make_inputs(seed)) for seed in range(samples)]
    return [np.array(output, np.float64) for output in zip(*runs, strict=True)]


def _from_home(path: Path, judged: Opened) -> float:
    """No error may pass 0.1% of its output's largest value."""
    ours, home = (_results(opened, _FLOAT_SAMPLES) for opened in (judged, at_home(path)))
    shares = [np.abs(a - b).max() / (1e-3 * np.abs(b).max() + 1e-5) for a, b in zip(ours, home, strict=True)]
    return float(np.max(shares))


def _from_reference_kernels(path: Path, judged: Opened) -> float:
    """Our mean error may be 1.6 times that of LiteRT's fast kernels, or half a step where they are exact."""
    runtimes = judged, at_home(path), on_reference_kernels(path)
    shares = []
    for ours, fast, exact in zip(*(_results(it, _QUANTISED_SAMPLES) for it in runtimes), strict=True):
        allowed = 1.6 * np.abs(fast - exact).mean() or 0.5 * _step_of(exact)
        shares.append(np.abs(ours - exact).mean() / allowed)
    return float(np.max(shares))


def _step_of(results: Array) -> float:
    """1 for stored integers. For those that the file has dequantised, the least gap between two."""
    return 1.0 if np.array_equal(results, results.round()) else float(np.diff(np.unique(results)).min())


def _from_unrounded_model(path: Path, judged: Opened) -> float:
    """We may be 1.2 times as far from the float model as ONNX Runtime is.

    One input that rounds the other way changes the ranges of all later layers, so no two runtimes agree.
    """
    with tempfile.TemporaryDirectory() as folder:
        write_unrounded(path, unrounded := Path(folder, path.name))
        runtimes = judged, at_home(path), at_home(unrounded)
        outputs = zip(*(_results(it, _QUANTISED_SAMPLES) for it in runtimes), strict=True)
    shares = [np.linalg.norm(a - exact) / (1.2 * np.linalg.norm(b - exact)) for a, b, exact in outputs]
    return float(np.max(shares))
