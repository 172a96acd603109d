"""Finds the nodes that are computed once for each plan, rather than on every run."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection

from lanewise._ir.constant import SMALL_BYTES
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.value import MAX_DIMS, Value


def early_values(
    program: Program, can_compute: Callable[[Node[Op]], bool], known: Collection[Value] = ()
) -> set[Value]:
    """The values that follow from shapes, from `known` values, or from settings that shapes depend on.

    A setting is a short integer input, such as a sample rate. Its contents become part of a plan's key.
    """
    early = _derived(program, {value for value in program.inputs if value in known}, can_compute)
    settings = {value for value in program.inputs if _is_setting(value)}
    if settings:
        decided = _derived(program, early | settings, can_compute)
        wanted: set[Value] = set()
        for node in reversed(program.nodes):
            wanted.update(decided.intersection(node.shape_operands))
            if not wanted.isdisjoint(node.outputs):
                early.update(node.outputs)
                wanted.update(() if node.op.reads_only_shapes else decided.intersection(node.inputs))
    return early


def _derived(program: Program, sources: set[Value], can_compute: Callable[[Node[Op]], bool]) -> set[Value]:
    derived = set(sources)
    for node in program.nodes:
        if node.op.reads_only_shapes or (
            all(value is None or value in derived or _is_small_constant(value) for value in node.inputs)
            and not (node.op.is_random or node.op.bodies())
            and can_compute(node)
        ):
            derived.update(node.outputs)
    return derived


def _is_small_constant(value: Value) -> bool:
    """What is cut from a weight is better cut on every run than kept for every shape."""
    return value.is_constant and value.type.size_bytes <= SMALL_BYTES


def _is_setting(value: Value) -> bool:
    return value.real_dtype.kind in "ib" and value.type.is_concrete and math.prod(value.sizes) <= MAX_DIMS
