"""Scaled dot-product attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lanewise._errors import ModelError
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.types import DType, Shape
from lanewise._ir.value import Value
from lanewise._operators import checks
from lanewise._operators.checks import BOOL


@dataclass(frozen=True)
class Attention(Op):
    """`softmax(scale * q @ k.T + mask) @ v` for each head. `scale` defaults to `1 / sqrt(head size)`.

    Operands are `(batch, heads, length, head size)`, or `(batch, length, heads * head size)` with the
    numbers of heads given. Consecutive query heads share a key head if there are fewer of those.

    A bool mask is true where a key is attended. A mask that is too short for the keys hides the rest, and
    a query that attends no key gives zeros. `is_causal` and the window sizes count from a query's position:
    its index plus the length of `past_key`, or plus `nonpad_kv_seqlen` less the number of queries.

    The further outputs are the keys and the values joined to their past, and the scores at the stage that
    `qk_matmul_output_mode` names: 0 scaled, 1 capped, 2 masked, 3 after the softmax.
    """

    scale: float | None = None
    is_causal: bool = False
    q_num_heads: int | None = None
    kv_num_heads: int | None = None
    softcap: float = 0.0
    left_window_size: int = -1
    right_window_size: int = -1
    qk_matmul_output_mode: int = 0

    is_heavy = True
    optional_outputs = True

    def infer_dtypes(
        self,
        q: DType,
        k: DType,
        v: DType,
        attn_mask: DType | None = None,
        past_key: DType | None = None,
        past_value: DType | None = None,
        nonpad_kv_seqlen: DType | None = None,
    ) -> Sequence[DType]:
        if attn_mask is not None and attn_mask != BOOL:
            checks.number_type(attn_mask)
        checks.expect_indices(nonpad_kv_seqlen=nonpad_kv_seqlen)
        return [checks.float_type(q, k, past_key), k, checks.float_type(v, past_value), q]

    def infer_shapes(
        self,
        q: Value,
        k: Value,
        v: Value,
        attn_mask: Value | None = None,
        past_key: Value | None = None,
        past_value: Value | None = None,
        nonpad_kv_seqlen: Value | None = None,
    ) -> Sequence[Shape]:
        checks.expect_choice("qk_matmul_output_mode", self.qk_matmul_output_mode, range(4))
        checks.expect_at_least(
            -1, left_window_size=self.left_window_size, right_window_size=self.right_window_size
        )
        for name, value in {"k": k, "v": v}.items():
            checks.expect_rank(name, value, len(checks.expect_rank("q", q, 3, 4)))
        batch, heads, queries, depth = _by_head("q", q, self.q_num_heads)
        key, value_dims = _by_head("k", k, self.kv_num_heads), _by_head("v", v, self.kv_num_heads)
        batch = checks.merge("the batch sizes", checks.merge("the batch sizes", batch, key[0]), value_dims[0])
        shared = checks.merge("the heads of k and v", key[1], value_dims[1])
        keys = checks.merge("the lengths of k and v", key[2], value_dims[2])
        depth, width = checks.merge("the head sizes of q and k", depth, key[3]), value_dims[3]
        if isinstance(shared, int):
            checks.expect_at_least(1, kv_num_heads=shared)
            checks.divide("the number of query heads", heads, shared)
        if (past_key is None) != (past_value is None) or (past_key and nonpad_kv_seqlen):
            raise ModelError("past_key and past_value go together, and not with nonpad_kv_seqlen")
        if past_key:
            past = checks.expect_rank("past_key", past_key, 4)[2]
            checks.expect_shape("past_key", past_key, (batch, shared, past, depth))
            checks.expect_shape("past_value", past_value, (batch, shared, past, width))
            keys = checks.total((past, keys))
        checks.expect_shape("nonpad_kv_seqlen", nonpad_kv_seqlen, (batch,))
        if attn_mask:
            masked = checks.expect_least_rank("attn_mask", attn_mask, 1)[-1]
            shorter = isinstance(masked, int) and isinstance(keys, int) and masked < keys
            checks.expect_broadcasts_to(
                "attn_mask", attn_mask, (batch, heads, queries, masked if shorter else keys)
            )
        result = (
            (batch, heads, queries, width)
            if q.rank == 4
            else (batch, queries, checks.product((heads, width)))
        )
        return [
            result,
            (batch, shared, keys, depth),
            (batch, shared, keys, width),
            (batch, heads, queries, keys),
        ]

    def flops(self, node: Node[Any]) -> int:
        q, k, past = node.inputs[0], node.inputs[1], node.input(4)
        keys = int(k.sizes[-2]) + (past.sizes[2] if past else 0)
        return 2 * keys * int(math.prod(q.sizes) + math.prod(node.output.sizes))


def _by_head(name: str, x: Value, heads: int | None) -> Shape:
    """The dimensions of `x` as (batch, heads, length, head size)."""
    if x.rank == 4:
        return checks.replace_dim(
            x.shape, 1, checks.merge(f"the stated and actual heads of {name}", heads, x.shape[1])
        )
    if heads is None or heads < 1:
        raise ModelError("inputs of rank 3 need a positive q_num_heads and kv_num_heads")
    return x.shape[0], heads, x.shape[1], checks.divide(f"the last axis of {name}", x.shape[2], heads)
