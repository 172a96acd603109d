"""Histograms, means and extremes, which are reductions, and the integral image."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.plugin import Call, Needs, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import ITEM_TYPES, input_of
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._link import Linker, NodeKernel, Step, reserve_scratch
from lanewise_neon._native import ffi
from lanewise_neon._registry import implements

_COUNTS_BYTES = 256 * ffi.sizeof("uint32_t")


def _reduced(
    node: Node[Op],
    builder: PipelineBuilder,
    stages: tuple[str, str],
    channel_bytes: int,
    cycles: float,
    *,
    rereads: bool = False,
    bins: int = 0,
) -> Sequence[Plane]:
    """The first of `stages` gives `channel_bytes` for each band and channel, and the second combines those.

    `cycles` is the cost of an element. A second stage that `rereads` the image gets that as well.
    """
    (image,), (reduction, combination) = node.inputs, stages
    (height, width), channels, plane = image.sizes[:2], channels_of(image), builder.plane(image)
    fields = {
        "type": ITEM_TYPES[image.dtype],
        "item_bytes": image.dtype.itemsize,
        "height": height,
        "width": width,
        "channels": channels,
        "bins": bins,
    }
    partials = builder.add_reduction(
        reduction, "statistics_params", [plane], channels * channel_bytes, width, channels * cycles, **fields
    )
    inputs = [partials, PlaneAccess.anywhere(plane)] if rereads else [partials]
    outputs = list(map(Plane.dense, node.outputs))
    builder.add(
        combination, "statistics_params", inputs, list(map(PlaneAccess.anywhere, outputs)), 1, **fields
    )
    return outputs


@lowers(ops.Histogram, ends_group=lambda node: True)
def histogram(node: Node[ops.Histogram], builder: PipelineBuilder) -> Sequence[Plane]:
    return _reduced(node, builder, ("count_levels", "histogram"), _COUNTS_BYTES, 1, bins=node.op.bins)


@lowers(ops.EqualizingTable, ends_group=lambda node: True)
def equalizing_table(node: Node[Op], builder: PipelineBuilder) -> Sequence[Plane]:
    return _reduced(node, builder, ("count_levels", "equalizing_table"), _COUNTS_BYTES, 1)


@lowers(ops.MeanStd, ends_group=lambda node: True)
def mean_std(node: Node[Op], builder: PipelineBuilder) -> Sequence[Plane]:
    return _reduced(node, builder, ("moments", "mean_std"), ffi.sizeof("moments"), 0.1)


@lowers(ops.MinMaxLocation, whole=lambda node: node.inputs, ends_group=lambda node: True)
def min_max_location(node: Node[Op], builder: PipelineBuilder) -> Sequence[Plane]:
    return _reduced(
        node, builder, ("extremes", "min_max_location"), ffi.sizeof("extremes"), 0.05, rereads=True
    )


@implements(ops.Integral, refuses=lambda node, device: None)
class Integral(NodeKernel[ops.Integral]):
    """Each row needs the one above, so it cannot be a stage."""

    name = "integral"

    @property
    def _sizes(self) -> dict[str, int]:
        (image,) = self.node.inputs
        return {"height": image.sizes[0], "width": image.sizes[1], "channels": channels_of(image)}

    def configure(self) -> Needs:
        thread_bytes = self.device.size("integral_scratch_bytes", **self._sizes)
        return Needs(reserve_scratch(self.device, thread_bytes), gaps={self.node.inputs[0]: [0]})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = input_of(call, 0), call.outputs[0]
        places = {"x": linker.operand(x), "y": linker.operand(y), "x_stride": x.place.strides[0]}
        return [Step("integral", linker.params("integral_params", **places, **self._sizes), 1)]
