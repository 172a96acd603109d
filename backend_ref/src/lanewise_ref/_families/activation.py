"""Activation functions."""

import math
from collections.abc import Callable

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.elementwise import erf
from lanewise_ref._registry import implements


def _sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))  # Never overflows.
    return np.asarray(np.where(x < 0, small, 1) / (1 + small))


def _elu(x: Array, alpha: float) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


# Each takes the operator's inputs, and then its attributes by name.
FORMULAS: dict[type[Op], Callable[..., Array]] = {
    ops.Relu: lambda x: np.maximum(x, 0),
    ops.Sigmoid: _sigmoid,
    ops.Softplus: lambda x: np.logaddexp(x, 0),
    ops.PRelu: lambda x, slope: np.where(x < 0, slope * x, x),
    ops.LeakyRelu: lambda x, alpha: np.where(x < 0, alpha * x, x),
    ops.HardSigmoid: lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    ops.HardSwish: lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    ops.Swish: lambda x, alpha: x * _sigmoid(alpha * x),
    ops.Elu: _elu,
    ops.Selu: lambda x, alpha, gamma: gamma * _elu(x, alpha),
    ops.Celu: lambda x, alpha: np.maximum(x, 0) + np.minimum(alpha * np.expm1(x / alpha), 0),
    ops.ThresholdedRelu: lambda x, alpha: np.where(x > alpha, x, 0),
    ops.Shrink: lambda x, lambd, bias: np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0)),
    ops.Softsign: lambda x: x / (1 + np.abs(x)),
    ops.Mish: lambda x: x * np.tanh(np.logaddexp(x, 0)),
}


@implements(*FORMULAS)
def by_formula(op: Op, *inputs: Array) -> Array:
    return FORMULAS[type(op)](*inputs, **vars(op))


@implements(ops.Clip)
def clip(op: Op, x: Array, low: Array | None = None, high: Array | None = None) -> Array:
    if low is not None:
        x = np.maximum(x, low.reshape(()))
    return x if high is None else np.minimum(x, high.reshape(()))


@implements(ops.Gelu)
def gelu(op: ops.Gelu, x: Array) -> Array:
    if op.approximate == "tanh":
        step = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
        return np.asarray(x / 2 * (1 + step))
    step = erf(x.astype(np.float64) / math.sqrt(2))
    return np.where(x == -np.inf, 0, x / 2 * (1 + step))
