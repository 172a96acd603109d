"""A window that slides over two axes, as sliding.h has it."""

from __future__ import annotations

from typing import TypeAlias

from lanewise.plugin import Geometry, Node, Op, WindowAxis

Axes: TypeAlias = tuple[WindowAxis, WindowAxis]  # Down and across.


def axes_of(geometry: Geometry) -> Axes:
    """A window over one axis slides across a single row."""
    *_, down, across = WindowAxis(), *geometry.axes
    return down, across


def sliding_struct(axes: Axes) -> tuple[tuple[int, int], ...]:
    """The struct `Sliding`: a `Pair` for each field of `WindowAxis` but the last."""
    return tuple(zip(*axes, strict=True))[:-1]


def refuses_rank(node: Node[Op]) -> str | None:
    shape = node.output.type.shape
    return None if shape is not None and len(shape) <= 4 else "it takes one or two spatial axes"
