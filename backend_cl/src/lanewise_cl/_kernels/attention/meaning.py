"""What the operators of attention ask for, in the terms of attention.h."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

from lanewise.plugin import Dim, Node, Value, is_a
from lanewise.plugin import operators as ops

AttentionOp: TypeAlias = ops.Attention | ops.FusedAttention
OPERATORS = (ops.Attention, ops.FusedAttention, ops.FusedDecoderAttention)

_ANY_DISTANCE = 2**31 - 1


class Meaning(NamedTuple):
    scale: float
    cap: float
    mask_kinds: list[str]
    zeroes: str
    behind: int = _ANY_DISTANCE
    ahead: int = _ANY_DISTANCE


def meaning_of(node: Node[AttentionOp], depth: int) -> Meaning:
    op = node.op
    if isinstance(op, ops.FusedAttention):
        cap = op.softcap if is_a(op, ops.FusedDecoderAttention) else 0.0
        kinds = ["REPLACES" if replaces else "ADDS" for replaces in op.replaces]
        return Meaning(op.scale, cap, kinds, "UNDEFINED_ROWS" if op.zeroes_nans else "NO_ROWS")
    scale = 1 / math.sqrt(depth) if op.scale is None else op.scale
    kinds = ["HIDES" if mask.dtype.kind == "b" else "ADDS" for mask in node.present_inputs[3:]]
    distances = op.left_window_size, 0 if op.is_causal else op.right_window_size
    behind, ahead = (_ANY_DISTANCE if it < 0 else min(it, _ANY_DISTANCE) for it in distances)
    return Meaning(scale, op.softcap, kinds, "HIDDEN_ROWS", behind, ahead)


def head_size(x: Value, heads: int | None) -> Dim:
    """Of an operand of rank 4, or of one of rank 3 that has its `heads` side by side."""
    shape = x.type.shape or (None,)
    if len(shape) == 3 and isinstance(shape[-1], int):
        return shape[-1] // heads if heads else None
    return shape[-1]
