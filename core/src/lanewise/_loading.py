"""Gives a path, a URL or bytes to the plugin that reads them."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, TypeAlias

from lanewise import _discovery
from lanewise._api.files import Fetcher, Importer, ModelFile, fetch_file
from lanewise._errors import InputError, ModelError, UnsupportedError
from lanewise._ir.graph import Network
from lanewise._limits import Limits

FileSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | ModelFile

_PACKAGES = {".onnx": "lanewise-onnx", ".tflite": "lanewise-tflite", "hf": "lanewise-cli"}


def open_file(source: FileSource) -> ModelFile:
    if isinstance(source, ModelFile):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return ModelFile(bytes(source))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a model is a path, bytes or a Graph, not {type(source).__name__}")
    if isinstance(source, str) and (url := re.match(r"(\w+)://", source)):
        return _fetch(url[1].lower(), source)
    return ModelFile(Path(os.path.expanduser(source)))


def import_network(file: ModelFile, limits: Limits, options: dict[str, Any]) -> Network:
    importer = _importer(file)
    for key in options:
        if key not in importer.options:
            raise InputError(f"{importer.format} files take no option {key!r}")
    return importer.load(file, limits=limits, **options)


def _fetch(scheme: str, url: str) -> ModelFile:
    for fetcher in _discovery.formats():
        if isinstance(fetcher, Fetcher) and fetcher.scheme == scheme:
            return fetch_file(fetcher, url)
    advice = f"install {_PACKAGES[scheme]}" if scheme in _PACKAGES else "download the file first"
    raise UnsupportedError(f"no installed plugin fetches {scheme}:// addresses; {advice}")


def _importer(file: ModelFile) -> Importer:
    if not file.size_bytes:
        raise ModelError(f"{file} is empty")
    start = file.read(0, min(file.size_bytes, 64)).tobytes()
    if start.startswith(b"version https://git-lfs"):
        raise ModelError(f"{file} is a Git LFS pointer, not the model; fetch it with `git lfs pull`")
    suffix = file.path.suffix.lower() if file.path else ""
    importers = [importer for importer in _discovery.formats() if isinstance(importer, Importer)]
    importers.sort(key=lambda importer: suffix not in importer.suffixes)
    for importer in importers:
        if _recognizes(importer, start):
            return importer
    if importers and suffix in importers[0].suffixes:
        return importers[0]
    if suffix in _PACKAGES:
        raise UnsupportedError(f"no installed plugin reads {file}; install {_PACKAGES[suffix]}")
    known = ", ".join(importer.format for importer in importers) or "none; install lanewise-onnx"
    raise ModelError(f"{file} is not a model in a format that the installed plugins read ({known})")


def _recognizes(importer: Importer, start: bytes) -> bool:
    """One importer that chokes on another's file must not stop it loading."""
    try:
        return bool(importer.recognizes(start))
    except Exception:
        return False
