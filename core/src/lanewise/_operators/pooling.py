"""Pooling over a sliding window or the whole of each channel, and the inverse of MaxPool."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise._errors import ModelError, UnsupportedError
from lanewise._ir.size import max_size, min_size

from . import checks
from .base import ONNX, TRAIT, Builder, DType, Node, OnFloats, Op, Shape, Spatial, Value, function, one_type
from .checks import INT64
from .convolution import ConvTranspose
from .geometry import PER_AXIS, Geometry, Sliding, WindowAxis
from .reduce import ReduceMax, ReduceMean


class Pool(OnFloats, Sliding, domain=TRAIT, kw_only=True):
    """`ceil_mode` adds a last window that overhangs the end, if it starts before the padding there."""

    ceil_mode: bool = False

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        if not self.kernel_shape:
            raise ModelError("it needs a kernel_shape")
        batch, channels, spatial = self.split_shape(checks.expect_min_rank("x", x, 3))
        if 0 in spatial:
            raise ModelError("it cannot pool over an empty axis")
        return [self.join_shape(batch, channels, self.output_dims(spatial, self.kernel_shape))]

    def count_windows(self, axis: WindowAxis, size: int) -> int:
        count = -((axis.extent - axis.before - size - axis.after) // axis.stride) + 1
        if not self.ceil_mode or count < 1:
            return super().count_windows(axis, size)
        starts = -(-(axis.before + size) // axis.stride)  # Of windows, before the padding at the end.
        return max_size(count - 1, min_size(count, starts))

    def geometry(self, x: Value) -> Geometry:
        """Takes the node's input, at a concrete shape."""
        return self.resolve(x, self.kernel_shape)

    def flops(self, node: Node[Op]) -> int:
        return math.prod(node.output.sizes) * math.prod(self.kernel_shape)


@function(omit="storage_order")
@function("max_pool_with_indices", outputs="all")
class MaxPool(Pool, domain=ONNX, kw_only=True):
    """The largest element of each window.

    Also gives its index in the flattened, channels-first `x`. With `storage_order`, that index runs over the
    spatial axes in column-major order.
    """

    storage_order: bool = False

    moves_data = True
    optional_outputs = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [checks.number_type(x), INT64]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [*super().infer_shapes(x)] * 2


class AveragePool(Pool, domain=ONNX, kw_only=True):
    """The mean of each window. With `count_include_pad`, the padding counts as zeros."""

    count_include_pad: bool = False

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        if self.count_include_pad and self.ceil_mode and max(self.dilations, default=1) > 1:
            raise UnsupportedError(
                "with dilations, ceil_mode and count_include_pad together, ONNX's reference and its "
                "runtimes disagree on whether an overhanging tap counts"
            )
        return super().infer_shapes(x)


class GlobalPool(OnFloats, Spatial, domain=TRAIT):
    """Reduces each spatial axis to size 1."""

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        batch, channels, spatial = self.split_shape(checks.expect_min_rank("x", x, 3))
        return [self.join_shape(batch, channels, (1,) * len(spatial))]

    def spatial_axes(self, rank: int) -> tuple[int, ...]:
        """The axes that are pooled, in a tensor of `rank` axes."""
        return tuple(range(1, rank - 1) if self.channels_last else range(2, rank))

    def flops(self, node: Node[Op]) -> int:
        return math.prod(node.inputs[0].sizes)


class GlobalAveragePool(GlobalPool, domain=ONNX):
    """The mean of each channel."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(ReduceMean(), x, Value.of(self.spatial_axes(x.rank), INT64))]


class GlobalMaxPool(GlobalPool, domain=ONNX):
    """The largest element of each channel."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        return [builder.add(ReduceMax(), x, Value.of(self.spatial_axes(x.rank), INT64))]


class LpPool(Pool, domain=ONNX, kw_only=True):
    """The `p`-norm of each window."""

    p: float = 2

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        checks.expect_positive("p", self.p)
        return super().infer_shapes(x)


class GlobalLpPool(GlobalPool, domain=ONNX, kw_only=True):
    """The `p`-norm of each channel."""

    p: float = 2

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        checks.expect_positive("p", self.p)
        return super().infer_shapes(x)


@function(rename={"indices": "i"}, output_shape="as_sizes", **PER_AXIS)
class MaxUnpool(Op, domain=ONNX):
    """Zeros, with each element of a channels-first `x` at the flat index that MaxPool gave for it."""

    kernel_shape: tuple[int, ...]
    strides: tuple[int, ...] = ()
    pads: tuple[int, ...] = ()

    shape_inputs = (2,)
    infer_dtypes = one_type(checks.number_type, indices=1, output_shape=2)

    def infer_shapes(self, x: Value, indices: Value, output_shape: Value | None = None) -> Sequence[Shape]:
        checks.expect_shape("indices", indices, checks.expect_min_rank("x", x, 3))
        checks.expect_shape("output_shape", output_shape, (x.rank,))
        inverse = ConvTranspose(strides=self.strides, pads=self.pads)
        spatial = inverse.output_dims(x.shape[2:], self.kernel_shape)
        return [output_shape.dims() if output_shape else (*x.shape[:2], *spatial)]
