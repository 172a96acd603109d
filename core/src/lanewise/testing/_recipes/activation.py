"""Activation functions. Those without a recipe here get the one for any pointwise operator."""

from dataclasses import replace

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import ANY_RANK, Sketch, recipe, varied
from lanewise.testing._draw import Draw


@recipe(ops.LeakyRelu, ops.Elu, ops.Celu, ops.Selu, ranks=ANY_RANK)
@recipe(ops.Swish, ops.HardSigmoid, ops.ThresholdedRelu, ranks=ANY_RANK)
def with_alpha(draw: Draw, op: type[ops.FloatUnary], x: Value) -> Sketch:
    alpha = draw.attributes(1, alpha=(0.125, 0.2, 1.0, 1.5, -0.5))
    return Sketch(replace(varied(draw, op()), **alpha), [x])


@recipe(ops.Gelu, ranks=ANY_RANK)
def gelu(draw: Draw, op: type[ops.Gelu], x: Value) -> Sketch:
    return Sketch(op(approximate=draw.one_of("none", "tanh")), [x])


@recipe(ops.PRelu, ranks=ANY_RANK)
def prelu(draw: Draw, op: type[ops.PRelu], x: Value) -> Sketch:
    return Sketch(op(), [x, draw.like(x, draw.broadcastable(x.sizes), constant_chance=0.8)])


@recipe(ops.Clip, ranks=ANY_RANK)
def clip(draw: Draw, op: type[ops.Clip], x: Value) -> Sketch:
    limits = draw.one_of((0, 6), (0, 1), (1, 2), (-0.5, 1.25), (0, None), (None, 1), (None, None), (2, 1))
    bounds = (None if at is None else draw.number(at, x.real_dtype, constant_chance=0.8) for at in limits)
    return Sketch(op(), [x, *bounds])
