"""Operators that core itself puts into programs."""

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.shape import sizes
from lanewise_ref._registry import implements


@implements(ops.Sizes, widens=False)
def listed_sizes(op: Op, *inputs: Array) -> Array:
    return sizes(op, *inputs)


@implements(ops.Reinterpret, widens=False)
def reinterpret(op: Op, x: Array) -> Array:
    return x
