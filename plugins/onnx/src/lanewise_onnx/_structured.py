"""Runs files whose inputs or outputs are sequences or optionals, on lists and None."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import lru_cache, partial
from typing import Any

import lanewise as lw
from lanewise.plugin import Array, ModelFile
from lanewise_onnx._flattening import item_name, restore_output
from lanewise_onnx._proto import ValueInfo
from lanewise_onnx._wire import Message, Source

_MODELS_KEPT = 16


class StructuredModel:
    """It compiles a model for each combination of the sequences' lengths and the optionals' presence."""

    def __init__(self, source: ModelFile, graph: Message, options: Mapping[str, Any]) -> None:
        constants = {tensor.text(8) for tensor in graph.children(5)}
        self.inputs = [it for it in map(ValueInfo.parse, graph.children(11)) if it.name not in constants]
        self.outputs = list(map(ValueInfo.parse, graph.children(12)))
        self._sequences = [it.name for it in self.inputs if (it.inside_optional or it).inside_sequence]
        self._optionals = [it.name for it in self.inputs if it.inside_optional]
        self._model = lru_cache(_MODELS_KEPT)(partial(_compile, source, options))
        # What is not supported is reported now. Any other fault may be due to this guess at the lengths.
        with suppress(lw.ModelError) if self._sequences else nullcontext():
            self._model(tuple((name, 1) for name in self._sequences))

    def run(self, feed: Mapping[str, Any], *, out: Mapping[str, Array] | None = None) -> dict[str, Any]:
        arrays, lengths = dict(feed), dict[str, int | None]()
        for name in self._optionals:
            if arrays.get(name) is None:
                lengths[name] = arrays.pop(name, None)
        for name in self._sequences:
            if name not in lengths:
                items = arrays.pop(name, None)
                if not isinstance(items, list | tuple):
                    raise lw.InputError(
                        f"input {name!r} must be a list of arrays, not {type(items).__name__}"
                    )
                lengths[name] = len(items)
                arrays |= {item_name(name, at): item for at, item in enumerate(items)}
        results = self._model(tuple(lengths.items())).run(arrays, out=out)
        return {info.name: restore_output(info.name, results) for info in self.outputs}


def _compile(
    source: ModelFile, options: Mapping[str, Any], lengths: tuple[tuple[str, int | None], ...]
) -> lw.Model:
    return lw.compile(lw.load(source, limits=options.get("limits"), lengths=dict(lengths)), **options)


def open_model(source: ModelFile, **options: Any) -> lw.Model | StructuredModel:
    """`options` are those of `lanewise.compile`."""
    try:
        graph = Source(source).root().child(7)
        declared = map(ValueInfo.parse, (*graph.children(11), *graph.children(12)))
        is_structured = any(it.inside_optional or it.inside_sequence for it in declared)
    except lw.ModelError:  # `compile` knows more of the ways in which a file can be something else.
        is_structured = False
    return StructuredModel(source, graph, options) if is_structured else lw.compile(source, **options)
