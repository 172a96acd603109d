"""The cases that a plugin adds for its own operators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from lanewise._errors import InputError
from lanewise._frontend.apply import as_tensor, value_of
from lanewise._ir.graph import Node
from lanewise._ir.infer import make_node
from lanewise._ir.op import Op
from lanewise._ir.types import Element
from lanewise._ir.value import Value
from lanewise.testing._draw import Draw
from lanewise.testing._reference import Function


@dataclass(frozen=True, eq=False)
class Case:
    """One use of an operator, for the `extra_cases` of `conformance_tests`."""

    op: Op
    """The operator, with its attributes."""
    inputs: Sequence[ArrayLike | Value | None]
    """An array is an input of the model, `Value.of(array)` is a constant, and None is an absent input.

    The first is always an input. To quantise it, give `Value.of(integers, Quantized.of(...))`.
    """
    reference: Function | None = None
    """`reference(op, *arrays)` gives the right result, or a tuple of them, for any arrays that fit.

    It takes and gives real numbers, even for quantised tensors. An operator with an `expand` needs none.
    """
    elements: Sequence[Element] | None = None
    """The element types of the outputs, where they are quantised."""


def node_of(case: Case, draw: Draw, x: Value | None = None) -> Node[Op]:
    """The case as a node, whose arrays `draw` gains. `x` replaces its first input."""
    if not (isinstance(case, Case) and isinstance(case.op, Op) and len(case.inputs)):
        raise InputError(f"each of extra_cases must be a Case of an operator and its inputs, not {case!r}")
    inputs = [_operand(case.op, at, given, draw) for at, given in enumerate(case.inputs)]
    return make_node(case.op, [x or inputs[0], *inputs[1:]], name=case.op.name, elements=case.elements)


def _operand(op: Op, position: int, given: ArrayLike | Value | None, draw: Draw) -> Value | None:
    if given is None:
        return None
    value = given if isinstance(given, Value) else value_of(as_tensor(given))
    is_constant = position > 0 and (given is value or position in op.shape_inputs)
    return (draw.constant if is_constant else draw.input)(value.array().copy(), value.element)
