"""`lanewise run`"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw
from lanewise.plugin import Array
from lanewise_cli import _classes, _inputs, _isolate, _labels, _options, _outputs, _series
from lanewise_cli._quantized import dequantize
from lanewise_cli._report import Report, format_shape, held_notes, note, printable, table

_MAX_VALUES = 16  # Shorter outputs are shown whole.
_TOP = 5
_STATISTICS: dict[str, Callable[[Array], Any]] = {"min": np.min, "mean": np.mean, "max": np.max}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    _inputs.add_input_arguments(parser)
    add = parser.add_argument_group("results").add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="save the outputs as .npz, .npy or a picture")
    add("--dequantize", action="store_true", help="save quantised outputs as floats")
    add("--intermediates", action="store_true", help="return every node's outputs too")
    add("--labels", type=Path, metavar="FILE", help="the classes' names, one on each line")
    add("--top", type=_options.positive, metavar="N", help=f"how many classes (default: {_TOP})")


def execute(arguments: argparse.Namespace) -> Report:
    sources = [arguments.model, *arguments.inputs, str(arguments.labels or "")]
    if arguments.labels and arguments.intermediates:
        raise lw.InputError("--intermediates shows no classes, so it takes no --labels")
    runner = _Runner(arguments)
    if series := _series.find(arguments.inputs, runner.model.inputs):
        return _run_each(runner, series, arguments.output, sources)
    _options.refuse_overwriting([arguments.output], sources)
    return runner.run(_inputs.gather(arguments, runner.model.inputs), arguments.output)


class _Runner:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self._labels = _labels.read(arguments.labels) if arguments.labels else []
        if arguments.intermediates:
            network = _isolate.with_every_output(_options.load(arguments).to_network())
            self.model = lw.compile(network, **_options.compile_options(arguments))
        else:
            self.model = _options.compile_model(arguments)

    def run(self, inputs: Mapping[str, Array], target: Path | None) -> Report:
        stored = _inputs.run_with_hint(self.model, inputs)
        real = {info.name: dequantize(stored[info.name], info.quantization) for info in self.model.outputs}
        summaries = {name: _summary(array, stored[name]) for name, array in real.items()}
        if not self.arguments.intermediates:
            for name, top in self._top_classes(real).items():
                summaries[name]["top"] = top
        if target:
            _outputs.save(target, self.arguments, self.model, stored, real)
        return Report("\n".join(_text(*item) for item in summaries.items()), {"outputs": summaries})

    def _top_classes(self, real: Mapping[str, Array]) -> dict[str, list[dict[str, Any]]]:
        rows, count = _classes.rows_of_floats(real), self.arguments.top
        sizes = {name: row.size for name, row in rows.items()}
        named = _labels.assign(self._labels, sizes) if self._labels else {}
        shown = _classes.evident_scores(rows, self.model.outputs) | named.keys()
        if count and not shown:  # Whoever asks for classes knows that the model has some.
            shown = set(rows)
        return {name: _classes.best(rows[name].ravel(), named.get(name), count or _TOP) for name in shown}


def _run_each(runner: _Runner, series: _series.Series, output: Path | None, sources: Sequence[str]) -> Report:
    """A file that fails is named, and the others still run."""
    from tqdm import tqdm

    targets = _series.output_paths(output, series.paths) if output else {}
    _options.refuse_overwriting(targets.values(), [*sources, *map(str, series.paths)])
    for folder in {target.parent for target in targets.values()}:
        folder.mkdir(parents=True, exist_ok=True)
    texts, runs = [], list[dict[str, Any]]()
    with held_notes():
        for path in tqdm(series.paths, unit=" files", leave=False, disable=None):  # Only on a terminal.
            try:
                inputs = _inputs.read_files(series.files_with(path), runner.arguments, runner.model.inputs)
                report = runner.run(inputs, targets.get(path))
            except lw.Error as error:
                note(f"error: {printable(path)}: {error}")
                runs.append({"file": str(path), "error": str(error)})
                continue
            saved = {"saved": str(targets[path])} if targets else {}
            runs.append({"file": str(path), **saved, **report.data})
            texts.append(" -> ".join(map(printable, [path, *saved.values()])) + f"\n{report.text}")
    return Report("\n\n".join(texts), {"runs": runs}, 2 if any("error" in run for run in runs) else 0)


def _summary(real: Array, stored: Array) -> dict[str, Any]:
    summary: dict[str, Any] = {"dtype": str(stored.dtype), "shape": list(stored.shape)}
    numbers = real if real.dtype.kind in "iub" else real.astype(np.float64)
    if real.size <= _MAX_VALUES:
        return summary | {"values": numbers.ravel().tolist()}
    with np.errstate(all="ignore"):
        return summary | {key: statistic(numbers).item() for key, statistic in _STATISTICS.items()}


def _text(name: str, summary: Mapping[str, Any]) -> str:
    if "values" in summary:
        figures = " ".join(f"{it:.6g}" if isinstance(it, float) else str(it) for it in summary["values"])
    else:
        figures = ", ".join(f"{key} {summary[key]:.6g}" for key in _STATISTICS)
    text = f"{printable(name)}: {summary['dtype']}{format_shape(summary['shape'])}  {figures}".rstrip()
    if top := summary.get("top"):
        rows = ([row["index"], f"{row['score']:.4f}", row.get("label", "")] for row in top)
        text += "\n" + table([">class", ">score", "label" if "label" in top[0] else ""], rows)
    return text
