"""Attention that a model spelt out."""

from __future__ import annotations

from lanewise.plugin import Call, Needs, Node, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.attention.attention import AttentionKernel, Weighting
from lanewise_neon._kernels.attention.heads import ByHead, Heads
from lanewise_neon._kernels.views import any_gaps, input_of
from lanewise_neon._link import Linker, Step
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_float32


def _refuses(node: Node[ops.FusedAttention], device: Device) -> str | None:
    if len(node.op.replaces) > lib.MAX_ATTENTION_MASKS:
        return f"takes at most {lib.MAX_ATTENTION_MASKS} masks"
    return needs_float32(node, device)


@implements(ops.FusedAttention, ops.FusedDecoderAttention, refuses=_refuses)
def create_fused(node: Node[ops.FusedAttention], device: Device) -> FusedAttention | None:
    """None where q, k or v has turned out to be broadcast, by another of them or by a mask."""
    op = node.op
    repeats, softcap = (op.repeats, op.softcap) if is_a(op, ops.FusedDecoderAttention) else (1, 0.0)
    q, y = (Heads.of(value, op.q_num_heads) for value in (node.inputs[0], node.output))
    k, v = (Heads.of(value, op.kv_num_heads) for value in node.inputs[1:3])
    if q[:3] != y[:3] or k[:3] != v[:3] or (q.batches, q.heads) != (v.batches, v.heads * repeats):
        return None
    weighting = Weighting(op.scale, softcap, zeroes_unattended=op.zeroes_nans, zeroes_nans=op.zeroes_nans)
    return FusedAttention(node, device, q, v, weighting) if y.size == v.size else None


class FusedAttention(AttentionKernel[ops.FusedAttention]):
    def configure(self) -> Needs:
        return Needs(self.scratch_bytes(), gaps=any_gaps(*self.node.inputs, self.node.output))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        sizes = self.q.size, self.q.size, self.v.size
        qkv = [ByHead.of(linker, input_of(call, at), size) for at, size in enumerate(sizes)]
        masks = [(input_of(call, at), replaces) for at, replaces in enumerate(self.op.replaces, 3)]
        return self.attend(call, linker, qkv, masks, self.lengths)
