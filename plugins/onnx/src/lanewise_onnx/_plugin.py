"""The hook through which `lanewise.load` finds the importer."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from lanewise.plugin import Importer, Limits, ModelFile, Network, hookimpl

LANEWISE_API = 1


@hookimpl
def lanewise_importers() -> list[Importer]:
    return [Importer("ONNX", (".onnx",), _recognizes, _load, options=("lengths", "inputs"))]


def _recognizes(start: bytes) -> bool:
    """ONNX has no magic number, but writers put field 1, a small IR version, first."""
    return len(start) > 2 and start[0] == 0x08 and start[1] < 0x40 and start[4:8] != b"TFL3"


def _load(
    file: ModelFile,
    *,
    limits: Limits,
    lengths: Mapping[str, int | None] | None = None,
    inputs: Collection[str] = (),
) -> Network:
    from lanewise_onnx._importer import import_model

    return import_model(file, limits, lengths or {}, inputs)
