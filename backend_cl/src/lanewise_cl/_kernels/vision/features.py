"""The stencils of the Canny and FAST detectors, and the image operators that this backend refuses."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.plugin import Call, Op
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._kernels.vision.stencils import StencilKernel
from lanewise_cl._launch import Launch


@implements(ops.EdgePeaks)
class EdgePeaks(StencilKernel[ops.EdgePeaks]):
    name = "edge_peaks"

    def launches(self, call: Call) -> Iterable[Launch]:
        op = self.node.op
        numbers = (*op.levels, int(op.norm == "l2"), op.MAX_GRADIENT, op.TAN_22_5, op.WEAK, op.STRONG)
        return [self.whole(call).launch("edge_peaks", call.inputs[1], numbers)]


@implements(ops.RingContrast)
class RingContrast(StencilKernel[ops.RingContrast]):
    name = "ring_contrast"

    def launches(self, call: Call) -> Iterable[Launch]:
        return [self.whole(call).launch("fast", self.node.op.threshold, function=self.name)]


@implements(ops.StrictMaxima)
class StrictMaxima(StencilKernel[ops.StrictMaxima]):
    name = "strict_maxima"

    def launches(self, call: Call) -> Iterable[Launch]:
        return [self.whole(call).launch("fast", function=self.name)]


@implements(
    ops.Histogram,
    ops.EqualizingTable,
    ops.MeanStd,
    ops.MinMaxLocation,
    refuses=lambda node, device: "it reduces a whole image to a few numbers",
)
@implements(
    ops.TraceEdges,
    ops.ConnectedComponents,
    ops.Integral,
    refuses=lambda node, device: "it is sequential by nature",
)
class Sequential(DeviceKernel[Op]):
    """Refuses every node. It is in the table only so that `explain` can give the reason."""
