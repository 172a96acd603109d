"""The arguments that say which model to compile, and how."""

import argparse
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import lanewise as lw
from lanewise.plugin import TensorInfo


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, spelt = text.rpartition("=")
    sizes = re.findall(r"[^\s,xX()\[\]]+", spelt)
    if not all(size.isdecimal() for size in sizes):
        raise argparse.ArgumentTypeError(f"expected sizes such as 1,3,224,224 or input=1x128, not {text!r}")
    return name, tuple(map(int, sizes))


def _setting(text: str) -> tuple[str, Any]:
    key, found, value = text.partition("=")
    if not found:
        raise argparse.ArgumentTypeError(f"expected a key, `=` and a value, not {text!r}")
    try:
        return key, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return key, value


def add_model_arguments(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    kinds = ".onnx, .tflite, a saved model or hf://owner/repo/file"
    parser.add_argument("model", metavar="MODEL", nargs="?" if optional else None, help=kinds)
    add = parser.add_argument_group("compiling").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--backends", type=names, metavar="ID,...", help="in order of preference, such as cl,neon,ref")
    add("--threads", type=positive, metavar="N", help="default: the cores that this process may use")
    add("--precision", choices=("float32", "float16"))
    add("--shape", type=_shape, metavar="[NAME=]SIZES", help="fix one input's shape, or all", **repeated)
    add("--outputs", type=names, metavar="NAME,...", help="the values to return, inner ones included")
    add("--signature", help="which of a TFLite file's signatures to use")
    add("--memory", metavar="NAME", help="a plugin's allocator, for the arenas")
    add("--option", type=_setting, metavar="BACKEND.KEY=VALUE", help="such as cl.tune=true", **repeated)
    add("--limit", type=_setting, metavar="KEY=N", help="raise a limit, such as nodes=500000", **repeated)


def load(arguments: argparse.Namespace) -> lw.Graph:
    options = {} if arguments.signature is None else {"signature": arguments.signature}
    return lw.load(arguments.model, limits=dict(arguments.limit) or None, **options)


def shapes(arguments: argparse.Namespace, inputs: Sequence[TensorInfo]) -> dict[str, tuple[int, ...]]:
    """What --shape says. One without a name is for every input whose shape is open."""
    given = dict(arguments.shape)
    if "" in given:
        open_inputs = [info for info in inputs if not is_fixed(info)] or inputs
        given = dict.fromkeys((info.name for info in open_inputs), given.pop("")) | given
    return given


def is_fixed(info: TensorInfo) -> bool:
    return info.shape is not None and all(isinstance(dim, int) for dim in info.shape)


def compile_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `lw.compile` that were given, but for shapes and outputs."""
    by_backend: dict[str, dict[str, Any]] = {}
    for key, value in arguments.option:
        backend, _, option = key.partition(".")
        by_backend.setdefault(backend, {})[option] = value
    given = {
        "backends": arguments.backends,
        "threads": arguments.threads,
        "precision": arguments.precision,
        "memory": arguments.memory,
        "options": by_backend,
        "limits": dict(arguments.limit),
    }
    return {key: value for key, value in given.items() if value}


def compile_model(arguments: argparse.Namespace) -> lw.Model:
    # A path goes straight to `lw.compile`, so that a saved model keeps its packed weights and options.
    needs_graph = arguments.signature is not None or "" in dict(arguments.shape)
    graph = load(arguments) if needs_graph else None
    fixed = shapes(arguments, graph.inputs if graph else ())
    source = graph or arguments.model
    return lw.compile(source, shapes=fixed or None, outputs=arguments.outputs, **compile_options(arguments))


def refuse_overwriting(targets: Iterable[Path | None], sources: Sequence[str]) -> None:
    """A mistyped command must not overwrite the model or an input."""
    paths = (*sources, *(word.partition("=")[2] for word in sources))
    read = {_identity(path) for path in paths if os.path.exists(path)}
    for target in targets:
        if target is not None and target.exists() and _identity(target) in read:
            raise lw.InputError(f"{str(target)!r} is also read by this command; write to another file")


def _identity(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
