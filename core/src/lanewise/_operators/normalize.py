"""Softmax and the normalisations. Statistics of 16-bit floats are taken in float32."""

from __future__ import annotations

from collections.abc import Sequence

from . import checks
from .base import LANEWISE, ONNX, TRAIT, Builder, DType, OnFloats, Op, Shape, Spatial, Value, function
from .checks import FLOAT32, INT64
from .elementwise import Add, Div, Equal, Exp, Floor, Log1p, Mul, Reciprocal, Sqrt, Sub, Where, cast
from .reduce import ReduceL1, ReduceL2, ReduceMax, ReduceMean, ReduceSum
from .shape import Reshape, Unsqueeze
from .shape import Shape as ShapeOf
from .structural import checked


@function(rename={"x": "input"})
class AlongAxis(OnFloats, domain=TRAIT):
    """Maps each line along `axis` to a line of the same length."""

    axis: int = -1

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        checks.normal_axis(self.axis, x.rank)
        return [x.shape]


class Softmax(AlongAxis, domain=ONNX):
    """`exp(x) / sum(exp(x))` along `axis`."""


class LogSoftmax(AlongAxis, domain=ONNX):
    """The logarithm of Softmax."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        axes = Value.of([self.axis], INT64)
        wide = widen(builder, x)
        shifted = builder.add(Sub(), wide, builder.add(ReduceMax(), wide, axes))
        powers = builder.add(Exp(), shifted)
        # The largest terms are 1. They are summed apart, or they would round the small ones away.
        ones = builder.add(Floor(), powers)
        small = builder.add(ReduceSum(), builder.add(Sub(), powers, ones), axes)
        ties = builder.add(Sub(), builder.add(ReduceSum(), ones, axes), Value.of(1, wide.real_dtype))
        excess = builder.add(Add(), small, ties)
        result = builder.add(Sub(), shifted, builder.add(Log1p(), excess))
        return [cast(builder, result, x.real_dtype)]


class Hardmax(AlongAxis, domain=ONNX):
    """1 at the first largest element along `axis`, and 0 elsewhere."""


@function(rename={"bias": "b", "mean": "input_mean", "variance": "input_var"})
class BatchNormalization(Spatial, domain=ONNX, kw_only=True):
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias`, with an entry of each for each channel."""

    epsilon: float = 1e-5

    def infer_dtypes(self, *dtypes: DType) -> Sequence[DType]:
        return [checks.float_type(dtype) for dtype in dtypes][:1]

    def infer_shapes(
        self, x: Value, scale: Value, bias: Value, mean: Value, variance: Value
    ) -> Sequence[Shape]:
        channels = self.split_shape(x.shape)[1] if checks.expect_min_rank("x", x, 1)[1:] else 1
        for name, value in {"scale": scale, "bias": bias, "mean": mean, "variance": variance}.items():
            checks.expect_shape(name, value, (channels,))
        return [x.shape]

    def expand(self, builder: Builder, x: Value, *statistics: Value) -> Sequence[Value]:
        wide = widen(builder, x)
        scale, bias, mean, variance = (
            per_channel(builder, self, cast(builder, value, wide.real_dtype), x.rank) for value in statistics
        )
        factor = builder.add(Div(), scale, deviation(builder, variance, self.epsilon))
        centred = builder.add(Sub(), wide, mean)
        y = cast(builder, affine(builder, centred, factor, bias), x.real_dtype)
        return [checked_by_channel(builder, self, y, x, *statistics)]


class TrailingNormalization(Op, domain=TRAIT):
    """Normalises over all the axes from `axis` on."""

    axis: int = -1
    epsilon: float = 1e-5

    def normalized_axes(self, rank: int) -> tuple[int, ...]:
        """`axis` and those after it, in a tensor of `rank` axes."""
        return tuple(range(checks.normal_axis(self.axis, rank), rank))


@function(rename={"bias": "b"})
class LayerNormalization(TrailingNormalization, domain=ONNX):
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias`.

    `scale` and `bias` broadcast to `x`.

    Also gives the mean and `1 / sqrt(variance + epsilon)`.
    """

    optional_outputs = True

    def infer_dtypes(self, x: DType, scale: DType, bias: DType | None = None) -> Sequence[DType]:
        return [checks.float_type(x, scale, bias), FLOAT32, FLOAT32]

    def infer_shapes(self, x: Value, scale: Value, bias: Value | None = None) -> Sequence[Shape]:
        checks.expect_broadcasts_to("scale", scale, x.shape)
        checks.expect_broadcasts_to("bias", bias, x.shape)
        count = len(self.normalized_axes(x.rank))
        reduced = x.shape[:-count] + (1,) * count
        return [x.shape, reduced, reduced]

    def expand(self, builder: Builder, x: Value, scale: Value, bias: Value | None = None) -> Sequence[Value]:
        standard, *statistics = standardize(builder, x, self.normalized_axes(x.rank), self.epsilon)
        fits = checks.surely_broadcast_to(x.shape, scale, bias)
        return [
            checked(builder, self, affine(builder, standard, scale, bias), x, scale, bias, fits=fits),
            *(cast(builder, each, FLOAT32) for each in statistics),
        ]


class RMSNormalization(TrailingNormalization, domain=ONNX):
    """`x / sqrt(mean(x * x) + epsilon) * scale`, in the type of `scale`."""

    def infer_dtypes(self, x: DType, scale: DType) -> Sequence[DType]:
        checks.float_type(x)
        return [checks.float_type(scale)]

    def infer_shapes(self, x: Value, scale: Value) -> Sequence[Shape]:
        self.normalized_axes(x.rank)
        checks.expect_broadcasts_to("scale", scale, x.shape)
        return [x.shape]

    def expand(self, builder: Builder, x: Value, scale: Value) -> Sequence[Value]:
        wide = widen(builder, x)
        axes = Value.of(self.normalized_axes(x.rank), INT64)
        power = builder.add(ReduceMean(), builder.add(Mul(), wide, wide), axes)
        unit = builder.add(Div(), wide, deviation(builder, power, self.epsilon))
        y = builder.add(Mul(), cast(builder, unit, scale.real_dtype), scale)
        return [checked(builder, self, y, x, scale, fits=checks.surely_broadcast_to(x.shape, scale))]


@function(rename={"x": "input", "bias": "b"})
class InstanceNormalization(OnFloats, Spatial, domain=ONNX, kw_only=True):
    """Standardises each channel of each sample, then applies that channel's `scale` and `bias`."""

    epsilon: float = 1e-5

    def infer_shapes(self, x: Value, scale: Value, bias: Value) -> Sequence[Shape]:
        _, channels, _ = self.split_shape(checks.expect_min_rank("x", x, 3))
        checks.expect_shape("scale", scale, (channels,))
        checks.expect_shape("bias", bias, (channels,))
        return [x.shape]

    def expand(self, builder: Builder, x: Value, scale: Value, bias: Value) -> Sequence[Value]:
        axes = range(1, x.rank - 1) if self.channels_last else range(2, x.rank)
        standard, _, _ = standardize(builder, x, axes, self.epsilon)
        y = affine(builder, standard, *(per_channel(builder, self, it, x.rank) for it in (scale, bias)))
        return [checked_by_channel(builder, self, y, x, scale, bias)]


def widen(builder: Builder, x: Value) -> Value:
    return cast(builder, x, FLOAT32) if x.real_dtype.itemsize < FLOAT32.itemsize else x


def per_channel(builder: Builder, op: Spatial, vector: Value, rank: int) -> Value:
    """`vector`, shaped to broadcast along the channels."""
    if op.channels_last or rank <= 2:
        return vector
    return builder.add(Unsqueeze(), vector, Value.of(range(1, rank - 1), INT64))


def checked_by_channel(builder: Builder, op: Spatial, result: Value, x: Value, *vectors: Value) -> Value:
    """`checked`, where each of `vectors` must have an entry for each channel of `x`."""
    channels = op.split_shape(x.shape)[1] if x.rank > 1 else 1
    fits = channels is not None and all(vector.shape == (channels,) for vector in vectors)
    return checked(builder, op, result, x, *vectors, fits=fits)


def deviation(builder: Builder, variance: Value, epsilon: float) -> Value:
    return builder.add(Sqrt(), builder.add(Add(), variance, Value.of(epsilon, variance.real_dtype)))


def affine(builder: Builder, x: Value, scale: Value, bias: Value | None) -> Value:
    scaled = builder.add(Mul(), x, scale)
    return builder.add(Add(), scaled, bias) if bias else scaled


def standardize(
    builder: Builder, x: Value, axes: Sequence[int], epsilon: float
) -> tuple[Value, Value, Value]:
    """`x` with mean 0 and variance 1 over `axes`, then the mean and the inverse of the deviation."""
    wide, listed = widen(builder, x), Value.of(axes, INT64)
    mean = builder.add(ReduceMean(), wide, listed)
    centred = builder.add(Sub(), wide, mean)
    variance = builder.add(ReduceMean(), builder.add(Mul(), centred, centred), listed)
    inverse = builder.add(Reciprocal(), deviation(builder, variance, epsilon))
    return cast(builder, builder.add(Mul(), centred, inverse), x.real_dtype), mean, inverse


class GroupNormalization(OnFloats, Spatial, domain=ONNX, kw_only=True):
    """Standardises each group of channels of each sample, then applies each channel's `scale` and `bias`."""

    num_groups: int
    epsilon: float = 1e-5

    def infer_shapes(self, x: Value, scale: Value, bias: Value) -> Sequence[Shape]:
        _, channels, _ = self.split_shape(checks.expect_min_rank("x", x, 2))
        checks.expect_at_least(1, num_groups=self.num_groups)
        checks.divide("the number of channels", channels, self.num_groups)
        checks.expect_shape("scale", scale, (channels,))
        checks.expect_shape("bias", bias, (channels,))
        return [x.shape]

    def expand(self, builder: Builder, x: Value, scale: Value, bias: Value) -> Sequence[Value] | None:
        _, channels, _ = self.split_shape(x.shape)
        if not isinstance(channels, int) or 0 in x.shape:
            return None
        group = [self.num_groups, channels // self.num_groups]
        if self.channels_last:
            sizes, axes = [0] * (x.rank - 1) + group, [*range(1, x.rank - 1), x.rank]
        else:
            sizes, axes = [0, self.num_groups, -1], [2]
        grouped = builder.add(Reshape(), x, Value.of(sizes, INT64))
        standard, _, _ = standardize(builder, grouped, axes, self.epsilon)
        restored = builder.add(Reshape(), standard, builder.add(ShapeOf(), x))
        y = affine(builder, restored, *(per_channel(builder, self, it, x.rank) for it in (scale, bias)))
        return [checked_by_channel(builder, self, y, x, scale, bias)]


class LRN(OnFloats, Spatial, domain=ONNX, kw_only=True):
    """`x / (bias + alpha / size * sum(x * x)) ** beta`, summed over `size` neighbouring channels."""

    size: int
    alpha: float = 1e-4
    beta: float = 0.75
    bias: float = 1.0

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        checks.expect_at_least(1, size=self.size)
        return [checks.expect_min_rank("x", x, 2)]


class ImageScaler(OnFloats, Spatial, domain=ONNX, kw_only=True):
    """`scale * x + bias`, where `bias` is empty or has a number for each channel."""

    scale: float = 1.0
    bias: tuple[float, ...] = ()

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        _, channels, _ = self.split_shape(checks.expect_min_rank("x", x, 3))
        if self.bias:
            checks.merge("the number of channels and of biases", channels, len(self.bias))
        return [x.shape]

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        bias = per_channel(builder, self, Value.of(self.bias, x.real_dtype), x.rank) if self.bias else None
        y = affine(builder, x, Value.of(self.scale, x.real_dtype), bias)
        return [checked(builder, self, y, x, fits=not bias or self.split_shape(x.shape)[1] == len(self.bias))]


class LpNormalization(AlongAxis, domain=ONNX):
    """Divides each line along `axis` by its L1 or L2 norm. A line of zeros stays so."""

    p: int = 2

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        checks.expect_choice("p", self.p, (1, 2))
        return super().infer_shapes(x)

    def expand(self, builder: Builder, x: Value) -> Sequence[Value] | None:
        if x.real_dtype != FLOAT32:
            return None
        reduction = ReduceL1() if self.p == 1 else ReduceL2()
        norm = builder.add(reduction, x, Value.of([self.axis], INT64))
        is_zero = builder.add(Equal(), norm, Value.of(0, FLOAT32))
        return [builder.add(Div(), x, builder.add(Where(), is_zero, Value.of(1, FLOAT32), norm))]


@function(rename={"bias": "b", "mean": "input_mean", "variance": "input_var"}, outputs="all")
class TrainingBatchNormalization(Op, domain=LANEWISE):
    """BatchNormalization of a channels-first `x` by its own statistics.

    Also gives `mean` and `variance`, each moved `1 - momentum` of the way towards those of `x`.
    """

    epsilon: float = 1e-5
    momentum: float = 0.9

    optional_outputs = True

    def infer_dtypes(
        self, x: DType, scale: DType, bias: DType, mean: DType, variance: DType
    ) -> Sequence[DType]:
        return [*BatchNormalization().infer_dtypes(x, scale, bias, mean, variance), mean, variance]

    def infer_shapes(
        self, x: Value, scale: Value, bias: Value, mean: Value, variance: Value
    ) -> Sequence[Shape]:
        (shape,) = BatchNormalization().infer_shapes(x, scale, bias, mean, variance)
        return [shape, mean.shape, variance.shape]
