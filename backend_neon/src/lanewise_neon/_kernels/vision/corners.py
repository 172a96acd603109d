"""Corners, whose number the data decides. A pipeline lists the candidates, to be sorted and thinned."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import lanewise as lw
from lanewise.plugin import Array, Builder, Call, Node, Op, Program, TensorType, Value, aligned_empty, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import dense_operand
from lanewise_neon._kernels.vision.pipeline import ImagePipeline
from lanewise_neon._kernels.vision.stage import PipelineBuilder, Plane
from lanewise_neon._link import Linker, NativeKernel, Step, link, run_now
from lanewise_neon._registry import implements


def _needs_strips(node: Node[Op], device: Device) -> str | None:
    return None if device.runs_strips else "runs only in strips, which are off"


@implements(ops.HarrisCorners, refuses=_needs_strips)
@implements(ops.SelectCorners, refuses=lambda node, device: None)
def corners(node: Node[ops.HarrisCorners | ops.SelectCorners], device: Device) -> Corners | None:
    return Corners(node, device) if node.inputs[0].type.is_concrete else None


class Corners(NativeKernel):
    def __init__(self, node: Node[ops.HarrisCorners | ops.SelectCorners], device: Device) -> None:
        expansion, self._device, self._image = Builder(), device, node.inputs[0]
        node.op.expand(expansion, self._image)
        *stencils, last = expansion.nodes or [node]
        assert is_a(last, ops.SelectCorners)
        self._selection, strengths = last.op, last.inputs[0]
        height, width = strengths.sizes[:2]
        self._size = {"height": height, "width": width}
        if height * width >= 2**32 or max(height, width) >= 2**24:
            raise lw.UnsupportedError(
                f"{node}: neon finds corners in under 2**32 pixels, with sides under 2**24"
            )
        # After suppression no two candidates touch. The first entry counts them.
        max_candidates = math.prod((side + 1) // 2 if stencils else side for side in (height, width))
        self._keys = Value(TensorType(np.dtype(np.uint64), (1 + max_candidates,)))
        builder = PipelineBuilder(Program((self._image,), tuple(stencils), (strengths,)), device)
        if max_candidates:
            keys = Plane(height, 0, self._keys, lambda stride_of: (0, 0))  # Every row starts at the count.
            builder.add("collect_corners", "", [builder.plane(strengths)], keys, width)
        pipeline = ImagePipeline(Node(node.op, [self._image], [self._keys]), builder.stages, device)
        self.name, self._scratch_bytes = pipeline.name, pipeline.configure().scratch_bytes
        types = (self._image.type, self._keys.type, TensorType(np.dtype(np.uint8), (self._scratch_bytes,)))
        x, y, scratch = (dense_operand(type, slot) for slot, type in enumerate(types))
        self._collect = link([Call(pipeline, (x,), (y,), scratch)], device) if max_candidates else None

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        keys = np.empty(self._keys.sizes, np.uint64)
        keys[0] = 0
        if self._collect:
            scratch = aligned_empty(self._scratch_bytes, np.uint8)
            self._collect([np.ascontiguousarray(inputs[0]), keys, scratch])
        candidates = keys[1 : 1 + int(keys[0])]
        candidates.sort()
        return [self._spaced(candidates)]

    def _spaced(self, keys: Array) -> Array:
        """The corners that are not too near a stronger one."""
        op = self._selection
        sizes = self._size | {"count": len(keys), "margin": op.margin, "min_distance": op.min_distance}
        lists_bytes = self._device.size("corner_lists_bytes", **sizes)
        corners, found = np.empty((len(keys), 3), np.float32), np.zeros(1, np.uint32)
        arrays = {"keys": keys, "corners": corners, "lists": np.zeros(lists_bytes, np.uint8), "found": found}

        def step(linker: Linker) -> Step:
            fields = sizes | {name: linker.array(array) for name, array in arrays.items()}
            return Step("space_corners", linker.params("space_corners_params", **fields), 1)

        run_now(self._device, step)
        return corners[: found[0]].copy()
