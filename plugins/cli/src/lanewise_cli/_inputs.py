"""Turns the files on a command line into a model's inputs, and makes up those that are missing."""

import argparse
import math
import shlex
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lanewise as lw
from lanewise.plugin import Array, TensorInfo
from lanewise_cli import _options
from lanewise_cli._quantized import quantize
from lanewise_cli._report import format_shape, note

_OPEN_SIZE = 64  # For a generated input's open dimensions: a short text, or a multiple of any usual stride.
_STRIDE = 32
_FITS = "crop", "stretch", "letterbox"


class File(NamedTuple):
    name: str | None  # Of the input that it is for, if the command line says.
    path: Path


def _numbers(text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.strip("()[]").replace(",", " ").split()))
    except ValueError:
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)):
        raise argparse.ArgumentTypeError(f"expected a number, or one for each channel with commas: {text!r}")
    return numbers


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="[NAME=]INPUT",
        help="pictures, .npy or .npz files, in the model's order unless named (default: random values)",
    )
    add = parser.add_argument_group("inputs").add_argument
    add("--quantize", action="store_true", help="quantise float arrays for quantised inputs")
    add("--mean", type=_numbers, metavar="R,G,B", help="subtracted from pixels that run from 0 to 1")
    add("--std", type=_numbers, metavar="R,G,B", help="then divides them; above 1, pixels run to 255")
    add("--fit", choices=_FITS, default="crop", help="for another aspect ratio (default: crop)")
    add("--layout", type=str.lower, choices=("nchw", "nhwc"), help="default: told from the input's shape")
    add("--bgr", action="store_true", help="the model wants blue first")


def read_arrays(path: Path) -> Array | dict[str, Array] | None:
    """What a .npy or a .npz file holds, whatever it is called, or None for another kind of file."""
    try:
        with path.open("rb") as file:
            if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
                return None
            file.seek(0)
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            return {name: np.asarray(array) for name, array in loaded.items()}
    except OSError as error:
        raise lw.InputError(f"cannot read {str(path)!r}: {error.strerror or error}") from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise lw.InputError(f"{str(path)!r} is not a valid NumPy file: {error}") from error


def gather(arguments: argparse.Namespace, inputs: Sequence[TensorInfo]) -> dict[str, Array]:
    """The arrays to run with. Given only some, the model says whether it can do without the rest."""
    infos = _with_fixed_shapes(arguments, inputs)
    if arguments.inputs:
        return read_files([name_and_path(word, infos) for word in arguments.inputs], arguments, inputs)
    arrays = {name: generated(info) for name, info in infos.items()}
    listed = ", ".join(f"{name!r} {format_shape(array.shape)}" for name, array in arrays.items())
    if arrays:
        note(f"using random values for {listed}")
    return arrays


def read_files(
    files: Sequence[File], arguments: argparse.Namespace, inputs: Sequence[TensorInfo]
) -> dict[str, Array]:
    infos, arrays = _with_fixed_shapes(arguments, inputs), dict[str, Array]()
    for name, path in sorted(files, key=lambda file: file.name is None):
        for key, array in _read(path, name, infos, arrays, arguments).items():
            if key in arrays:
                raise lw.InputError(f"input {key!r} is given twice")
            arrays[key] = _converted(array, infos.get(key), arguments.quantize)
    return arrays


def _with_fixed_shapes(arguments: argparse.Namespace, inputs: Sequence[TensorInfo]) -> dict[str, TensorInfo]:
    fixed = _options.shapes(arguments, inputs)
    return {info.name: info._replace(shape=fixed.get(info.name, info.shape)) for info in inputs}


def name_and_path(word: str, infos: Mapping[str, TensorInfo]) -> File:
    for name in sorted(infos, key=len, reverse=True):
        if word.startswith(f"{name}="):
            return File(name, Path(word[len(name) + 1 :]).expanduser())
    if "=" in word and not Path(word).exists():
        raise lw.InputError(f"{word!r} is not a file and names no input; the inputs are {_listed(infos)}")
    return File(None, Path(word))


def run_with_hint(model: lw.Model, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """A model may leave a size open and yet take only some values of it, such as multiples of its stride."""
    try:
        return model.run(arrays)
    except (lw.InputError, lw.ModelError) as error:
        flags = " ".join(flag for it in model.inputs if (flag := _shape_flag(it, arrays.get(it.name))))
        if not flags:
            raise
        hint = f"The model may not take every size. --shape fits a picture to another, as in {flags}"
        raise lw.InputError(f"{error}\n{hint}") from error


def _shape_flag(info: TensorInfo, array: Array | None) -> str:
    """Rounds a picture's open sides to the usual stride of image networks. Empty if it has none."""
    if array is None or info.shape is None or len(info.shape) != array.ndim or array.ndim < 3:
        return ""
    sizes = (
        dim if isinstance(dim, int) else size if size <= 4 else max(1, round(size / _STRIDE)) * _STRIDE
        for dim, size in zip(info.shape, array.shape, strict=True)
    )
    return "" if _options.is_fixed(info) else f"--shape {shlex.quote(info.name)}={','.join(map(str, sizes))}"


def _read(
    path: Path,
    name: str | None,
    infos: Mapping[str, TensorInfo],
    taken: Mapping[str, Array],
    arguments: argparse.Namespace,
) -> dict[str, Array]:
    loaded = read_arrays(path)
    free = [name] if name is not None else [key for key in infos if key not in taken]
    if isinstance(loaded, dict):
        positional = list(loaded) == [f"arr_{at}" for at in range(len(loaded))]  # As np.savez names them.
        if positional and len(loaded) <= len(free):
            return dict(zip(free, loaded.values(), strict=False))
        if name is None:
            return loaded
        if name not in loaded and len(loaded) != 1:
            raise lw.InputError(f"{str(path)!r} has no array called {name!r}; it has {_listed(loaded)}")
        return {name: loaded[name] if name in loaded else next(iter(loaded.values()))}
    if not free:
        raise lw.InputError(f"no input is left for {str(path)!r}; the inputs are {_listed(infos)}")
    if loaded is None:
        from lanewise_cli import _pictures  # Pillow takes 20 ms to import.

        loaded = _pictures.read(path, infos[free[0]], arguments)
    return {free[0]: loaded}


def _converted(array: Array, info: TensorInfo | None, may_quantize: bool) -> Array:
    if info is None or array.dtype.kind != "f":
        return array
    if info.quantization is not None:
        if not may_quantize:
            raise lw.InputError(
                f"input {info.name!r} takes quantised {info.dtype}; --quantize converts floats"
            )
        return quantize(array, info.quantization)
    # NumPy saves float64 unless told otherwise, and a file cannot be cast on the command line.
    return array.astype(info.dtype) if info.dtype.kind == "f" else array


def generated(info: TensorInfo) -> Array:
    if info.shape is None:
        raise lw.InputError(f"input {info.name!r} has no known rank; give it a file or a --shape")
    shape = [
        dim if isinstance(dim, int) else 1 if axis == 0 or "batch" in str(dim).lower() else _OPEN_SIZE
        for axis, dim in enumerate(info.shape)
    ]
    generator = np.random.default_rng(0)
    try:
        if info.dtype.kind in "iu" and (info.quantization or info.dtype.itemsize == 1):
            limits = np.iinfo(info.dtype)
            return generator.integers(limits.min, limits.max, shape, info.dtype, endpoint=True)
        if info.dtype.kind in "iub":
            return np.ones(shape, info.dtype)  # Valid as a token, a mask, a length or an index.
        return np.asarray(generator.random(shape, np.float32), info.dtype)
    except ValueError as error:
        raise lw.InputError(f"input {info.name!r} of shape {format_shape(shape)} is too big") from error


def _listed(names: Mapping[str, object]) -> str:
    return ", ".join(map(repr, names)) or "none"
