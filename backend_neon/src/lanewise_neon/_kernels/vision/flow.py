"""Sparse optical flow. Its pyramids come from a pipeline, and threads then share the points."""

from __future__ import annotations

from lanewise.plugin import Call, Needs
from lanewise.plugin import operators as ops
from lanewise_neon._link import Linker, NodeKernel, Step, reserve_scratch, vector_cycles
from lanewise_neon._registry import implements

_POINTS_TOGETHER = 8  # Keeps two threads from writing to one line of the cache all the time.


@implements(ops.TrackPoints, refuses=lambda node, device: None)
class TrackPoints(NodeKernel[ops.TrackPoints]):
    name = "track_points"

    def configure(self) -> Needs:
        thread_bytes = self.device.size("track_points_scratch_bytes", window=self.op.window)
        return Needs(
            reserve_scratch(self.device, thread_bytes), gaps={it: [0] for it in self.node.inputs[1:]}
        )

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, (points, *images), (moved, found) = self.op, call.inputs, call.outputs
        planes = [(linker.operand(it), *it.type.sizes[:2], it.place.strides[0]) for it in images if it]
        params = linker.params(
            "track_points_params",
            points=linker.operand(points),
            moved=linker.operand(moved),
            found=linker.operand(found),
            previous=planes[::2],
            current=planes[1::2],
            levels=len(planes) // 2,
            window=op.window,
            iterations=op.iterations,
            epsilon=op.epsilon,
            min_eigenvalue=op.MIN_EIGENVALUE,
            min_swing=op.MIN_SWING,
        )
        cycles = vector_cycles(self.device, op.flops(self.node))
        return [Step(self.name, params, self.node.output.sizes[0], cycles, _POINTS_TOGETHER)]
