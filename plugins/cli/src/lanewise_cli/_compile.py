"""`lanewise compile`"""

import argparse
from pathlib import Path

from lanewise_cli import _drawing, _options
from lanewise_cli._report import Report, format_bytes, note, printable

_OTHER_FORMATS = {".onnx", ".tflite", ".npy", ".npz"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="where to save it")
    parser.add_argument(
        "--no-packed", action="store_true", help="leave out the packed weights, for a smaller file"
    )


def execute(arguments: argparse.Namespace) -> Report:
    target: Path = arguments.output
    _options.refuse_overwriting([target], [arguments.model])
    model = _options.compile_model(arguments)
    model.save(target, packed=not arguments.no_packed)
    suffix = target.suffix.lower()
    if suffix in _OTHER_FORMATS or _drawing.picture_format(suffix):
        note(f"{str(target)!r} holds a saved model, not a {suffix} file, and only Lanewise can read it")
    size = target.stat().st_size
    return Report(f"saved {printable(target)}, {format_bytes(size)}", {"path": str(target), "bytes": size})
