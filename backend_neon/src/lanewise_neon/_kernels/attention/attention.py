"""Attention. What this kernel refuses, such as a cache of past keys, core expands into simpler operators."""

from __future__ import annotations

from typing import Any

from lanewise.plugin import Call, Needs, Node, Operand
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import any_gaps, broadcast_strides, input_of
from lanewise_neon._link import Linker, NodeKernel, Step, ceil_div, reserve_scratch, vector_cycles
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_float32, needs_type


def _refuses(node: Node[ops.Attention], device: Device) -> str | None:
    op = node.op
    if len(node.inputs) > 4 or len(node.outputs) > 1:
        return "takes no past keys or key lengths, and gives one output"
    if op.softcap or op.left_window_size >= 0 or op.right_window_size >= 0:
        return "has no soft cap and no window"
    return needs_type("float32", *node.inputs[:3], node.output) or needs_type("float32 bool", node.input(3))


def _refuses_fused(node: Node[ops.FusedAttention], device: Device) -> str | None:
    if len(node.op.replaces) > lib.MAX_ATTENTION_MASKS:
        return f"takes at most {lib.MAX_ATTENTION_MASKS} masks"
    return needs_float32(node, device)


@implements(ops.FusedAttention, refuses=_refuses_fused)
def create_fused(node: Node[ops.FusedAttention], device: Device) -> Attention | None:
    """None where q, k or v has turned out to be broadcast, by another of them or by a mask."""
    q, k, v = node.inputs[:3]
    leading = {value.sizes[:-2] for value in (q, k, v, node.output)}
    is_whole = len(leading) == 1 and q.sizes[-2] == node.output.sizes[-2] and k.sizes[-2] == v.sizes[-2]
    if q.rank == 3 and (node.op.q_num_heads != node.op.kv_num_heads or node.output.sizes[2] != v.sizes[2]):
        return None
    return Attention(node, device) if is_whole else None


@implements(ops.Attention, refuses=_refuses)
class Attention(NodeKernel[ops.Attention | ops.FusedAttention]):
    """The rewrites have made any mask float32."""

    name = "attention_f32"

    def __init__(self, node: Node[ops.Attention | ops.FusedAttention], device: Device) -> None:
        super().__init__(node, device)
        (q, k, v), op = node.inputs[:3], node.op
        if q.rank == 4:
            (heads, depth), (kv_heads, width) = q.sizes[1::2], v.sizes[1::2]
        else:
            assert op.q_num_heads and op.kv_num_heads
            heads, kv_heads = op.q_num_heads, op.kv_num_heads
            depth, width = q.sizes[2] // heads, v.sizes[2] // kv_heads
        self._fields = fields = {
            "heads": heads,
            "group_heads": heads // kv_heads,
            "queries": q.sizes[-2],
            "keys": k.sizes[-2],
            "depth": depth,
            "width": width,
            "scale": max(depth, 1) ** -0.5 if op.scale is None else op.scale,
        }
        if isinstance(op, ops.FusedAttention):
            self._replaces = op.replaces
            fields.update(zeroes_unattended=op.zeroes_nans, zeroes_nans=op.zeroes_nans)
        else:
            mask = node.input(3)
            self._replaces = (False,) if mask else ()
            fields.update(zeroes_unattended=True, is_causal=op.is_causal)
            if mask and mask.sizes[-1] != 1:
                fields["keys"] = mask.sizes[-1]  # A short mask hides the rest.
        # A block has one query in each lane, so with few queries most lanes would idle.
        by_rows = 4 * fields["queries"] < max(device.constant("lanes"), 5) or not fields["keys"]
        self._kernel = "attention_by_rows" if by_rows else "attention"
        self._block_queries = 1 if by_rows else device.constant("attention_query_block")

    def configure(self) -> Needs:
        gaps = any_gaps(*self.node.present_inputs, self.node.output)
        thread_bytes = self.device.size(f"{self._kernel}_scratch_bytes", **self._fields)
        return Needs(reserve_scratch(self.device, thread_bytes), gaps=gaps)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        def by_head(operand: Operand, head_size: int) -> tuple[Any, ...]:
            batch, *inner, _ = operand.place.strides
            return linker.operand(operand), batch, *(inner if len(inner) == 2 else (head_size, *inner))

        depth, width, masks = self._fields["depth"], self._fields["width"], []
        for index, replaces in enumerate(self._replaces, 3):
            *strides, key_stride = broadcast_strides(input_of(call, index), 4)
            masks.append(((linker.operand(call.inputs[index]), *strides), key_stride, replaces))
        params = linker.params(
            "attention_params",
            q=by_head(input_of(call, 0), depth),
            k=by_head(input_of(call, 1), depth),
            v=by_head(input_of(call, 2), width),
            y=by_head(call.outputs[0], width),
            masks=masks,
            mask_count=len(masks),
            **self._fields,
        )
        heads = self.node.output.sizes[0] * self._fields["heads"]
        queries, keys = self._fields["queries"], self._fields["keys"]
        blocks = ceil_div(queries, self._block_queries)
        operations = heads * max(queries, 4) * keys * (depth + width + 16)
        # Whole heads where there are enough to share out, because each range transposes its values anew.
        grain = blocks if heads >= 4 * self.device.threads else 1
        return [Step(self._kernel, params, heads * blocks, vector_cycles(self.device, operations), grain)]
