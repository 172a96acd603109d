"""Turns the links of a `Fused` node into a C `chain`, which any float kernel may apply to its results."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import RESULT, Call, Fused, Link, Node, Value
from lanewise_neon._kernels.views import input_of, row_view
from lanewise_neon._link import Linker


class Term(NamedTuple):
    """One pass of a formula from `formulas.c`."""

    formula: str
    other: int | None = None  # Which of the node's inputs is its second operand; None for `alpha`.
    alpha: float = 0.0
    beta: float = 0.0


_PLAIN = (
    "Abs Sign Floor Ceil Round Sqrt Exp Log Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf "
    "Sigmoid Softplus Softsign Mish"
)
_UNARY = {name: Term(name.lower()) for name in _PLAIN.split()} | {
    "Relu": Term("clip", None, 0.0, math.inf),
    "Neg": Term("mul", None, -1.0),
    "Reciprocal": Term("div_into", None, 1.0),
    "HardSwish": Term("hard_swish", None, 1.0),
}
# The formula for when the result so far is the first operand, and for when it is the second.
_BINARY = {
    "Add": ("add", "add"),
    "Sum": ("add", "add"),
    "Sub": ("sub", "sub_from"),
    "Mul": ("mul", "mul"),
    "Div": ("div", "div_into"),
    "Min": ("min", "min"),
    "Max": ("max", "max"),
    "Pow": ("pow", "pow_of"),
    "PRelu": ("prelu", "prelu_of"),
}
_POWERS = {2.0: Term("square"), 3.0: Term("cube"), 0.5: Term("pow_half"), -1.0: _UNARY["Reciprocal"]}
_CHEAP = {"other", "add", "sub", "sub_from", "mul", "mul_shift", "min", "max", "clip", "square", "prelu"}


def can_chain(node: Node[Fused], first: int = 0) -> bool:
    """Whether a `Chain` can run the links of `node` from `first` on, given a float32 result so far."""
    return all(terms_of(link, node.inputs) is not None for link in node.op.chain[first:])


class Chain:
    """The links of `node` from `first` on. There are none unless it is `Fused`."""

    def __init__(self, node: Node[Any], first: int = 0, *, before: Sequence[Term] = ()) -> None:
        links = node.op.chain[first:] if isinstance(node.op, Fused) else ()
        self._sizes = node.output.sizes
        self.terms = list(before)
        for link in links:
            terms = terms_of(link, node.inputs)
            assert terms is not None
            for term in terms:
                joined = _joined(self.terms[-1], term) if self.terms else None
                self.terms[-1:] = [joined] if joined else [*self.terms[-1:], term]
        self.reads = [term.other for term in self.terms if term.other is not None]
        """The inputs that running reads. They may have gaps on any axis."""
        self.absorbed = {at for link in links for at in link.operands if at is not None} - {
            RESULT,
            *self.reads,
        }
        self.cycles = (
            sum(2 if term.formula in _CHEAP else 12 for term in self.terms) * math.prod(self._sizes) // 8
        )

    def params(self, call: Call, linker: Linker, split: int = -1) -> dict[str, Any]:
        """The C `chain`, for a result whose columns are the axes from `split` on."""
        links = []
        for formula, other, alpha, beta in self.terms:
            link = {"function": linker.device.function(f"formula_{formula}"), "alpha": alpha, "beta": beta}
            if other is not None:
                link["other"] = row_view(linker, input_of(call, other), self._sizes, split)
            links.append(link)
        return {"count": len(links), "links": linker.new("chain_link[]", links)}


def terms_of(link: Link, inputs: Sequence[Value | None]) -> list[Term] | None:
    """The passes that compute `link`, or None if there is no formula for it."""
    op, operands = link.op, link.operands
    others = [at for at in operands if at is not None and at != RESULT]
    values = [inputs[at] for at in others]
    numbers = [_number(value) for value in values]
    if link.element != np.float32:
        return None
    if op.full_name == "Pow" and operands[0] == RESULT and numbers and numbers[0] is not None:
        return [_POWERS.get(numbers[0]) or Term("pow", None, numbers[0])]  # Its exponent may be of any type.
    if any(value and value.element != np.float32 for value in values):
        return None

    def term(formula: str, at: int) -> Term:
        number = numbers[others.index(at)]
        return Term(formula, at) if number is None else Term(formula, None, number)

    if operands.count(RESULT) > 1:
        return [Term("square")] if op.full_name == "Mul" else None
    if op.full_name in _BINARY:
        return (
            [term(_BINARY[op.full_name][operands.index(RESULT)], others[0])] if len(operands) == 2 else None
        )
    if operands[0] != RESULT:
        return None
    if op.full_name == "Clip":
        bounds = {
            name: term(name, at)
            for name, at in zip(("max", "min"), operands[1:], strict=False)
            if at is not None
        }
        if any(number is None or math.isnan(number) for number in numbers):
            return list(bounds.values())
        low = bounds["max"].alpha if "max" in bounds else -math.inf
        return [Term("clip", None, low, bounds["min"].alpha if "min" in bounds else math.inf)]
    return _activation(op)


def _activation(op: Any) -> list[Term] | None:
    match op.full_name:
        case "LeakyRelu":
            return [Term("prelu", None, op.alpha)]
        case "HardSigmoid":
            return [Term("hard_sigmoid", None, op.alpha, op.beta)]
        case "Swish":
            return [Term("swish", None, op.alpha)]
        case "Gelu":
            return [Term("gelu_tanh" if op.approximate == "tanh" else "gelu")]
        case "ThresholdedRelu":
            return [Term("thresholded_relu", None, op.alpha)]
        case "Elu":
            return [Term("elu", None, op.alpha, 1.0)]
        case "Celu" if op.alpha > 0:
            return [Term("elu", None, op.alpha, 1 / op.alpha)]
        case "Selu":
            return [Term("elu", None, op.alpha, 1.0), Term("mul", None, op.gamma)]
    return [_UNARY[op.full_name]] if op.full_name in _UNARY else None


def _number(value: Value | None) -> float | None:
    if value is None or not value.is_constant or value.quantization or math.prod(value.sizes) != 1:
        return None
    return float(value.array().item())


def _joined(first: Term, second: Term) -> Term | None:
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
