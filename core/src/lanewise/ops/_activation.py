"""Activation functions."""

from __future__ import annotations

from lanewise import _operators as operators
from lanewise._frontend.apply import Tensor, TensorLike, apply


def relu(x: TensorLike) -> Tensor:
    """`max(x, 0)`."""
    return apply(operators.Relu(), x)


def clip(input: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    """Limits `input` to the range from `min` to `max`, which are single numbers.

    If they cross, `max` wins.
    """
    return apply(operators.Clip(), input, min, max)


def sigmoid(x: TensorLike) -> Tensor:
    """`1 / (1 + exp(-x))`."""
    return apply(operators.Sigmoid(), x)


def softplus(x: TensorLike) -> Tensor:
    """`log(1 + exp(x))`."""
    return apply(operators.Softplus(), x)


def p_relu(x: TensorLike, slope: TensorLike) -> Tensor:
    """`slope * x` where `x` is negative, and `x` elsewhere. `slope` broadcasts to the shape of `x`."""
    return apply(operators.PRelu(), x, slope)


def leaky_relu(x: TensorLike, *, alpha: float = 0.01) -> Tensor:
    """`alpha * x` where `x` is negative, and `x` elsewhere."""
    return apply(operators.LeakyRelu(alpha=alpha), x)


def hard_sigmoid(x: TensorLike, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    """`alpha * x + beta`, limited to the range from 0 to 1."""
    return apply(operators.HardSigmoid(alpha=alpha, beta=beta), x)


def hard_swish(x: TensorLike) -> Tensor:
    """`x * clip(x / 6 + 0.5, 0, 1)`."""
    return apply(operators.HardSwish(), x)


def swish(x: TensorLike, *, alpha: float = 1.0) -> Tensor:
    """`x * sigmoid(alpha * x)`, also called SiLU."""
    return apply(operators.Swish(alpha=alpha), x)


def gelu(x: TensorLike, *, approximate: str = "none") -> Tensor:
    """`x * (1 + erf(x / sqrt(2))) / 2`, or its approximation by "tanh"."""
    return apply(operators.Gelu(approximate=approximate), x)


def elu(x: TensorLike, *, alpha: float = 1.0) -> Tensor:
    """`alpha * (exp(x) - 1)` where `x` is negative, and `x` elsewhere."""
    return apply(operators.Elu(alpha=alpha), x)


def selu(x: TensorLike, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> Tensor:
    """`gamma * elu(x, alpha)`."""
    return apply(operators.Selu(alpha=alpha, gamma=gamma), x)


def celu(x: TensorLike, *, alpha: float = 1.0) -> Tensor:
    """`max(x, 0) + min(alpha * (exp(x / alpha) - 1), 0)`."""
    return apply(operators.Celu(alpha=alpha), x)


def thresholded_relu(x: TensorLike, *, alpha: float = 1.0) -> Tensor:
    """`x` where it is above `alpha`, and 0 elsewhere."""
    return apply(operators.ThresholdedRelu(alpha=alpha), x)


def shrink(input: TensorLike, *, lambd: float = 0.5, bias: float = 0.0) -> Tensor:
    """`input + bias` below `-lambd`, `input - bias` above `lambd`, and 0 between."""
    return apply(operators.Shrink(lambd=lambd, bias=bias), input)


def softsign(input: TensorLike) -> Tensor:
    """`input / (1 + abs(input))`."""
    return apply(operators.Softsign(), input)


def mish(x: TensorLike) -> Tensor:
    """`x * tanh(softplus(x))`."""
    return apply(operators.Mish(), x)
