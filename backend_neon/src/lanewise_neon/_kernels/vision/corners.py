"""Corners, whose number the data decides. A pipeline lists the candidates, to be sorted and thinned."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import lanewise as lw
from lanewise.plugin import Array, Builder, Call, DType, Node, Op, Program, Shape, Value, is_a, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.vision.pipeline import ImagePipeline
from lanewise_neon._kernels.vision.planes import Plane
from lanewise_neon._kernels.vision.stage import PipelineBuilder
from lanewise_neon._link import Linker, NodeKernel, Step, run_now
from lanewise_neon._native import lib
from lanewise_neon._registry import implements


def _needs_strips(node: Node[Op], device: Device) -> str | None:
    return None if device.runs_strips else "runs only in strips, which are off"


@implements(ops.HarrisCorners, refuses=_needs_strips)
@implements(ops.SelectCorners, refuses=lambda node, device: None)
def claim(node: Node[Op], device: Device) -> None:
    """These need no kernel, since `in_two_steps` replaces them."""


def in_two_steps(node: Node[Op]) -> Sequence[Node[Op]]:
    """Only the second step is sized by data. So the first, which reads the image, can be in a template."""
    builder, image = Builder(node.name), node.inputs[0]
    candidates = builder.add(ListCandidates(node.op), image)
    selection = _expanded(node.op, image)[-1].op
    assert is_a(selection, ops.SelectCorners)
    return [*builder.nodes, Node(SpaceCandidates(selection), [candidates], node.outputs, node.name)]


def _expanded(detector: Op, image: Value) -> Sequence[Node[Op]]:
    """A detector's stencils, and last its `SelectCorners`."""
    builder = Builder()
    if detector.expand(builder, image) is None:
        builder.add(detector, image)
    return builder.nodes


class ListCandidates(Op, domain="neon", register=False):
    """A header, and then a key for each pixel that has a strength. corners_params.h describes both."""

    detector: Op

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [np.dtype(np.uint64)]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        *stencils, selection = _expanded(self.detector, image)
        if not selection.inputs[0].type.is_concrete:
            return [(None,)]
        height, width = selection.inputs[0].sizes[:2]
        if height * width >= 2**32 or max_size(height, width) >= 2**24:
            raise lw.UnsupportedError("neon finds corners in under 2**32 pixels, with sides under 2**24")
        # After suppression no two candidates touch.
        most = math.prod((side + 1) // 2 if stencils else side for side in (height, width))
        return [(lib.CORNER_LIST_HEADER + most,)]

    def parts(self) -> Sequence[Op]:
        return [self.detector]


class SpaceCandidates(Op, domain="neon", register=False):
    selection: ops.SelectCorners

    sized_by_data = True

    def infer_dtypes(self, candidates: DType) -> Sequence[DType]:
        return [np.dtype(np.float32)]

    def infer_shapes(self, candidates: Value) -> Sequence[Shape]:
        return [(None, 3)]

    def parts(self) -> Sequence[Op]:
        return [self.selection]


@implements(ListCandidates, refuses=lambda node, device: None)
class CandidatePipeline(ImagePipeline):
    def __init__(self, node: Node[ListCandidates], device: Device) -> None:
        *stencils, selection = _expanded(node.op.detector, node.inputs[0])
        strengths = selection.inputs[0]
        self._height, self._width = strengths.sizes[:2]
        builder = PipelineBuilder(Program(node.inputs, tuple(stencils), (strengths,)), device)
        if strengths.type.size_bytes:
            # All rows start at the header.
            keys = Plane(self._height, 0, node.output, lambda stride_of: (0, 0))
            builder.add("collect_corners", "", [builder.plane(strengths)], keys, self._width)
        super().__init__(node, builder.stages, device)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        start = linker.operand(call.outputs[0])
        params = linker.params("corner_list_params", list=start, height=self._height, width=self._width)
        return [Step("start_corner_list", params, 1), *(super().steps(call, linker) if self._stages else ())]


@implements(SpaceCandidates, refuses=lambda node, device: None)
class SpaceCorners(NodeKernel[SpaceCandidates]):
    name = "space_corners"

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        listed, start = np.asarray(inputs[0]), lib.CORNER_LIST_HEADER
        count, height, width = listed[:start].tolist()
        return [self._spaced(np.sort(listed[start : start + count]), height, width)]

    def _spaced(self, keys: Array, height: int, width: int) -> Array:
        """The corners that are not too near a stronger one."""
        op = self.op.selection
        sizes = {
            "height": height,
            "width": width,
            "count": len(keys),
            "margin": op.margin,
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
