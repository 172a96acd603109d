"""Operators that have no function of their own."""

from __future__ import annotations

from numpy.typing import ArrayLike

from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply_all
from lanewise._ir.op import Op


def apply(op: Op, *inputs: T | ArrayLike | None) -> T | tuple[T, ...]:
    """Any operator, such as a custom one: `apply(Snake(frequency=2.0), x)`.

    `op` is an instance of the operator's class, which holds the attributes. None stands for an optional input
    that is left out. One result comes bare, and several come as a tuple.
    """
    if not isinstance(op, Op):
        raise InputError(f"apply takes an instance of an operator's class, such as Snake(), not {op!r}")
    results = apply_all(op, inputs)
    return results[0] if len(results) == 1 else results
