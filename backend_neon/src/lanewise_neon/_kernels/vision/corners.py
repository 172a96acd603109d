"""Corners, whose number the data decides. A pipeline lists the candidates, to be sorted and thinned."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import lanewise as lw
from lanewise.plugin import Array, Builder, DType, Node, Op, Program, Shape, Value, is_a, max_size, min_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._kernels.vision.stencils import stencil_stage
from lanewise_neon._link import Linker, NodeKernel, Step, ceil_div, run_now
from lanewise_neon._native import lib
from lanewise_neon._registry import implements


@lowers(ops.RingContrast)
def ring_contrast(node: Node[ops.RingContrast], builder: PipelineBuilder) -> list[Plane]:
    return stencil_stage(
        node, builder, "ring_contrast", "ring_contrast_params", 0.5, threshold=node.op.threshold
    )


@implements(ops.SelectCorners, refuses=lambda node, device: None)
def claim(node: Node[Op], device: Device) -> None:
    """It needs no kernel, since `list_then_space` replaces it."""


def list_then_space(node: Node[ops.SelectCorners], program: Program) -> Sequence[Node[Op]]:
    """Only the second node is sized by data. So the first can be in a template, and share strips."""
    builder, strengths = Builder(node.name), node.inputs[0]
    are_apart = is_a(program.producers.get(strengths), ops.SuppressNonMaxima, ops.StrictMaxima)
    candidates = builder.add(ListCandidates(node.op, are_apart), strengths)
    return [*builder.nodes, Node(SpaceCandidates(node.op), [candidates], node.outputs, node.name)]


class ListCandidates(ops.ImageOp, domain="neon", register=False):
    """For each pair of rows, a list of the pixels that have a strength. corners_params.h describes it."""

    selection: ops.SelectCorners
    are_apart: bool  # No two of them touch, so a list can be shorter.

    accepts = ops.SelectCorners.accepts

    def infer_dtypes(self, strengths: DType) -> Sequence[DType]:
        return [np.dtype(np.uint64)]

    def infer_shapes(self, strengths: Value) -> Sequence[Shape]:
        if not strengths.type.is_concrete:
            return [(None, None)]
        height, width = strengths.sizes[:2]
        if height * width >= 2**32 or max_size(height, width) >= 2**24:
            raise lw.UnsupportedError("neon finds corners in under 2**32 pixels, with sides under 2**24")
        most = ceil_div(width, 2) if self.are_apart else 2 * width
        return [(ceil_div(height, 2) * min_size(width, 1), lib.CORNER_LIST_HEADER + most)]

    def parts(self) -> Sequence[Op]:
        return [self.selection]


@lowers(ListCandidates, ends_group=lambda node: True)
def list_candidates(node: Node[ListCandidates], builder: PipelineBuilder) -> Plane:
    strengths, lists = node.inputs[0], Plane.like(node.output)
    height, width = strengths.sizes[:2]
    pairs = PlaneAccess.anywhere(builder.plane(strengths), RowMap(lists.height, height, 2, 0, 2))
    name = "list_byte_corners" if strengths.dtype == np.uint8 else "list_corners"
    return builder.add(name, "", [pairs], PlaneAccess.anywhere(lists), width, 1, 0.2)


class SpaceCandidates(Op, domain="neon", register=False):
    selection: ops.SelectCorners

    sized_by_data = True

    def infer_dtypes(self, candidates: DType) -> Sequence[DType]:
        return [np.dtype(np.float32)]

    def infer_shapes(self, candidates: Value) -> Sequence[Shape]:
        return [(None, 3)]

    def parts(self) -> Sequence[Op]:
        return [self.selection]


@implements(SpaceCandidates, refuses=lambda node, device: None)
class SpaceCorners(NodeKernel[SpaceCandidates]):
    name = "space_corners"

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        lists = np.asarray(inputs[0])
        if not lists.size:
            return [np.empty((0, 3), np.float32)]
        counts, width = lists[:, 0].astype(np.intp), int(lists[0, 1])
        starts = np.arange(len(lists)) * lists.shape[1] + lib.CORNER_LIST_HEADER
        places = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        return [self._spaced(np.sort(lists.take(places)), 2 * len(lists), width)]

    def _spaced(self, keys: Array, height: int, width: int) -> Array:
        """The corners that are not too near a stronger one."""
        op = self.op.selection
        sizes = {
            "height": height,
            "width": width,
            "count": len(keys),
            "margin": op.margin,
            "zero_point": op.zero_point,
            "min_distance": op.min_distance,
        }
        lists_bytes = self.device.size("corner_lists_bytes", **sizes)
        corners, found = np.empty((len(keys), 3), np.float32), np.zeros(1, np.uint32)
        arrays = {"keys": keys, "corners": corners, "lists": np.zeros(lists_bytes, np.uint8), "found": found}

        def step(linker: Linker) -> Step:
            fields = sizes | {name: linker.array(array) for name, array in arrays.items()}
            return Step("space_corners", linker.params("space_corners_params", **fields), 1)

        run_now(self.device, step)
        return corners[: found[0]].copy()
