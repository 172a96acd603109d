"""Reads float arithmetic as formulas, so that one rule fits every order in which an exporter may write it.

Nothing here looks through a quantised value, since its rounding is part of the answer.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, OpT, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._operators.checks import is_float
from lanewise._passes.rules import Rewriter, either_order

_MAX_DEPTH = 6  # Of a formula. The argument of GELU's tanh is the deepest that is looked for.
_MAX_DEGREE = 3


def is_plain_float(node: Node[Op]) -> bool:
    """Whether `node` computes in floats, converting and dequantising nothing."""
    if (isinstance(node.op, ops.Arithmetic) and node.op.dtype is not None) or not is_float(node.output.dtype):
        return False
    return not any(value.quantization for value in node.present_inputs)


def made_by(graph: Rewriter, value: Value | None, *kinds: type[OpT]) -> Node[OpT] | None:
    """The float node that gives `value`, if its operator is one of `kinds`."""
    node = graph.producer(value, *kinds)
    return node if node and is_plain_float(node) else None


def only_made_by(graph: Rewriter, value: Value | None, *kinds: type[OpT]) -> Node[OpT] | None:
    """Like `made_by`, where nothing else reads that node's result."""
    return made_by(graph, value, *kinds) if graph.sole_producer(value) else None


def number(value: Value | None, beside: Value | None = None) -> float | None:
    """A constant's one number, provided that it adds no axes to what it stands `beside`."""
    if value is None or not value.is_constant or value.quantization or math.prod(value.sizes) != 1:
        return None
    if beside is not None and value.rank and value.rank > len(beside.type.shape or ()):
        return None
    return float(value.array().item())


def near(x: Value, actual: Sequence[float] | None, *expected: float) -> bool:
    """Whether constants are the expected ones as far as the type of `x`, or five printed digits, can say."""
    tolerance = 5e-5 if x.dtype.itemsize >= 4 else 2e-3
    pairs = itertools.zip_longest(actual or (), expected, fillvalue=0.0)
    return actual is not None and all(math.isclose(a, b, rel_tol=tolerance) for a, b in pairs)


class Line(NamedTuple):
    """`slope * x + offset`."""

    x: Value
    slope: float = 1.0
    offset: float = 0.0


def _last_step(node: Node[Op]) -> Line | None:
    """`node` as a line, if one of its operands is a number."""
    if is_a(node, ops.Neg):
        return Line(node.inputs[0], -1.0)
    for is_first, (x, other) in zip((True, False), either_order(node), strict=True):
        if (c := number(other, beside=x)) is None or not math.isfinite(c):
            continue
        match node.op:
            case ops.Mul():
                return Line(x, c)
            case ops.Div() if is_first and c:
                return Line(x, 1 / c)
            case ops.Add():
                return Line(x, 1.0, c)
            case ops.Sub():
                return Line(x, 1.0, -c) if is_first else Line(x, -1.0, c)
    return None


def as_line(graph: Rewriter, value: Value, *, shifts: bool = True, shared: bool = False) -> Line:
    """`value` without its scales and perhaps its `shifts`. Unless `shared`, only those made for it alone."""
    line, kinds = Line(value), (ops.Mul, ops.Div, ops.Neg, *((ops.Add, ops.Sub) if shifts else ()))
    for _ in range(_MAX_DEPTH):
        node = made_by(graph, line.x, *kinds) if shared else only_made_by(graph, line.x, *kinds)
        if not (node and (step := _last_step(node))):
            break
        line = Line(step.x, line.slope * step.slope, line.offset + line.slope * step.offset)
    return line


def as_product(graph: Rewriter, node: Node[Op], depth: int = _MAX_DEPTH) -> tuple[float, list[Value]]:
    """A Mul or a Div, with the products that only it reads, as a number and the other factors."""
    if step := _last_step(node):
        coefficient, operands = step.slope, [step.x]
    elif is_a(node, ops.Mul):
        coefficient, operands = 1.0, list(node.inputs)
    else:
        return 1.0, [node.output]
    factors = []
    for operand in operands:
        inner = only_made_by(graph, operand, ops.Mul, ops.Div) if depth else None
        scale, parts = as_product(graph, inner, depth - 1) if inner else (1.0, [operand])
        coefficient *= scale
        factors += parts
    return coefficient, factors


def polynomial(graph: Rewriter, value: Value, x: Value, depth: int = _MAX_DEPTH) -> list[float] | None:
    """The coefficients of `value` as a polynomial in `x`, the constant first, or None if it is not one."""
    if value is x:
        return [0.0, 1.0]
    node = made_by(graph, value, ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Neg, ops.Pow) if depth else None
    if node is None:
        return None
    step = None if is_a(node, ops.Pow) else _last_step(node)
    first = polynomial(graph, step.x if step else node.inputs[0], x, depth - 1)
    if first is None:
        return None
    if step:
        return [step.slope * first[0] + step.offset, *(step.slope * c for c in first[1:])]
    if is_a(node, ops.Pow):
        exponent = number(node.inputs[1], beside=x)
        return [0.0] * int(exponent) + [1.0] if exponent in (2, 3) and first == [0, 1] else None
    second = polynomial(graph, node.inputs[1], x, depth - 1)
    if second is None or is_a(node, ops.Div):
        return None
    if is_a(node, ops.Mul):
        return list(np.convolve(first, second)) if len(first) + len(second) <= _MAX_DEGREE + 2 else None
    sign = 1 if is_a(node, ops.Add) else -1
    return [a + sign * b for a, b in itertools.zip_longest(first, second, fillvalue=0.0)]
