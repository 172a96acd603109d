"""Compiles a session's model, and reports what goes wrong with ONNX Runtime's exceptions."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import lanewise as lw
from lanewise.plugin import ModelFile
from lanewise_onnx._drop_in.errors import InvalidProtobuf, MalformedGraph, NoSuchFile, UnsupportedGraph
from lanewise_onnx._drop_in.options import SessionOptions
from lanewise_onnx._structured import StructuredModel, open_model
from lanewise_onnx._wire import Source

_FOLDER_ENTRY = "session.model_external_initializers_file_folder_path"


def open_file(source: Path | bytes, options: SessionOptions) -> ModelFile:
    folder = options._entries.get(_FOLDER_ENTRY)
    try:
        return ModelFile(source, folder=Path(folder) if folder else None)
    except lw.ModelError as error:
        raise NoSuchFile(str(error)) from None


def compile_file(
    file: ModelFile, options: SessionOptions, backends: Sequence[str] | None
) -> lw.Model | StructuredModel:
    threads = options.intra_op_num_threads
    try:
        return open_model(file, backends=backends, threads=threads if threads > 0 else None)
    except lw.UnsupportedError as error:
        raise UnsupportedGraph(str(error)) from None
    except lw.ModelError as error:
        raise (MalformedGraph if _has_graph(file) else InvalidProtobuf)(str(error)) from None


def _has_graph(file: ModelFile) -> bool:
    try:
        return Source(file).root().has(7)
    except lw.ModelError:
        return False
