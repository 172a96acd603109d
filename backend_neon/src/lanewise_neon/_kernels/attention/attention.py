"""The one attention kernel. Each attention operator has a subclass of it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NamedTuple

from lanewise.plugin import Call, Node, Op, Operand, max_size
from lanewise_neon._device import Device
from lanewise_neon._kernels.attention.heads import ByHead, Fields, Heads
from lanewise_neon._kernels.views import broadcast_strides
from lanewise_neon._link import (
    Linker,
    NodeKernel,
    OpT,
    Step,
    aligned,
    ceil_div,
    is_less,
    reserve_scratch,
    vector_cycles,
)

_FEW_QUERIES = 4  # A block has one query in each lane, so with so few most lanes would idle.
_ANY_DISTANCE = sys.maxsize // 4  # Beyond any key, and far from overflowing.


class Weighting(NamedTuple):
    """How products become weights. `attention_params` explains the fields; a distance of -1 is no bound."""

    scale: float | None
    softcap: float = 0.0
    behind: int = -1
    ahead: int = -1
    zeroes_unattended: bool = True
    zeroes_nans: bool = False


class AttentionKernel(NodeKernel[OpT]):
    """Attends by blocks of queries, or by rows if there are few. A subclass finds the operands."""

    name = "attention_f32"

    def __init__(self, node: Node[Op], device: Device, q: Heads, v: Heads, weighting: Weighting) -> None:
        """The length of `v` is the most keys that a query may see."""
        super().__init__(node, device)
        self.q, self.v = q, v
        self.lengths: Fields = {"queries": q.length, "keys": v.length}
        self._fields = {
            **weighting._asdict(),
            "scale": max(q.size, 1) ** -0.5 if weighting.scale is None else weighting.scale,
            "softcap": max(weighting.softcap, 0),
            "behind": _distance(weighting.behind),
            "ahead": _distance(weighting.ahead),
            "batches": q.batches,
            "heads": q.heads,
            "group_heads": q.heads // v.heads,
            "depth": q.size,
            "width": v.size,
        }
        self._by_rows = q.length <= _FEW_QUERIES

    def scratch_bytes(self, own_bytes: int = 0) -> int:
        """Scratch starts with the subclass's `own_bytes`."""
        size = "attention_partials_bytes" if self._by_rows else "attention_by_blocks_scratch_bytes"
        size_bytes = self.device.size(size, lengths=self.lengths, **self._fields)
        return aligned(own_bytes) + (
            size_bytes if self._by_rows else reserve_scratch(self.device, size_bytes)
        )

    def attend(
        self,
        call: Call,
        linker: Linker,
        qkv: Sequence[ByHead],
        masks: Sequence[tuple[Operand, bool]],
        lengths: Fields,
        own_bytes: int = 0,
    ) -> list[Step]:
        """Each mask comes with whether it replaces scores."""
        q, v, device = self.q, self.v, self.device
        params = linker.params(
            "attention_params",
            **dict(zip("qkv", qkv, strict=True)),
            y=ByHead.of(linker, call.outputs[0], v.size),
            masks=[(ByHead.broadcast(linker, it), broadcast_strides(it, 4)[3], how) for it, how in masks],
            mask_count=len(masks),
            lengths=lengths,
            partials=linker.operand(call.scratch, aligned(own_bytes)),
            **self._fields,
        )
        heads = q.batches * q.heads
        cycles = vector_cycles(device, heads * max_size(q.length, 4) * v.length * (q.size + v.size + 16))
        if self._by_rows:
            chunks = ceil_div(v.length, device.constant("attention_key_chunk"))
            return [
                Step("attention_by_rows", params, v.batches * v.heads * chunks, cycles),
                Step("attention_merge", params, heads * q.length, heads * q.length * chunks * v.size),
            ]
        blocks = ceil_div(q.length, device.constant("attention_query_block"))
        # Whole heads where there are enough to share out, because each thread transposes the values anew.
        grain = max_size(blocks * is_less(4 * device.threads - 1, heads), 1)
        return [Step("attention_by_blocks", params, heads * blocks, cycles, grain, own_bytes)]


def _distance(bound: int) -> int:
    return bound if 0 <= bound < _ANY_DISTANCE else _ANY_DISTANCE


def check_lengths_step(linker: Linker, lengths: Fields, batches: int, limit: int, fault: str) -> Step:
    """It comes first, so that no cache is written to in a call that fails."""
    params = linker.params("check_lengths_params", lengths=lengths, limit=limit)
    return Step("check_lengths", params, batches, fault=fault)
