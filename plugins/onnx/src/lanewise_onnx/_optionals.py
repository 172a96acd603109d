"""Optionals. Whether one has a value is known while importing, so it is just that value, or None."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise import ModelError
from lanewise.plugin import Value
from lanewise_onnx._scope import Item
from lanewise_onnx._site import Converter, Site


def _first(site: Site) -> Item:
    return site.scope.item(site.node.inputs[0]) if site.node.inputs else None


def _identity(site: Site) -> Sequence[Value]:
    return site.emit() if site.input(0) or not any(site.node.inputs) else site.give([_first(site)])


def _optional(site: Site) -> Sequence[Value]:
    return site.give([_first(site)])


def _has_element(site: Site) -> Sequence[Value]:
    return [Value.of(_first(site) is not None)]


def _get_element(site: Site) -> Sequence[Value]:
    if _first(site) is None:
        raise ModelError(f"{site} reads an optional that has no value")
    return site.give([_first(site)])


CONVERTERS: dict[str, Converter] = {
    "Identity": _identity,
    "Optional": _optional,
    "OptionalGetElement": _get_element,
    "OptionalHasElement": _has_element,
}
