"""The hook through which `lanewise.load` finds the importer."""

from __future__ import annotations

from lanewise.plugin import Importer, Limits, ModelFile, Network, hookimpl

LANEWISE_API = 1


@hookimpl
def lanewise_importers() -> list[Importer]:
    return [Importer("TFLite", (".tflite", ".lite"), _recognizes, _load, options=("signature",))]


def _recognizes(start: bytes) -> bool:
    return start[4:8] == b"TFL3"


def _load(file: ModelFile, *, limits: Limits, signature: str | None = None) -> Network:
    from lanewise_tflite._importer import import_model

    return import_model(file, limits, signature)
