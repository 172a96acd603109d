"""Pads the tensors that a plan owns, so that kernels can run whole steps up to an image's edge."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from lanewise._api.kernel import Needs
from lanewise._ir.graph import Node
from lanewise._ir.types import dense_strides
from lanewise._ir.value import Value
from lanewise._windows.region import BorderSize, PaddedLayout


class Padded(NamedTuple):
    padding: BorderSize
    strides: tuple[int, ...]  # In elements.
    first_offset_bytes: int
    total_bytes: int


def plan_padding(
    configured: Iterable[tuple[Node[Any], Needs]], owned: Container[Value]
) -> dict[Value, Padded]:
    """The layout of each value that gets padding.

    `owned` values have a buffer of the plan's to themselves: no view, sub-tensor or caller shares it. One is
    padded if a kernel's access window leaves it, and all kernels that touch it accept gaps between its rows.
    """
    configured = list(configured)
    layouts: dict[Value, PaddedLayout] = {}
    for _, needs in configured:
        if needs.window is None:
            continue
        for value, access in needs.access.items():
            if value in owned:
                layouts[value] = access.grow_padding(needs.window, layouts.get(value) or _as_rows(value))
    if not layouts:
        return {}
    for node, needs in configured:
        for value in (*node.present_inputs, *node.outputs):
            if 0 not in needs.gaps.get(value, ()):
                layouts.pop(value, None)
    return {value: _padded(value, layout) for value, layout in layouts.items() if any(layout.padding)}


def _as_rows(value: Value) -> PaddedLayout:
    return PaddedLayout((value.sizes[0], math.prod(value.sizes[1:])), value.dtype.itemsize)


def _padded(value: Value, layout: PaddedLayout) -> Padded:
    strides = (layout.strides[0], *dense_strides(value.sizes[1:]))
    return Padded(layout.padding, strides, layout.first_offset_bytes, layout.total_bytes)
