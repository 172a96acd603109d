"""Softmax and the normalisations."""

from __future__ import annotations

from lanewise import _operators as operators
from lanewise._frontend.apply import Tensor, TensorLike, apply, apply_all


def softmax(input: TensorLike, *, axis: int = -1) -> Tensor:
    """`exp(input) / sum(exp(input))` along `axis`."""
    return apply(operators.Softmax(axis=axis), input)


def log_softmax(input: TensorLike, *, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`."""
    return apply(operators.LogSoftmax(axis=axis), input)


def hardmax(input: TensorLike, *, axis: int = -1) -> Tensor:
    """1 at the first largest element along `axis`, and 0 elsewhere."""
    return apply(operators.Hardmax(axis=axis), input)


def batch_normalization(
    x: TensorLike,
    scale: TensorLike,
    b: TensorLike,
    input_mean: TensorLike,
    input_var: TensorLike,
    *,
    epsilon: float = 1e-05,
    channels_last: bool = False,
) -> Tensor:
    """`(x - input_mean) / sqrt(input_var + epsilon) * scale + b`, with an entry of each for each channel."""
    op = operators.BatchNormalization(epsilon=epsilon, channels_last=channels_last)
    return apply(op, x, scale, b, input_mean, input_var)


def layer_normalization(
    x: TensorLike, scale: TensorLike, b: TensorLike | None = None, *, axis: int = -1, epsilon: float = 1e-05
) -> Tensor:
    """`(x - mean) / sqrt(variance + epsilon) * scale + b` over the axes from `axis` on."""
    return apply(operators.LayerNormalization(axis=axis, epsilon=epsilon), x, scale, b)


def rms_normalization(x: TensorLike, scale: TensorLike, *, axis: int = -1, epsilon: float = 1e-05) -> Tensor:
    """`x / sqrt(mean(x * x) + epsilon) * scale` over the axes from `axis` on, in the type of `scale`."""
    return apply(operators.RMSNormalization(axis=axis, epsilon=epsilon), x, scale)


def instance_normalization(
    input: TensorLike,
    scale: TensorLike,
    b: TensorLike,
    *,
    epsilon: float = 1e-05,
    channels_last: bool = False,
) -> Tensor:
    """Standardises each channel of each sample, then applies that channel's `scale` and `b`."""
    op = operators.InstanceNormalization(epsilon=epsilon, channels_last=channels_last)
    return apply(op, input, scale, b)


def group_normalization(
    x: TensorLike,
    scale: TensorLike,
    bias: TensorLike,
    *,
    num_groups: int,
    epsilon: float = 1e-05,
    channels_last: bool = False,
) -> Tensor:
    """Standardises each group of channels of each sample, then applies each channel's `scale` and `bias`."""
    op = operators.GroupNormalization(num_groups=num_groups, epsilon=epsilon, channels_last=channels_last)
    return apply(op, x, scale, bias)


def lrn(
    x: TensorLike,
    *,
    size: int,
    alpha: float = 0.0001,
    beta: float = 0.75,
    bias: float = 1.0,
    channels_last: bool = False,
) -> Tensor:
    """`x / (bias + alpha / size * sum(x * x)) ** beta`, summed over `size` neighbouring channels."""
    return apply(operators.LRN(size=size, alpha=alpha, beta=beta, bias=bias, channels_last=channels_last), x)


def lp_normalization(input: TensorLike, *, axis: int = -1, p: int = 2) -> Tensor:
    """Divides each line along `axis` by its L1 or L2 norm. A line of zeros stays so."""
    return apply(operators.LpNormalization(axis=axis, p=p), input)


def training_batch_normalization(
    x: TensorLike,
    scale: TensorLike,
    b: TensorLike,
    input_mean: TensorLike,
    input_var: TensorLike,
    *,
    epsilon: float = 1e-05,
    momentum: float = 0.9,
) -> tuple[Tensor, ...]:
    """`batch_normalization` of a channels-first `x` by its own statistics.

    Also gives `input_mean` and `input_var`, each moved `1 - momentum` of the way towards those of `x`.
    """
    op = operators.TrainingBatchNormalization(epsilon=epsilon, momentum=momentum)
    return apply_all(op, [x, scale, b, input_mean, input_var])
