"""The rules for values that pass between backends."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Literal, TypeAlias

from lanewise._api.memory import TensorHandleFactory
from lanewise._backends import Backend

Strategy: TypeAlias = Literal["direct", "export", "copy"]


def choose_factory(producer: Backend, readers: Collection[Backend]) -> TensorHandleFactory:
    """The producer's first factory that every reader takes, else its first."""
    if len(producer.factories) > 1:
        for factory in producer.factories:
            if all(_takes(reader.factories, factory) for reader in readers):
                return factory
    return producer.factories[0]


def cross(
    source: TensorHandleFactory, targets: Sequence[TensorHandleFactory]
) -> tuple[Strategy, TensorHandleFactory]:
    """How a tensor in `source` reaches a reader that takes `targets`, and in which of them."""
    if _takes(targets, source):
        return "direct", source
    for target in targets:
        if source.exports and target.imports:
            return "export", target
    return "copy", targets[0]


def _takes(factories: Sequence[TensorHandleFactory], factory: TensorHandleFactory) -> bool:
    return factories[0] is factory or any(each.id == factory.id for each in factories)
