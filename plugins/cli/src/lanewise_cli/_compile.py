"""`lanewise compile`"""

import argparse
import os
from pathlib import Path

import lanewise as lw
from lanewise_cli import _drawing, _options
from lanewise_cli._export import save_as_onnx
from lanewise_cli._report import Report, format_bytes, note, printable

_OTHER_FORMATS = {".tflite", ".npy", ".npz"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="where to save it; FILE.onnx is written as ONNX",
    )
    parser.add_argument(
        "--no-packed", action="store_true", help="leave out the packed weights, for a smaller file"
    )
    parser.add_argument("--opset", type=_options.positive, metavar="N", help="the opset of an ONNX file")


def execute(arguments: argparse.Namespace) -> Report:
    target = Path(os.path.expanduser(arguments.output))
    _options.refuse_overwriting([target], [os.path.expanduser(arguments.model)])
    if target.suffix.lower() == ".onnx":
        save_as_onnx(arguments, target)
    else:
        _save_compiled(arguments, target)
    size = target.stat().st_size
    return Report(f"saved {printable(target)}, {format_bytes(size)}", {"path": str(target), "bytes": size})


def _save_compiled(arguments: argparse.Namespace, target: Path) -> None:
    if arguments.opset is not None:
        raise lw.InputError(f"--opset is for an ONNX file, and {str(target)!r} does not end in .onnx")
    _options.compile_model(arguments).save(target, packed=not arguments.no_packed)
    suffix = target.suffix.lower()
    if suffix in _OTHER_FORMATS or _drawing.picture_format(suffix):
        note(f"{str(target)!r} holds a saved model, not a {suffix} file, and only Lanewise can read it")
