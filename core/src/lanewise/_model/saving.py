"""Writes a model: a durable part that every release reads, and then packed weights and compiled blobs."""

from __future__ import annotations

import contextlib
import io
import os
from typing import BinaryIO

from lanewise._errors import Error, InputError
from lanewise._model.blueprint import Blueprint
from lanewise._runtime.executor import Executor
from lanewise._saved.blobs import write_blobs
from lanewise._saved.container import Writer
from lanewise._saved.destination import open_destination
from lanewise._saved.encode import encode_network
from lanewise._saved.packed import write_forms

_TYPICAL_SIZE = 128  # For an unknown size other than the batch, when weights are packed without any run.


def save(blueprint: Blueprint, executor: Executor | None, path: str | os.PathLike[str]) -> None:
    """Without an `executor`, the file has only the durable part."""
    if executor is not None:
        _pack_ahead(blueprint, executor)
    try:
        with open_destination(os.path.expanduser(path)) as stream:
            _write(stream, blueprint, executor, with_forms=True)
    except OSError as error:
        raise InputError(f"cannot save the model as {str(path)!r}: {error.strerror}") from error


def to_bytes(blueprint: Blueprint, executor: Executor | None = None) -> bytes:
    """With the `executor`'s blobs but not its forms, since a pickle is often opened on another CPU."""
    stream = io.BytesIO()
    _write(stream, blueprint, executor, with_forms=False)
    return stream.getvalue()


def _write(stream: BinaryIO, blueprint: Blueprint, executor: Executor | None, *, with_forms: bool) -> None:
    writer = Writer(stream)
    network = encode_network(blueprint.network, blueprint.inputs, writer)
    index: dict[str, object] = {"network": network, "options": blueprint.options.remembered(), "packed": None}
    if executor is not None:
        store, lowered = executor.resources.weights, executor.resources.lowered
        if with_forms:
            index["packed"] = write_forms(store, lowered, blueprint.backends, writer)
        index["blobs"] = write_blobs(store.blobs, lowered, writer)
    writer.finish(index)


def _pack_ahead(blueprint: Blueprint, executor: Executor) -> None:
    if executor.planner.arena_bytes is not None or any(info.shape is None for info in blueprint.inputs):
        return
    shapes = [
        tuple(dim if isinstance(dim, int) else _TYPICAL_SIZE if axis else 1 for axis, dim in enumerate(shape))
        for shape in (info.shape or () for info in blueprint.inputs)
    ]
    with contextlib.suppress(Error):  # The guess may not suit the model, which then packs when it is opened.
        executor.plan_ahead(shapes)
