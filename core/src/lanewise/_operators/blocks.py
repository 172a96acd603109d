"""Operators that move blocks of pixels between the channels and the spatial axes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, TRAIT, Builder, Dim, Op, Shape, Spatial, Value, function, one_type
from .checks import INT64
from .elementwise import Div, Mul
from .geometry import Geometry, Sliding
from .shape import Reshape, Transpose
from .structural import Sizes, checked


@function(rename={"x": "input"})
class BlockMove(Spatial, domain=TRAIT, kw_only=True):
    """A block lies along the channels as (row, column, channel) for "DCR", or else (channel, row, column)."""

    blocksize: int
    mode: str = "DCR"

    moves_data = True

    def image_dims(self, x: Value) -> tuple[Dim, Dim, Shape]:
        """The batch, the channels and the two spatial sizes of `x`. Also checks the attributes."""
        checks.expect_choice("mode", self.mode, ("DCR", "CRD"))
        checks.expect_at_least(1, blocksize=self.blocksize)
        return self.split_shape(checks.expect_rank("x", x, 4))

    def rearrange(self, builder: Builder, x: Value, *, to_space: bool) -> Sequence[Value] | None:
        """Splits each axis into its factors, transposes those, and joins them again."""
        (result,) = self.infer_shapes(x)
        if result is None or 0 in result[1:]:
            return None
        # The factors are the batch, the channel, a block's y and x, and the row and column within the block.
        depth = "rsc" if self.mode == "DCR" else "crs"
        deep = ("n", "y", "x", depth) if self.channels_last else ("n", depth, "y", "x")
        wide = ("n", "yr", "xs", "c") if self.channels_last else ("n", "c", "yr", "xs")
        source, target = (deep, wide) if to_space else (wide, deep)
        split, joined = "".join(source), "".join(target)
        cut = builder.add(Reshape(allowzero=True), x, self._sizes(builder, x, source, split))
        moved = builder.add(Transpose(tuple(map(split.index, joined))), cut)
        y = builder.add(Reshape(allowzero=True), moved, self._sizes(builder, x, source, target))
        return [checked(builder, self, y, x, fits=all(isinstance(dim, int) for dim in result[1:]))]

    def _sizes(self, builder: Builder, x: Value, have: Sequence[str], want: Sequence[str]) -> Value:
        """The sizes of axes that are made of the factors in `want`. `have` lists those of the axes of `x`."""

        def block_part(factors: str) -> int:
            return math.prod(self.blocksize for factor in factors if factor in "rs")

        axes = {factor: axis for axis, factors in enumerate(have) for factor in factors if factor not in "rs"}
        origins = [axes.get(factors.strip("rs")) for factors in want]
        sizes = builder.add(Sizes(tuple(1 if at is None else (0, at) for at in origins), INT64), x)
        divisors = [1 if at is None else block_part(have[at]) for at in origins]
        sizes = builder.add(Div(), sizes, Value.of(divisors, INT64))
        return builder.add(Mul(), sizes, Value.of(list(map(block_part, want)), INT64))


class DepthToSpace(BlockMove, domain=ONNX):
    """Spreads the channels of each pixel over a square block of pixels."""

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        batch, channels, spatial = self.image_dims(x)
        channels = checks.divide("the number of channels", channels, self.blocksize**2)
        return [self.join_shape(batch, channels, [checks.product((dim, self.blocksize)) for dim in spatial])]

    def expand(self, builder: Builder, x: Value) -> Sequence[Value] | None:
        return self.rearrange(builder, x, to_space=True)


class SpaceToDepth(BlockMove, domain=ONNX):
    """Gathers each square block of pixels into the channels of one."""

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        batch, channels, spatial = self.image_dims(x)
        blocks = [checks.divide("each spatial size", dim, self.blocksize) for dim in spatial]
        return [self.join_shape(batch, checks.product((channels, self.blocksize**2)), blocks)]

    def expand(self, builder: Builder, x: Value) -> Sequence[Value] | None:
        return self.rearrange(builder, x, to_space=False)


@function(rename={"x": "input"}, image_shape="as_sizes", block_shape="as_sizes")
class Col2Im(Op, domain=ONNX):
    """Adds sliding blocks, `(batch, channels * block size, blocks)`, into a channels-first image."""

    strides: tuple[int, ...] = ()
    dilations: tuple[int, ...] = ()
    pads: tuple[int, ...] = ()

    shape_inputs = (1, 2)
    infer_dtypes = one_type(checks.number_type, image_shape=1, block_shape=2)

    def infer_shapes(self, x: Value, image_shape: Value, block_shape: Value) -> Sequence[Shape]:
        batch, rows, blocks = checks.expect_rank("x", x, 3)
        image = checks.vector("image_shape", image_shape)
        if not (image_shape.is_constant and block_shape.is_constant):
            return [(batch, None, *image)]
        geometry = self.geometry(x, image_shape, block_shape)
        checks.merge("the blocks given and those that fit", blocks, math.prod(geometry.output))
        return [(batch, checks.divide("the second axis of x", rows, math.prod(geometry.kernel)), *image)]

    def geometry(self, x: Value, image_shape: Value, block_shape: Value) -> Geometry:
        """The window that cut the blocks from the image. Takes the node's inputs."""
        image, block = image_shape.ints(), block_shape.ints()
        if not image or len(image) != len(block):
            raise ModelError(f"blocks of shape {block} do not fit an image of shape {image}")
        return Sliding(strides=self.strides, dilations=self.dilations, pads=self.pads).slide(image, block)
