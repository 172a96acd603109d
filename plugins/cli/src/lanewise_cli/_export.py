"""`lanewise compile -o FILE.onnx`"""

import argparse
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path

import lanewise as lw
from lanewise.plugin import open_destination
from lanewise_cli import _options

_FOR_LANEWISE_ALONE = ("backends", "threads", "precision", "memory", "option", "no_packed")


def save_as_onnx(arguments: argparse.Namespace, target: Path) -> None:
    if given := [f"--{name.replace('_', '-')}" for name in _FOR_LANEWISE_ALONE if getattr(arguments, name)]:
        raise lw.InputError(f"an ONNX file cannot say how Lanewise runs it, so leave out {', '.join(given)}")
    content = _exporter()(_graph(arguments), opset=arguments.opset)
    try:
        with open_destination(str(target)) as stream:
            stream.write(content)
    except OSError as error:
        raise lw.InputError(f"cannot save the model as {str(target)!r}: {error.strerror}") from error


def _exporter() -> Callable[..., bytes]:
    """It comes from an entry point, since no plugin imports another."""
    for point in entry_points(group="lanewise_exporters", name="onnx"):
        export: Callable[..., bytes] = point.load()
        return export
    raise lw.UnsupportedError("no installed plugin writes ONNX files; install lanewise-onnx")


def _graph(arguments: argparse.Namespace) -> lw.Graph | lw.Model:
    """It takes compiling to fix shapes or to pick outputs. The reference backend packs no weights for it."""
    graph = _options.load(arguments)
    if not (arguments.shape or arguments.outputs):
        return graph
    shapes, limits = _options.shapes(arguments, graph.inputs), dict(arguments.limit)
    return lw.compile(graph, backends=["ref"], shapes=shapes, outputs=arguments.outputs, limits=limits)
