"""Saves a run's outputs in the format that the file's suffix names."""

import argparse
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import lanewise as lw
from lanewise.plugin import Array
from lanewise_cli._report import note


def save(
    path: Path,
    arguments: argparse.Namespace,
    model: lw.Model,
    stored: Mapping[str, Array],
    real: Mapping[str, Array],
) -> None:
    """`real` is `stored`, dequantised. Outputs that the format cannot hold leave the file as it was."""
    suffix, arrays = path.suffix.lower(), real if arguments.dequantize else stored
    if suffix == ".npz":
        _save_archive(path, arrays)
    elif suffix == ".npy":
        array = arrays[_only_name(arrays, "a .npy file")]
        with path.open("wb") as file:
            np.save(file, array)
    else:
        from lanewise_cli import _drawing  # Pillow takes 20 ms to import.

        if format := _drawing.picture_format(suffix):
            name = _only_name(real, "a picture")
            path.write_bytes(_drawing.encode(name, real[name], format, model.inputs, arguments))
        else:
            _save_archive(path, arrays)
            note(f"{str(path)!r} has no suffix of an array or a picture, so it was written as a .npz file")


def _only_name(arrays: Mapping[str, Array], holder: str) -> str:
    if len(arrays) != 1:
        raise lw.InputError(
            f"{holder} holds one array, not {len(arrays)}; name a .npz file, or pick one with --outputs"
        )
    return next(iter(arrays))


def _save_archive(path: Path, arrays: Mapping[str, Array]) -> None:
    # np.savez takes the names as keywords, so it fails on an output called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
