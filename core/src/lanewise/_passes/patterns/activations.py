"""Activations that exporters write as arithmetic."""

from __future__ import annotations

import math

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._passes.patterns import algebra
from lanewise._passes.patterns.algebra import as_line, as_product, is_plain_float, made_by, near, number
from lanewise._passes.rules import Decline, Replacement, Rewriter, either_order, if_shared, rule

_ROOT_2_OVER_PI = math.sqrt(2 / math.pi)


@rule(ops.Mul, ops.Div)
def gated_activation(node: Node[Op], graph: Rewriter) -> Replacement:
    """`x * gate(x)`, for the gates of GELU, Swish, HardSwish and Mish."""
    if not is_plain_float(node):
        return None
    coefficient, factors = as_product(graph, node)
    for x, gate in (factors, factors[::-1]) if len(factors) == 2 else ():
        inner, slope, offset = as_line(graph, gate, shared=True)
        curve = made_by(graph, inner, ops.Erf, ops.Tanh, ops.Sigmoid, ops.HardSigmoid, ops.Clip)
        op = curve and _activation(graph, x, curve, [coefficient * slope, coefficient * offset])
        if isinstance(op, Op):
            # Without `shared`, the line ends at the curve, or before it at a value that others read.
            return if_shared(graph, as_line(graph, gate).x) or graph.add(op, x)
        if op:
            return op
    return None


def _activation(graph: Rewriter, x: Value, curve: Node[Op], outer: list[float]) -> Op | Decline | None:
    """The operator that equals `x * (outer[0] * curve + outer[1])`."""
    argument = algebra.polynomial(graph, curve.inputs[0], x)
    is_whole, is_halved = near(x, outer, 1, 0), near(x, outer, 0.5, 0.5)
    match curve.op:
        case ops.Erf() if is_halved and near(x, argument, 0, math.sqrt(0.5)):
            return ops.Gelu()
        case ops.Tanh() if is_halved and near(x, argument, 0, _ROOT_2_OVER_PI, 0, _ROOT_2_OVER_PI * 0.044715):
            return ops.Gelu("tanh")
        case ops.Tanh() if is_whole and (softplus := made_by(graph, curve.inputs[0], ops.Softplus)):
            return (if_shared(graph, softplus.output) or ops.Mish()) if softplus.inputs[0] is x else None
        case ops.Erf() | ops.Tanh() if argument and outer[1]:
            return Decline("its constants are not those of GELU, to five digits")
        case ops.Sigmoid() if is_whole and argument and len(argument) == 2 and argument[0] == 0:
            return ops.Swish(float(argument[1]))
        case ops.HardSigmoid() if is_whole and argument == [0, 1]:
            return ops.HardSwish() if near(x, [curve.op.alpha, curve.op.beta], 1 / 6, 0.5) else None
        case ops.Clip() if (top := _ramp_top(curve)) and near(x, outer, 1 / top, 0):
            return ops.HardSwish() if near(x, argument, top / 2, top / 6) else None
    return None


def _ramp_top(clip: Node[Op]) -> float | None:
    """The upper bound of a Clip whose lower bound is 0."""
    low, high = number(clip.input(1)), number(clip.input(2))
    return high if low == 0 and high is not None and 0 < high < math.inf else None


@rule(ops.Mul, ops.Div, ops.Clip)
def hard_sigmoid(node: Node[Op], graph: Rewriter) -> Replacement:
    """`clip(slope * x + offset, 0, top) / top`."""
    if not is_plain_float(node):
        return None
    clip: Node[Op] | None = node
    scale, shared = 1.0, None
    if not is_a(node, ops.Clip):
        scale, factors = as_product(graph, node)
        clip = made_by(graph, factors[0], ops.Clip) if len(factors) == 1 else None
        shared = if_shared(graph, clip.output) if clip else None
    if clip is None or not (top := _ramp_top(clip)) or not near(node.output, [scale * top], 1):
        return None
    x, slope, offset = as_line(graph, clip.inputs[0])
    return (shared or graph.add(ops.HardSigmoid(slope / top, offset / top), x)) if offset else None


@rule(ops.Max)
def leaky_relu(node: Node[Op], graph: Rewriter) -> Value | None:
    """`max(x, alpha * x)`, for an alpha between 0 and 1."""
    for x, other in either_order(node) if len(node.inputs) == 2 and is_plain_float(node) else ():
        line = as_line(graph, other, shifts=False)
        if line.x is x and 0 < line.slope < 1:
            return graph.add(ops.LeakyRelu(line.slope), x)
    return None


RULES = (gated_activation, hard_sigmoid, leaky_relu)
