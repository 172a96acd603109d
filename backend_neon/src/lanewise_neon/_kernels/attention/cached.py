"""The operators that may append to a cache as they attend: ONNX's Attention, and GroupQueryAttention."""

from __future__ import annotations

import math

import lanewise as lw
from lanewise.plugin import Call, Needs, Node, Op, Value
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.attention.attention import AttentionKernel, Weighting, check_lengths_step
from lanewise_neon._kernels.attention.heads import (
    ByHead,
    Fields,
    Heads,
    append_step,
    integer_list,
    lies_over,
    rotate_step,
    table_rotation,
)
from lanewise_neon._kernels.views import any_gaps, input_of
from lanewise_neon._link import FLOAT_BYTES, Linker, Step
from lanewise_neon._registry import implements, needs_type


def _head_gaps(*caches: Value) -> dict[Value, range]:
    """For `Needs.gaps`: a cache may have spare room after each head."""
    return dict.fromkeys(caches, range(2))


def _refuses_attention(node: Node[ops.Attention], device: Device) -> str | None:
    if len(node.outputs) > 3:
        return "does not give the scores"
    if len(node.outputs) == 2 or (node.input(4) and len(node.outputs) == 1):
        return "needs both outputs of the cache, to append to"
    floats = *node.inputs[:3], *node.inputs[4:6], *node.outputs
    return needs_type("float32", *floats) or needs_type("float32 bool", node.input(3))


@implements(ops.Attention, refuses=_refuses_attention)
class Attention(AttentionKernel[ops.Attention]):
    """The rewrites have made any mask float32."""

    def __init__(self, node: Node[ops.Attention], device: Device) -> None:
        op, mask, past = node.op, node.input(3), node.input(4)
        self._new = [Heads.of(value, op.kv_num_heads) for value in node.inputs[1:3]]
        self._past = past.sizes[2] if past else 0
        keys = self._past + self._new[1].length
        if mask and mask.sizes[-1] != keys and mask.sizes[-1] != 1:
            keys = mask.sizes[-1]  # A short mask hides the rest.
        ahead = 0 if op.is_causal else op.right_window_size
        q, v = Heads.of(node.inputs[0], op.q_num_heads), self._new[1]._replace(length=keys)
        super().__init__(node, device, q, v, Weighting(op.scale, op.softcap, op.left_window_size, ahead))

    def configure(self) -> Needs:
        node = self.node
        gaps = any_gaps(*filter(None, node.inputs[:4]), node.output)
        gaps |= _head_gaps(*filter(None, node.inputs[4:6]), *node.outputs[1:])
        return Needs(self.scratch_bytes(), gaps=gaps, updates={1: 4, 2: 5} if node.input(4) else {})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        q, k, v = (input_of(call, at) for at in range(3))
        mask, past_key, past_value, given = (*call.inputs[3:], None, None, None, None)[:4]
        lengths: Fields = {**self.lengths, "past": self._past, "given": integer_list(linker, given)}
        steps = []
        if given:
            fault = "nonpad_kv_seqlen {index} is out of range: it must be from 0 to {limit}"
            steps.append(check_lengths_step(linker, lengths, self.q.batches, self._new[0].length, fault))
        if len(call.outputs) == 3:
            appended = {"queries": self._new[0].length, "past": self._past}
            steps.append(append_step(linker, self._new[0], k, past_key, call.outputs[1], {}, appended))
            steps.append(append_step(linker, self._new[1], v, past_value, call.outputs[2], {}, appended))
            k, v = call.outputs[1:]
        qkv = [ByHead.of(linker, *it) for it in ((q, self.q.size), (k, self.q.size), (v, self.v.size))]
        return steps + self.attend(call, linker, qkv, [(mask, False)] if mask else [], lengths)


def _refuses_grouped(node: Node[Op], device: Device) -> str | None:
    return needs_type("float32", *node.inputs[:5], *node.inputs[7:9], node.input(10), *node.outputs)


@implements(ops.GroupQueryAttention, refuses=_refuses_grouped)
class GroupQueryAttention(AttentionKernel[ops.GroupQueryAttention]):
    """Rotates the queries into scratch, and rotates the keys as it appends them."""

    def __init__(self, node: Node[ops.GroupQueryAttention], device: Device) -> None:
        op, total = node.op, node.inputs[6].ints()[0]
        self._new = [Heads.of(value, op.kv_num_heads) for value in node.inputs[1:3]]
        q, v = Heads.of(node.inputs[0], op.num_heads), self._new[1]._replace(length=total)
        ahead = 0 if op.is_causal else -1
        super().__init__(node, device, q, v, Weighting(op.scale, op.softcap, op.left_window_size, ahead))
        self._turned_bytes = math.prod(q) * FLOAT_BYTES if node.input(7) else 0

    def configure(self) -> Needs:
        node = self.node
        gaps = any_gaps(*node.inputs[:3], node.output) | _head_gaps(*node.inputs[3:5], *node.outputs[1:])
        return Needs(self.scratch_bytes(self._turned_bytes), absorbed=[6], gaps=gaps, updates={1: 3, 2: 4})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        q, k, v, past_key, past_value, last_positions = (input_of(call, at) for at in range(6))
        cos, sin, position_ids, bias = (*call.inputs[7:], None, None, None, None)[:4]
        (_, keys, values), sizes = call.outputs, self.q
        past, total = past_key.type.sizes[2], self.v.length
        if self.op.grows and total <= past and lies_over(keys, past_key):
            raise lw.InputError(
                f"{self.label}: the attention mask, or the total length, is for {total} tokens, but the "
                f"session's cache holds {past} and {sizes.length} more are given"
            )
        lengths: Fields = {
            **self.lengths,
            "past": past,
            "given": integer_list(linker, last_positions),
            "gives_last_position": True,
        }
        fault = "the mask, or seqlens_k, ends a sample at position {index}, which is not from -1 to {limit}"
        steps = [check_lengths_step(linker, lengths, sizes.batches, total, fault)]
        queries = ByHead.of(linker, q, sizes.size)
        rotation: Fields = {}
        if cos and sin:
            rotation = table_rotation(linker, cos, sin, position_ids, self.op.interleaved)
            head_stride = sizes.length * sizes.size
            turned = ByHead(linker.operand(call.scratch), sizes.heads * head_stride, head_stride, sizes.size)
            steps.append(rotate_step(linker, sizes, queries, turned, rotation, lengths))
            queries = turned
        steps.append(append_step(linker, self._new[0], k, past_key, keys, rotation, lengths))
        steps.append(append_step(linker, self._new[1], v, past_value, values, {}, lengths))
        qkv = [queries, ByHead.of(linker, keys, sizes.size), ByHead.of(linker, values, self.v.size)]
        return steps + self.attend(
            call, linker, qkv, [(bias, False)] if bias else [], lengths, self._turned_bytes
        )
