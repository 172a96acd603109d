"""Operators that read a channels-first image at coordinates that come from data."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, DType, Node, OnFloats, Op, Shape, Value, function, one_type
from .convolution import Conv
from .geometry import PER_AXIS
from .integer import recast


class GridSample(Op, domain=ONNX):
    """Samples `x` at each point of `grid`, which is `(batch, *output sizes, spatial axes)`.

    A point lists its coordinates from the last axis to the first. -1 and 1 are the image's outer edges, or
    with `align_corners` the centres of its first and last pixels.
    """

    mode: str = "linear"
    padding_mode: str = "zeros"
    align_corners: bool = False

    def infer_dtypes(self, x: DType, grid: DType) -> Sequence[DType]:
        checks.expect_choice("mode", self.mode, ("nearest", "linear", "cubic"))
        checks.expect_choice("padding_mode", self.padding_mode, ("zeros", "border", "reflection"))
        checks.float_type(grid)
        return [checks.number_type(x)]

    def infer_shapes(self, x: Value, grid: Value) -> Sequence[Shape]:
        batch, channels, *spatial = _image(x)
        checks.expect_shape("grid", grid, (batch, *(None,) * len(spatial), len(spatial)))
        return [(batch, channels, *grid.shape[1:-1])]


@function(size="as_sizes")
class AffineGrid(Op, domain=ONNX):
    """The grid for GridSample that applies each matrix of `theta` to an image of shape `size`."""

    align_corners: bool = False

    shape_inputs = (1,)
    infer_dtypes = one_type(checks.float_type, size=1)

    def infer_shapes(self, theta: Value, size: Value) -> Sequence[Shape]:
        checks.expect_choice("the length of size", len(checks.vector("size", size)), (4, 5))
        batch, _, *spatial = size.dims()
        checks.expect_shape("theta", theta, (batch, len(spatial), len(spatial) + 1))
        return [(batch, *spatial, len(spatial))]


class RoiAlign(Op, domain=ONNX):
    """Resamples each region `(x1, y1, x2, y2)` of `rois`, in the image that `batch_indices` names.

    Each output pools `sampling_ratio` squared bilinear samples; with 0, about one for each pixel it covers.
    """

    output_height: int = 1
    output_width: int = 1
    mode: str = "avg"
    sampling_ratio: int = 0
    spatial_scale: float = 1.0
    coordinate_transformation_mode: str = "half_pixel"

    infer_dtypes = one_type(checks.float_type, batch_indices=2)

    def infer_shapes(self, x: Value, rois: Value, batch_indices: Value) -> Sequence[Shape]:
        checks.expect_choice("mode", self.mode, ("avg", "max"))
        transformations = ("half_pixel", "output_half_pixel")
        checks.expect_choice(
            "coordinate_transformation_mode", self.coordinate_transformation_mode, transformations
        )
        checks.expect_at_least(1, output_height=self.output_height, output_width=self.output_width)
        checks.expect_at_least(0, sampling_ratio=self.sampling_ratio)
        checks.expect_rank("x", x, 4)
        checks.expect_shape("rois", rois, (None, 4))
        checks.expect_shape("batch_indices", batch_indices, rois.shape[:1])
        return [(rois.shape[0], _image(x)[1], self.output_height, self.output_width)]


class MaxRoiPool(OnFloats, domain=ONNX):
    """Cuts each region `(image, x1, y1, x2, y2)` into `pooled_shape` bins, and takes the maximum of each."""

    pooled_shape: tuple[int, ...]
    spatial_scale: float = 1.0

    def infer_shapes(self, x: Value, rois: Value) -> Sequence[Shape]:
        checks.expect_choice("the length of pooled_shape", len(self.pooled_shape), (2,))
        checks.expect_at_least(1, pooled_shape=self.pooled_shape)
        checks.expect_shape("rois", rois, (None, 5))
        return [(rois.shape[0], checks.expect_rank("x", x, 4)[1], *self.pooled_shape)]


@function(rename={"weights": "w", "bias": "b"}, omit="kernel_shape", **PER_AXIS)
class DeformConv(OnFloats, domain=ONNX, kw_only=True):
    """A Conv whose taps are moved by `offset` and weighted by `mask`, anew for each output position.

    The channels of `offset` run over (offset group, tap, spatial axis), and `mask`'s over the first two.
    """

    kernel_shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    dilations: tuple[int, ...] = ()
    pads: tuple[int, ...] = ()
    group: int = 1
    offset_group: int = 1

    is_heavy = True

    @property
    def rigid(self) -> Conv:
        """The convolution that this is where the offsets are zero."""
        return recast(self, Conv)

    def infer_shapes(
        self, x: Value, weights: Value, offset: Value, bias: Value | None = None, mask: Value | None = None
    ) -> Sequence[Shape]:
        (shape,) = self.rigid.infer_shapes(x, weights, bias)
        batch, _, *spatial = shape
        checks.expect_at_least(1, offset_group=self.offset_group)
        checks.divide("the number of channels", _image(x)[1], self.offset_group)
        taps = checks.product((self.offset_group, *weights.shape[2:]))
        checks.expect_shape("offset", offset, (batch, checks.product((taps, len(spatial))), *spatial))
        checks.expect_shape("mask", mask, (batch, taps, *spatial))
        return [shape]

    def flops(self, node: Node[Op]) -> int:
        return self.rigid.flops(node)


def _image(x: Value) -> Shape:
    if 0 in checks.expect_min_rank("x", x, 3)[2:]:
        raise ModelError("it cannot sample an empty image")
    return x.shape
