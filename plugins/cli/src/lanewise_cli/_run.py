"""`lanewise run`"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw
from lanewise.plugin import Array
from lanewise_cli import _inputs, _isolate, _labels, _options, _outputs
from lanewise_cli._quantized import dequantize
from lanewise_cli._report import Report, format_shape, printable, table

_MAX_VALUES = 16  # Shorter outputs are shown whole.
_STATISTICS: dict[str, Callable[[Array], Any]] = {"min": np.min, "mean": np.mean, "max": np.max}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    _inputs.add_input_arguments(parser)
    add = parser.add_argument_group("results").add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="save the outputs as .npz, .npy or a picture")
    add("--dequantize", action="store_true", help="save quantised outputs as floats")
    add("--intermediates", action="store_true", help="return every node's outputs too")
    add("--labels", type=Path, metavar="FILE", help="the classes' names, one on each line")
    add("--top", type=_options.positive, default=5, metavar="N", help="how many classes (default: 5)")


def execute(arguments: argparse.Namespace) -> Report:
    sources = [arguments.model, *arguments.inputs, str(arguments.labels or "")]
    _options.refuse_overwriting(arguments.output, sources)
    if arguments.labels and arguments.intermediates:
        raise lw.InputError("--intermediates shows no classes, so it takes no --labels")
    labels = _labels.read(arguments.labels) if arguments.labels else []
    if arguments.intermediates:
        network = _isolate.with_every_output(_options.load(arguments).to_network())
        model = lw.compile(network, **_options.compile_options(arguments))
    else:
        model = _options.compile_model(arguments)
    stored = model.run(_inputs.gather(arguments, model.inputs))
    real = {info.name: dequantize(stored[info.name], info.quantization) for info in model.outputs}
    scores = {name: it for name, it in real.items() if _holds_scores(it) and not arguments.intermediates}
    named = _labels.assign(labels, {name: it.size for name, it in scores.items()}) if labels else {}
    if arguments.output:
        _outputs.save(arguments, model, stored, real)
    summaries = {name: _summary(array, stored[name]) for name, array in real.items()}
    for name, array in scores.items():
        summaries[name]["top"] = _top_classes(array.ravel(), named.get(name), arguments.top)
    return Report("\n".join(_text(*item) for item in summaries.items()), {"outputs": summaries})


def _holds_scores(array: Array) -> bool:
    return array.dtype.kind == "f" and array.size > 1 and array.size in array.shape


def _top_classes(scores: Array, labels: Sequence[str] | None, count: int) -> list[dict[str, Any]]:
    return [
        {"index": index, "score": float(scores[index])} | ({"label": labels[index]} if labels else {})
        for index in np.argsort(-scores, kind="stable")[:count].tolist()
    ]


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
