"""The hook through which `lanewise.load` finds the importer."""

from __future__ import annotations

from lanewise.plugin import Importer, Limits, ModelFile, Network, hookimpl
from lanewise_tflite._magic import recognizes

LANEWISE_API = 1


@hookimpl
def lanewise_importers() -> list[Importer]:
    return [Importer("TFLite", (".tflite", ".lite"), recognizes, _load, options=("signature",))]


def _load(file: ModelFile, *, limits: Limits, signature: str | None = None) -> Network:
    from lanewise_tflite._importer import import_model
    from lanewise_tflite._schema import Model

    return import_model(Model.parse(file, limits), limits, signature)
