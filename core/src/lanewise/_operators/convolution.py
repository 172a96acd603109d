"""Convolutions over any number of spatial axes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise._errors import ModelError
from lanewise._ir.size import max_size

from . import checks
from .base import ONNX, TRAIT, Dim, Node, OnFloats, Op, Shape, Value, function
from .geometry import Geometry, Sliding, WindowAxis, per_axis


@function(rename={"weights": "w", "bias": "b"}, omit="kernel_shape")
class Convolution(OnFloats, Sliding, domain=TRAIT, kw_only=True):
    """`group` cuts the channels into so many groups, each with weights of its own.

    The weights give the kernel's shape, so `kernel_shape` may be empty.
    """

    group: int = 1

    is_heavy = True

    def infer_shapes(self, x: Value, weights: Value, bias: Value | None = None) -> Sequence[Shape]:
        checks.expect_at_least(1, group=self.group)
        checks.expect_min_rank("the weights", weights, 3)
        shape = (None,) * weights.rank if x.type.shape is None else checks.expect_rank("x", x, weights.rank)
        batch, channels, spatial = self.split_shape(shape)
        if self.kernel_shape:
            checks.expect_shape("the weights", weights, (None, None, *self.kernel_shape))
        checks.divide("the first axis of the weights", weights.shape[0], self.group)
        taken, given = self.channel_counts(weights.shape)
        if checks.differ(channels, taken):
            raise ModelError(
                f"x has {channels} channels, but with group={self.group} the weights take {taken}"
            )
        checks.expect_shape("the bias", bias, (given,))
        return [self.join_shape(batch, given, self.output_dims(spatial, weights.shape[2:]))]

    def channel_counts(self, weights: Shape) -> tuple[Dim, Dim]:
        """The channels that weights of this shape take and give."""
        return checks.product((weights[1], self.group)), weights[0]

    def geometry(self, x: Value, weights: Value, *_: Value | None) -> Geometry:
        """Takes the node's inputs, at concrete shapes."""
        return self.resolve(x, weights.sizes[2:])

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.output.sizes) * math.prod(node.inputs[1].sizes[1:])


class Conv(Convolution, domain=ONNX):
    """Cross-correlation with weights of shape `(output channels, input channels / group, *kernel)`."""


@function(output_padding="per_axis(x)")
class ConvTranspose(Convolution, domain=ONNX, kw_only=True):
    """The gradient of Conv, with weights of shape `(input channels, output channels / group, *kernel)`.

    Padding is cut from the result, and `output_padding` is added to its end. `output_shape` gives the
    spatial sizes outright, and the padding then follows from them.
    """

    output_padding: tuple[int, ...] = ()
    output_shape: tuple[int, ...] = ()

    def channel_counts(self, weights: Shape) -> tuple[Dim, Dim]:
        return weights[0], checks.product((weights[1], self.group))

    def window_axes(self, kernel: Sequence[int]) -> list[WindowAxis]:
        per_axis("output_padding", self.output_padding, len(kernel), minimum=0)
        per_axis("output_shape", self.output_shape, len(kernel), minimum=0)
        return super().window_axes(kernel)

    def place(self, index: int, axis: WindowAxis, size: int) -> tuple[int, int, int]:
        extra = self.output_padding[index] if self.output_padding else 0
        full = (size - 1) * axis.stride + axis.extent
        if not self.output_shape and not self.auto_pad.startswith("SAME"):
            return full + extra - axis.before - axis.after, axis.before, axis.after - extra
        output = self.output_shape[index] if self.output_shape else size * axis.stride
        before, _ = self.share_padding(max_size(full + extra - output, 0))
        return output, before, full - before - output

    def keeps_size(self, axis: WindowAxis) -> bool:
        return not self.output_shape and not any(self.output_padding) and super().keeps_size(axis)

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.inputs[0].sizes) * math.prod(node.inputs[1].sizes[1:])
