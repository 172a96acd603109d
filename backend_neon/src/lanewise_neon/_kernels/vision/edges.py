"""Lowers the steps of Canny's detector after its gradients."""

from __future__ import annotations

from lanewise.plugin import Node
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.vision.bit_rows import bits_above
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._kernels.vision.stencils import stencil_stage


@lowers(ops.EdgePeaks)
def edge_peaks(node: Node[ops.EdgePeaks], builder: PipelineBuilder) -> list[Plane]:
    op, (low, high) = node.op, node.op.levels
    fields = {
        "low": low,
        "high": high,
        "is_l2": op.norm == "l2",
        "max_gradient": op.MAX_GRADIENT,
        "tan_22_5": op.TAN_22_5,
        "weak": op.WEAK,
        "strong": op.STRONG,
    }
    return stencil_stage(node, builder, "edge_peaks", "edge_peaks_params", 0.5, **fields)


@lowers(ops.TraceEdges, ends_group=lambda node: True)
def trace_edges(node: Node[ops.TraceEdges], builder: PipelineBuilder) -> Plane:
    """The search is serial, and so works on bits. Threads share the stages before and after it."""
    height, width = node.output.sizes[:2]
    sizes = {"height": height, "width": width}
    peaks, strong = (bits_above(node.inputs[0], level, builder) for level in (0, 127))
    search_bytes = builder.device.size("image_spread_edges_bytes", **sizes)
    search = PlaneAccess.anywhere(Plane(1, search_bytes, is_kept=True))
    builder.add("spread_edges", "bit_rows_params", [peaks, strong], search, 1, **sizes)
    edges = PlaneAccess.anywhere(Plane.like(node.output))
    return builder.add("paint_edges", "bit_rows_params", [peaks, search], edges, width, 1, 0.1, **sizes)
