"""TopK."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Needs, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._link import Linker, NodeKernel, Step, reserve_scratch
from lanewise_neon._registry import implements, needs_type

MAX_RANKED = 2**32 - 1  # A rank holds its index in 32 bits: see ranks.h.


def _refuses(node: Node[Op], device: Device) -> str | None:
    return needs_type("float32 float64 int64 int32 int8 uint8", node.inputs[0], node.outputs[0])


@implements(ops.TopK, refuses=_refuses)
def top_k(node: Node[ops.TopK], device: Device) -> TopK | None:
    return TopK(node, device) if node.inputs[0].sizes[node.op.axis] <= MAX_RANKED else None


class TopK(NodeKernel[ops.TopK]):
    name = "top_k"

    def configure(self) -> Needs:
        thread_bytes = self.device.size("top_k_scratch_bytes", k=self.node.outputs[0].sizes[self.op.axis])
        return Needs(reserve_scratch(self.device, thread_bytes), absorbed=[1])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x = self.node.inputs[0]
        axis = self.op.axis % x.rank
        outer, inner = math.prod(x.sizes[:axis]), math.prod(x.sizes[axis + 1 :])
        k = self.node.outputs[0].sizes[axis]
        params = linker.params(
            "top_k_params",
            x=linker.operand(call.inputs[0]),
            **dict(zip(("values", "indices"), map(linker.operand, call.outputs), strict=False)),
            type=ITEM_TYPES[x.dtype],
            length=x.sizes[axis],
            inner=inner,
            k=k,
            largest=self.op.largest,
        )
        return [Step(self.name, params, outer * inner, cycles=outer * inner * (x.sizes[axis] + 100 * k))]
