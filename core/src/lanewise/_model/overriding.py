"""Runs that replace some of a file's constants, as ONNX allows for an initialiser that is also an input.

Exporters often declare every weight so. They therefore stay constants, to be folded and packed, and only a
run that replaces some pays for a second model, in which those are inputs.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from lanewise._model.blueprint import Blueprint

if TYPE_CHECKING:
    from lanewise._model.model import Model

_MODELS_KEPT = 4


def variants_of(blueprint: Blueprint) -> Callable[[frozenset[str]], Model]:
    """A function from the names of constants to the model that takes them as inputs."""

    @lru_cache(_MODELS_KEPT)
    def variant(names: frozenset[str]) -> Model:
        from lanewise._model.compile import build  # That module imports this one.

        assert blueprint.network.with_inputs is not None
        network = blueprint.network.with_inputs(names)
        shapes = {info.name: info.shape for info in blueprint.inputs if info.shape is not None}
        wanted, declared = ([info.name for info in it.outputs] for it in (blueprint.network, network))
        return build(network, blueprint.options, shapes, None if wanted == declared else wanted)

    return variant
