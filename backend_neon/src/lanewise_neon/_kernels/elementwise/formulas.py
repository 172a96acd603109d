"""Which formulas of `formulas.c` compute a float pointwise operator.

Most operators need nothing here, because `formulas.c` defines a formula under the operator's own name. This
file has the ones that borrow another's formula, or that choose among several.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from lanewise.plugin import RESULT, Link, Node, Op, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._microkernels import address_of, best_vec


class Term(NamedTuple):
    """One pass of a formula over the result so far."""

    formula: str
    other: int | None = None  # Which of the node's inputs is its second operand; None for `alpha`.
    alpha: float = 0.0
    beta: float = 0.0


_UNARY: dict[type[Op], Term] = {
    ops.Relu: Term("clip", None, 0.0, math.inf),
    ops.Neg: Term("mul", None, -1.0),
    ops.Reciprocal: Term("Div_swapped", None, 1.0),
    ops.HardSwish: Term("hard_swish", None, 1.0),
}
_COMMUTATIVE: dict[type[Op], str] = {
    ops.Add: "add",
    ops.Sum: "add",
    ops.Mul: "mul",
    ops.Min: "min",
    ops.Max: "max",
}
_POWERS = {2.0: Term("square"), 3.0: Term("cube"), 0.5: Term("pow_half"), -1.0: _UNARY[ops.Reciprocal]}


def own_function(prefix: str, op: Op | type[Op]) -> str | None:
    """A built-in operator's name, if C defines a function `PREFIX_NAME` for it."""
    return op.name if _is_defined(f"{prefix}_{op.full_name}") else None


@cache
def _is_defined(function: str) -> bool:
    # Every instruction set has the same functions.
    return bool(address_of(f"{function}_{best_vec()}"))


def as_link(node: Node[Op], source: int = 0) -> Link:
    """`node` as a link whose result so far is its input `source`."""
    operands = [RESULT if at == source else value and at for at, value in enumerate(node.inputs)]
    return Link(node.op, tuple(operands), node.output.element)


def terms_of(link: Link, inputs: Sequence[Value | None]) -> list[Term] | None:
    """The passes that compute `link`, or None if there is no formula for it."""
    op, operands = link.op, link.operands
    others = {at: inputs[at] for at in operands if at is not None and at != RESULT}
    numbers = {at: number for at, value in others.items() if (number := _number(value)) is not None}
    if link.element != np.float32:
        return None
    if is_a(op, ops.Pow) and operands[0] == RESULT and numbers:  # A constant exponent may be of any type.
        (exponent,) = numbers.values()
        return [_POWERS.get(exponent) or Term("pow", None, exponent)]
    if any(value and value.element != np.float32 for value in others.values()):
        return None
    if operands.count(RESULT) > 1:
        return [Term("square")] if is_a(op, ops.Mul) else None

    def term(formula: str, at: int) -> Term:
        return Term(formula, None, numbers[at]) if at in numbers else Term(formula, at)

    if is_a(op, ops.Clip) and operands[0] == RESULT:
        low, high = (*operands[1:], None, None)[:2]
        if all(not math.isnan(numbers.get(at, math.nan)) for at in others):
            bounds = -math.inf if low is None else numbers[low], math.inf if high is None else numbers[high]
            return [Term("clip", None, *bounds)]
        return [term(formula, at) for formula, at in (("max", low), ("min", high)) if at is not None]
    if len(operands) == 2 and (formula := _binary_formula(op, is_swapped=operands[0] != RESULT)):
        return [term(formula, *others)._replace(beta=next(iter(_parameters(op)), 0.0))]
    return _unary_terms(op) if len(operands) == 1 else None


def _binary_formula(op: Op, *, is_swapped: bool) -> str | None:
    """`is_swapped` if the result so far is the operator's second operand."""
    own = "pow" if is_a(op, ops.Pow) else own_function("formula", op)
    return f"{own}_swapped" if own and is_swapped else own or _COMMUTATIVE.get(type(op))


def _unary_terms(op: Op) -> list[Term] | None:
    if own := own_function("formula", op):
        return [Term(own, None, *_parameters(op))]
    if is_a(op, ops.LeakyRelu):
        return [Term("PRelu", None, op.alpha)]
    if is_a(op, ops.Gelu):
        return [Term("gelu_tanh" if op.approximate == "tanh" else "gelu")]
    if is_a(op, ops.Elu):
        return [Term("elu", None, op.alpha, 1.0)]
    if is_a(op, ops.Celu) and op.alpha > 0:
        return [Term("elu", None, op.alpha, 1 / op.alpha)]
    if is_a(op, ops.Selu):
        return [Term("elu", None, op.alpha, 1.0), Term("mul", None, op.gamma)]
    return [_UNARY[type(op)]] if type(op) in _UNARY else None


def _parameters(op: Op) -> list[float]:
    """The attributes that are numbers or flags, in order."""
    return [float(value) for value in vars(op).values() if isinstance(value, (Real, np.bool_))]


def _number(value: Value | None) -> float | None:
    if value is None or not value.is_constant or value.quantization or math.prod(value.sizes) != 1:
        return None
    return float(value.array().item())


def joined(first: Term, second: Term) -> Term | None:
    """One pass that does the work of two, where the second scales or shifts by a number."""
    if second.other is not None or not math.isfinite(second.alpha):
        return None
    match first.formula, second.formula:
        case "mul", "add":
            return first._replace(formula="mul_shift", beta=second.alpha)
        case "hard_swish", "add" if first.beta == 0:
            return first._replace(beta=second.alpha)
        case "hard_swish", "mul" if (first.alpha, first.beta) == (1, 0):
            return first._replace(alpha=second.alpha)
    return None
