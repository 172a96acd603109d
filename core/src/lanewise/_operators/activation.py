"""Activation functions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from . import checks
from .base import ONNX, Builder, OnNumbers, Pointwise, Shape, Value, function
from .elementwise import Abs, Add, Div, Erf, FloatUnary, Greater, Less, Mul, Tanh, Unary, Where, scaled
from .structural import checked


def scalar_like(x: Value, number: float) -> Value:
    return Value.of(number, x.real_dtype)


class Relu(Unary, domain=ONNX):
    """`max(x, 0)`."""


@function(rename={"x": "input"})
class Clip(OnNumbers, Pointwise, domain=ONNX):
    """Limits `x` to the range from `min` to `max`, which are single numbers. If they cross, `max` wins."""

    def infer_shapes(self, x: Value, min: Value | None = None, max: Value | None = None) -> Sequence[Shape]:
        checks.expect_single(min=min, max=max)
        return [x.shape]


class Sigmoid(FloatUnary, domain=ONNX):
    """`1 / (1 + exp(-x))`."""


class Softplus(FloatUnary, domain=ONNX):
    """`log(1 + exp(x))`."""


class PRelu(OnNumbers, Pointwise, domain=ONNX):
    """`slope * x` where `x` is negative, and `x` elsewhere. `slope` broadcasts to the shape of `x`."""

    def infer_shapes(self, x: Value, slope: Value) -> Sequence[Shape]:
        checks.expect_broadcasts_to("slope", slope, x.shape)
        return [x.shape]

    def expand(self, builder: Builder, x: Value, slope: Value) -> Sequence[Value]:
        negative = builder.add(Less(), x, scalar_like(x, 0))
        y = builder.add(Where(), negative, builder.add(Mul(), x, slope), x)
        return [checked(builder, self, y, x, slope, fits=checks.surely_broadcast_to(x.shape, slope))]


class LeakyRelu(FloatUnary, domain=ONNX):
    """`alpha * x` where `x` is negative, and `x` elsewhere."""

    alpha: float = 0.01

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(PRelu(), x, scalar_like(x, self.alpha))]


class HardSigmoid(FloatUnary, domain=ONNX):
    """`alpha * x + beta`, limited to the range from 0 to 1."""

    alpha: float = 0.2
    beta: float = 0.5

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        sloped = builder.add(Mul(), x, scalar_like(x, self.alpha))
        line = builder.add(Add(), sloped, scalar_like(x, self.beta))
        return [builder.add(Clip(), line, scalar_like(x, 0), scalar_like(x, 1))]


class HardSwish(FloatUnary, domain=ONNX):
    """`x * clip(x / 6 + 0.5, 0, 1)`."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(Mul(), x, builder.add(HardSigmoid(1 / 6, 0.5), x))]


class Swish(FloatUnary, domain=ONNX):
    """`x * sigmoid(alpha * x)`, also called SiLU."""

    alpha: float = 1.0

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(Mul(), x, builder.add(Sigmoid(), scaled(builder, x, self.alpha)))]


class Gelu(FloatUnary, domain=ONNX):
    """`x * (1 + erf(x / sqrt(2))) / 2`, or its approximation by "tanh"."""

    approximate: str = "none"

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        checks.expect_choice("approximate", self.approximate, ("none", "tanh"))
        return [x.shape]

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        if self.approximate == "tanh":
            cube = builder.add(Mul(), builder.add(Mul(), x, x), x)
            cubic = builder.add(Add(), x, scaled(builder, cube, 0.044715))
            step = builder.add(Tanh(), scaled(builder, cubic, math.sqrt(2 / math.pi)))
        else:
            step = builder.add(Erf(), scaled(builder, x, math.sqrt(0.5)))
        return [builder.add(Mul(), scaled(builder, x, 0.5), builder.add(Add(), step, scalar_like(x, 1)))]


class Elu(FloatUnary, domain=ONNX):
    """`alpha * (exp(x) - 1)` where `x` is negative, and `x` elsewhere."""

    alpha: float = 1.0


class Selu(FloatUnary, domain=ONNX):
    """`gamma * elu(x, alpha)`."""

    alpha: float = 1.6732631921768188
    gamma: float = 1.0507010221481323

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(Mul(), builder.add(Elu(self.alpha), x), scalar_like(x, self.gamma))]


class Celu(FloatUnary, domain=ONNX):
    """`max(x, 0) + min(alpha * (exp(x / alpha) - 1), 0)`."""

    alpha: float = 1.0


class ThresholdedRelu(FloatUnary, domain=ONNX):
    """`x` where it is above `alpha`, and 0 elsewhere."""

    alpha: float = 1.0

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        above = builder.add(Greater(), x, scalar_like(x, self.alpha))
        return [builder.add(Where(), above, x, scalar_like(x, 0))]


@function(rename={"x": "input"})
class Shrink(Unary, domain=ONNX):
    """`x + bias` below `-lambd`, `x - bias` above `lambd`, and 0 between."""

    lambd: float = 0.5
    bias: float = 0.0


@function(rename={"x": "input"})
class Softsign(FloatUnary, domain=ONNX):
    """`x / (1 + abs(x))`."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(Div(), x, builder.add(Add(), builder.add(Abs(), x), scalar_like(x, 1)))]


class Mish(FloatUnary, domain=ONNX):
    """`x * tanh(softplus(x))`."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(Mul(), x, builder.add(Tanh(), builder.add(Softplus(), x)))]
