"""Rotary position embedding, where it is a node of its own."""

from __future__ import annotations

from lanewise.plugin import Call, Needs, Node
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.attention.heads import ByHead, Fields, Heads, rotate_step, table_rotation
from lanewise_neon._kernels.views import any_gaps, input_of
from lanewise_neon._link import Linker, NodeKernel, OpT, Step
from lanewise_neon._registry import implements, needs_type


class Rotation(NodeKernel[OpT]):
    name = "rotary_f32"

    def configure(self) -> Needs:
        return Needs(gaps=any_gaps(self.node.inputs[0], self.node.output))

    def rotate(self, call: Call, linker: Linker, heads: int | None, rotation: Fields) -> list[Step]:
        sizes = Heads.of(self.node.output, heads)
        x, y = (ByHead.of(linker, it, sizes.size) for it in (input_of(call, 0), call.outputs[0]))
        return [rotate_step(linker, sizes, x, y, rotation, {"queries": sizes.length})]


def _refuses(node: Node[ops.RotaryEmbedding], device: Device) -> str | None:
    return needs_type("float32", *node.inputs[:3], node.output)


@implements(ops.RotaryEmbedding, refuses=_refuses)
class RotaryEmbedding(Rotation[ops.RotaryEmbedding]):
    def steps(self, call: Call, linker: Linker) -> list[Step]:
        ids = input_of(call, 3) if self.node.input(3) else None
        rotation = table_rotation(linker, input_of(call, 1), input_of(call, 2), ids, self.op.interleaved)
        return self.rotate(call, linker, self.op.num_heads, rotation)


@implements(ops.FusedRotation)
def create_fused(node: Node[ops.FusedRotation], device: Device) -> FusedRotation | None:
    """None if x turns out to be broadcast, or if one angle serves all features."""
    x, cos, sin = node.inputs
    is_whole = x.sizes == node.output.sizes and x.sizes[-1:] == cos.sizes[-1:] == sin.sizes[-1:]
    return FusedRotation(node, device) if is_whole and x.rank == 4 else None


class FusedRotation(Rotation[ops.FusedRotation]):
    def steps(self, call: Call, linker: Linker) -> list[Step]:
        pairs = self.node.output.sizes[3] // 2
        cos, sin = (ByHead.broadcast(linker, input_of(call, at)) for at in (1, 2))
        return self.rotate(call, linker, None, {"pairs": pairs, "second_half": pairs, "cos": cos, "sin": sin})
