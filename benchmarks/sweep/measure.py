"""Times every row beside its format's home runtime, and says which operators of real models have no row."""

import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from benchmarks import corpus, wild_files
from benchmarks.drop_ins import at_home, in_lanewise
from benchmarks.inputs import Array
from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES
from benchmarks.speed import agrees
from benchmarks.sweep import convolutions, movement, pointwise, products, reductions
from benchmarks.sweep.case import Case
from benchmarks.timing import Options, race
from benchmarks.workloads import Workload
from benchmarks.zoo import files as zoo_files

GROUPS = {
    "convolutions": convolutions.cases,
    "products": products.cases,
    "pointwise": pointwise.cases,
    "movement": movement.cases,
    "reductions": reductions.cases,
}
LIMIT = 2  # No row should take more than this many times the peer's time.
_ROWS_IN_DOCS = 10
NOT_ALONE = {
    "Constant",
    "If",
    "Loop",
    "ASSIGN_VARIABLE",
    "CALL_ONCE",
    "DENSIFY",
    "READ_VARIABLE",
    "VAR_HANDLE",
    "WHILE",
}
"""Constants, state and control flow, which only whole models can time."""


class Row(NamedTuple):
    group: str
    name: str
    ours: float  # In seconds, like the next.
    peer: float

    @property
    def ratio(self) -> float:
        return self.ours / self.peer


def operators_in(path: Path) -> set[str]:
    if path.suffix == ".tflite":
        from benchmarks.sweep import tflite_cuts

        return tflite_cuts.operators_in(path)

    def within(graph: onnx.GraphProto) -> Iterator[str]:
        for node in graph.node:
            yield node.op_type
            yield from (name for attribute in node.attribute for name in within(attribute.g))

    return set(within(onnx.load(path, load_external_data=False).graph))


def real_models(options: Options) -> list[Path]:
    """The wild files, and what has been fetched of the corpus and exported of the zoo."""
    found = wild_files.paths(wild_files.FILES, Options(left_out=options.left_out))
    for folder in corpus.FOLDER, zoo_files.folder():
        found += [path for pattern in ("*.onnx", "*/*.onnx", "*.tflite") for path in folder.glob(pattern)]
    return sorted({path.name if path.suffix == ".tflite" else path: path for path in found}.values())


def _workloads(models: Sequence[Path], options: Options, folder: Path) -> Iterator[tuple[str, Workload]]:
    """Each row that was asked for, by its group or by part of its name, with its group."""

    def is_wanted(group: str, name: str) -> bool:
        return not options.models or any(word == group or word in name for word in options.models)

    for group, cases in GROUPS.items():
        yield from ((group, saved(case, folder)) for case in cases() if is_wanted(group, case.name))
    if RUNTIMES["litert"].is_installed and "litert" in (options.peers or ["litert"]):
        from benchmarks.sweep.tflite_cuts import largest_uses

        for cut in largest_uses([path for path in models if path.suffix == ".tflite"], NOT_ALONE):
            if is_wanted("tflite", name := f"{cut.kind}, from {cut.source.stem}"):
                is_rounded = cut.kind.endswith(("int8", "int16"))
                cut.save(path := folder / ("row_int8.tflite" if is_rounded else "row.tflite"))
                yield "tflite", Workload(name, path, cut.inputs)


def saved(case: Case, folder: Path) -> Workload:
    case.save(path := folder / ("row_qdq.onnx" if "quantised" in case.name else "row.onnx"))
    return Workload(case.name, path, case.inputs)


def is_right(work: Workload, actual: Sequence[Array], expected: Sequence[Array]) -> bool:
    if work.name.startswith("Random"):
        return bool(np.isclose(actual[0].std(), expected[0].std(), rtol=0.05))
    return all(map(np.array_equal, actual, expected)) or agrees(work, OURS, actual, expected)


def _time(work: Workload, quick: bool) -> tuple[float, float]:
    ours, peer = (partial(load(work.path).run, [*work.inputs.values()]) for load in (in_lanewise, at_home))
    if not is_right(work, ours(), peer()):
        raise ValueError("its answer is wrong")
    # There are hundreds of rows, so even a whole run takes only the shortest races.
    races = [race({"ours": ours, "peer": peer}, quick=True, brief=True) for _ in range(1 if quick else 2)]
    return min(it["ours"] for it in races), min(it["peer"] for it in races)


def _summary(rows: Sequence[Row]) -> str:
    groups = {row.group: [it for it in rows if it.group == row.group] for row in rows} | {"**all**": rows}
    figures = []
    for group, members in groups.items():
        ratios = [row.ratio for row in members]
        over = sum(ratio > LIMIT for ratio in ratios)
        figures.append([group, len(ratios), statistics.geometric_mean(ratios), max(ratios), over])
    return table(
        ["our time over the peer's", "rows", "geometric mean", "worst", f"rows over {LIMIT}"], figures
    )


def _coverage(models: Sequence[Path], timed: set[str]) -> str:
    used = set[str]().union(*map(operators_in, models))

    def listed(names: set[str]) -> str:
        return ", ".join(f"`{name}`" for name in sorted(names)) or "none"

    return (
        f"{len(models)} real models use {len(used)} operators. Those that cannot be timed alone: "
        f"{listed(used & NOT_ALONE)}. Others that have no row: {listed(used - timed - NOT_ALONE)}."
    )


def measure(options: Options) -> str:
    models, rows, timed, notes = real_models(options), list[Row](), set[str](), list[str]()
    with tempfile.TemporaryDirectory() as folder:
        for group, work in _workloads(models, options, Path(folder)):
            try:
                rows.append(Row(group, work.name, *_time(work, options.quick)))
                timed |= operators_in(work.path)
            except Exception as error:
                print(f"{work.name}: {error}", file=sys.stderr)
                notes.append(f'The row "{work.name}" failed.')
    if not rows:
        return "\n\n".join(["No row was timed.", *notes])
    shown = sorted(rows, key=lambda row: -row.ratio)[: _ROWS_IN_DOCS if options.write else None]
    figures = [[row.name, 1e6 * row.ours, 1e6 * row.peer, row.ratio] for row in shown]
    parts = [
        _summary(rows),
        table(["microseconds, worst first", "Lanewise", "peer", "ratio"], figures),
        *notes,
    ]
    if not options.models:
        parts.append(_coverage(models, timed))
    peers = [RUNTIMES[name].distribution for name in ("ort", "litert") if RUNTIMES[name].is_installed]
    return "\n\n".join([*parts, machine(*peers)])
