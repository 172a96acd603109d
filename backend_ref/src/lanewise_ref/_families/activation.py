"""Activation functions."""

import math

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.elementwise import erf
from lanewise_ref._registry import implements


@implements(ops.Relu)
def relu(op: Op, x: Array) -> Array:
    return np.maximum(x, 0)


@implements(ops.Clip)
def clip(op: Op, x: Array, low: Array | None = None, high: Array | None = None) -> Array:
    if low is not None:
        x = np.maximum(x, low.reshape(()))
    return x if high is None else np.minimum(x, high.reshape(()))


def logistic(x: Array) -> Array:
    small = np.exp(-np.abs(x))  # Never overflows.
    return np.asarray(np.where(x < 0, small, 1) / (1 + small))


@implements(ops.Sigmoid)
def sigmoid(op: Op, x: Array) -> Array:
    return logistic(x)


@implements(ops.Softplus)
def softplus(op: Op, x: Array) -> Array:
    return np.logaddexp(x, 0)


@implements(ops.PRelu)
def prelu(op: Op, x: Array, slope: Array) -> Array:
    return np.where(x < 0, slope * x, x)


@implements(ops.LeakyRelu)
def leaky_relu(op: ops.LeakyRelu, x: Array) -> Array:
    return np.where(x < 0, op.alpha * x, x)


@implements(ops.HardSigmoid)
def hard_sigmoid(op: ops.HardSigmoid, x: Array) -> Array:
    return np.clip(op.alpha * x + op.beta, 0, 1)


@implements(ops.HardSwish)
def hard_swish(op: Op, x: Array) -> Array:
    return x * np.clip(x / 6 + 0.5, 0, 1)


@implements(ops.Swish)
def swish(op: ops.Swish, x: Array) -> Array:
    return x * logistic(op.alpha * x)


@implements(ops.Gelu)
def gelu(op: ops.Gelu, x: Array) -> Array:
    if op.approximate == "tanh":
        step = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
        return np.asarray(x / 2 * (1 + step))
    step = erf(x.astype(np.float64) / math.sqrt(2))
    return np.where(x == -np.inf, 0, x / 2 * (1 + step))


@implements(ops.Elu)
def elu(op: ops.Elu, x: Array) -> Array:
    return np.where(x < 0, op.alpha * np.expm1(x), x)


@implements(ops.Selu)
def selu(op: ops.Selu, x: Array) -> Array:
    return op.gamma * np.where(x < 0, op.alpha * np.expm1(x), x)


@implements(ops.Celu)
def celu(op: ops.Celu, x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + np.minimum(op.alpha * np.expm1(x / op.alpha), 0))


@implements(ops.ThresholdedRelu)
def thresholded_relu(op: ops.ThresholdedRelu, x: Array) -> Array:
    return np.where(x > op.alpha, x, 0)


@implements(ops.Shrink)
def shrink(op: ops.Shrink, x: Array) -> Array:
    return np.where(x < -op.lambd, x + op.bias, np.where(x > op.lambd, x - op.bias, 0))


@implements(ops.Softsign)
def softsign(op: Op, x: Array) -> Array:
    return np.asarray(x / (1 + np.abs(x)))


@implements(ops.Mish)
def mish(op: Op, x: Array) -> Array:
    return np.asarray(x * np.tanh(np.logaddexp(x, 0)))
