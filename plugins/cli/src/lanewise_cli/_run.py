"""`lanewise run`"""

import argparse
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw
from lanewise.plugin import Array
from lanewise_cli import _inputs, _isolate, _options
from lanewise_cli._quantized import dequantize
from lanewise_cli._report import Report, format_shape, printable, table

_MOST_VALUES = 16  # Shorter outputs are shown whole.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    _inputs.add_input_arguments(parser)
    add = parser.add_argument_group("results").add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="save the outputs, by name, in a .npz file")
    add("--dequantize", action="store_true", help="save quantised outputs as floats")
    add("--intermediates", action="store_true", help="return every node's outputs too")
    add("--labels", type=Path, metavar="FILE", help="the classes' names, one on each line")
    add("--top", type=_options.positive, default=5, metavar="N", help="how many classes (default: 5)")


def execute(arguments: argparse.Namespace) -> Report:
    _options.refuse_overwriting(arguments.output, [arguments.model, *arguments.inputs])
    labels = _read_labels(arguments.labels) if arguments.labels else []
    if arguments.intermediates:
        network = _isolate.with_every_output(_options.load(arguments).to_network())
        model = lw.compile(network, **_options.compile_options(arguments))
    else:
        model = _options.compile_model(arguments)
    stored = model.run(_inputs.gather(arguments, model.inputs))
    real = {info.name: dequantize(stored[info.name], info.quantization) for info in model.outputs}
    if arguments.output:
        _save(arguments.output, real if arguments.dequantize else stored)
    summaries = {name: _summary(array, stored[name]) for name, array in real.items()}
    for name, array in real.items():
        if _holds_scores(array) and not arguments.intermediates:
            summaries[name]["top"] = _top_classes(array.ravel(), labels, arguments.top)
    if labels and not any("label" in row for each in summaries.values() for row in each.get("top", ())):
        shapes = ", ".join(format_shape(array.shape) for array in real.values())
        raise lw.InputError(f"--labels has {len(labels)} names, which fits no output's shape: {shapes}")
    return Report("\n".join(_text(*item) for item in summaries.items()), {"outputs": summaries})


def _read_labels(path: Path) -> list[str]:
    try:
        labels = [line.strip() for line in path.read_text(encoding="utf-8-sig").rstrip().splitlines()]
    except UnicodeDecodeError as error:
        raise lw.InputError(f"{str(path)!r} is not UTF-8 text; save it as that") from error
    if not labels:
        raise lw.InputError(f"{str(path)!r} has no labels in it")
    return labels


def _save(path: Path, arrays: Mapping[str, Array]) -> None:
    if path.suffix.lower() == ".npy":
        if len(arrays) != 1:
            raise lw.InputError(f"a .npy file holds one array, not {len(arrays)}; name a .npz file")
        with path.open("wb") as file:
            np.save(file, next(iter(arrays.values())))
        return
    # np.savez takes the names as keywords, so it fails on an output called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _holds_scores(array: Array) -> bool:
    return array.dtype.kind == "f" and array.size > 1 and array.size in array.shape


def _top_classes(scores: Array, labels: Sequence[str], count: int) -> list[dict[str, Any]]:
    # Some ImageNet models, and some lists of labels, start with a background class.
    if len(labels) == scores.size - 1 == 1000:
        labels = ["background", *labels]
    elif len(labels) - 1 == scores.size == 1000:
        labels = labels[1:]
    return [
        {"index": index, "score": float(scores[index])}
        | ({"label": labels[index]} if len(labels) == scores.size else {})
        for index in np.argsort(-scores, kind="stable")[:count].tolist()
    ]


def _summary(real: Array, stored: Array) -> dict[str, Any]:
    summary: dict[str, Any] = {"dtype": str(stored.dtype), "shape": list(stored.shape)}
    numbers = real if real.dtype.kind in "iub" else real.astype(np.float64)
    if real.size <= _MOST_VALUES:
        return summary | {"values": numbers.ravel().tolist()}
    with np.errstate(all="ignore"):
        return summary | {
            "min": numbers.min().item(),
            "mean": numbers.mean().item(),
            "max": numbers.max().item(),
        }


def _text(name: str, summary: Mapping[str, Any]) -> str:
    if "values" in summary:
        figures = " ".join(
            f"{value:.6g}" if isinstance(value, float) else str(value) for value in summary["values"]
        )
    else:
        figures = ", ".join(f"{key} {summary[key]:.6g}" for key in ("min", "mean", "max"))
    text = f"{printable(name)}: {summary['dtype']}{format_shape(summary['shape'])}  {figures}".rstrip()
    if top := summary.get("top"):
        rows = ([row["index"], f"{row['score']:.4f}", row.get("label", "")] for row in top)
        text += "\n" + table([">class", ">score", "label" if "label" in top[0] else ""], rows)
    return text
