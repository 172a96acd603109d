"""Scaled dot-product attention."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, ONNX, Builder, Dim, DType, Node, OnFloats, Op, Shape, Value, function
from .checks import BOOL, FLOAT32, INT64
from .elementwise import Add, Cast, Div, Equal, GreaterOrEqual, IsNaN, LessOrEqual, Max, Mul, Sub, Tanh, Where
from .heads import by_head, join_heads, repeat_heads, split_heads
from .matrix import MatMul
from .movement import Concat, Pad
from .normalize import Softmax
from .reduce import ReduceMax
from .rotary import RotaryEmbedding as RotaryEmbedding  # Pickles from release 0.1.0 look for it here.
from .shape import Shape as ShapeOf
from .shape import Transpose, Unsqueeze, positions
from .structural import checked


@function(omit="qk_matmul_output_mode")
@function("attention_with_cache", omit="qk_matmul_output_mode", outputs=3)
class Attention(Op, domain=ONNX):
    """`softmax(scale * q @ k.T + mask) @ v` for each head. `scale` defaults to `1 / sqrt(head size)`.

    Operands are `(batch, heads, length, head size)`, or `(batch, length, heads * head size)` with the
    numbers of heads given. Consecutive query heads share a key head if there are fewer of those.

    A bool mask is true where a key is attended. A mask that is too short for the keys hides the rest, and
    a query that attends no key gives zeros. `is_causal` and the window sizes count from a query's position:
    its index plus the length of `past_key`, or plus `nonpad_kv_seqlen` less the number of queries.

    Also gives the keys and the values joined to their past, for the next call.

    The last output is the scores after step `qk_matmul_output_mode`: 0 scale, 1 cap, 2 mask, 3 softmax.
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
        (batch, heads, queries, depth), key, value_dims = _all_by_head(self, q, k, v)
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
            masked = checks.expect_min_rank("attn_mask", attn_mask, 1)[-1]
            shorter = isinstance(masked, int) and isinstance(keys, int) and masked < keys
            checks.expect_broadcasts_to(
                "attn_mask", attn_mask, (batch, heads, queries, masked if shorter else keys)
            )
        return [
            _like_queries(q, batch, heads, queries, width),
            (batch, shared, keys, depth),
            (batch, shared, keys, width),
            (batch, heads, queries, keys),
        ]

    def expand(
        self,
        builder: Builder,
        q: Value,
        k: Value,
        v: Value,
        attn_mask: Value | None = None,
        past_key: Value | None = None,
        past_value: Value | None = None,
        nonpad_kv_seqlen: Value | None = None,
    ) -> Sequence[Value] | None:
        _, heads, _, depth = by_head("q", q, self.q_num_heads)
        _, shared, keys, _ = self.infer_shapes(q, k, v, attn_mask, past_key, past_value)[1]
        if not (isinstance(heads, int) and isinstance(shared, int) and isinstance(depth, int)):
            return None
        if nonpad_kv_seqlen or 0 in q.shape + v.shape or {q.real_dtype, v.real_dtype} != {FLOAT32}:
            return None
        operands = (q, k, v, attn_mask, past_key, past_value)
        add, is_joined = builder.add, q.rank == 3
        if is_joined:
            q, k, v = split_heads(builder, q, heads), *(split_heads(builder, x, shared) for x in (k, v))
        if past_key and past_value:
            k, v = add(Concat(2), past_key, k), add(Concat(2), past_value, v)
        all_k, all_v = (repeat_heads(builder, x, heads // shared) for x in (k, v))

        products = add(MatMul(), q, add(Transpose((0, 1, 3, 2)), all_k))
        scaled = add(Mul(), products, _real(depth**-0.5 if self.scale is None else self.scale))
        masked = capped = soft_capped(builder, scaled, self.softcap)
        for mask in self._masks(builder, capped, attn_mask, past_key):
            hidden = _real(-math.inf)
            bias = add(Where(), mask, _real(0), hidden) if mask.dtype == BOOL else add(Cast(FLOAT32), mask)
            if mask is attn_mask and (keys is None or mask.shape[-1] not in (1, keys)):
                bias = _lengthened(builder, bias, capped)
            masked = add(Add(), masked, bias)
        weights = add(Softmax(), masked)
        if masked is not capped:
            peak = add(ReduceMax(), masked, Value.of([-1], INT64))
            weights = add(Where(), add(Equal(), peak, _real(-math.inf)), _real(0), weights)
        y = add(MatMul(), weights, all_v)
        if is_joined:
            y = join_heads(builder, y)
        y = checked(builder, self, y, *operands, fits=all(it.type.is_concrete for it in operands if it))
        return [y, k, v, (scaled, capped, masked, weights)[self.qk_matmul_output_mode]]

    def _masks(
        self, builder: Builder, scores: Value, given: Value | None, past_key: Value | None
    ) -> list[Value]:
        """The mask that is given, and one for each bound on how far a key may lie from its query."""
        add, masks = builder.add, [given] if given else []
        reach = 0 if self.is_causal else self.right_window_size
        if reach < 0 and self.left_window_size < 0:
            return masks
        query = add(Unsqueeze(), positions(builder, scores, 2), Value.of([1], INT64))
        if past_key:
            query = add(Add(), query, add(ShapeOf(2, 3), past_key))
        ahead = add(Sub(), positions(builder, scores, 3), query)
        if reach >= 0:
            masks.append(add(LessOrEqual(), ahead, Value.of(reach, INT64)))
        if self.left_window_size >= 0:
            masks.append(add(GreaterOrEqual(), ahead, Value.of(-self.left_window_size, INT64)))
        return masks

    def flops(self, node: Node[Op]) -> int:
        q, k, past = node.inputs[0], node.inputs[1], node.input(4)
        keys = int(k.sizes[-2]) + (past.sizes[2] if past else 0)
        return 2 * keys * int(math.prod(q.sizes) + math.prod(node.output.sizes))


def _all_by_head(op: Attention | FusedAttention, q: Value, k: Value, v: Value) -> list[Shape]:
    for name, value in {"k": k, "v": v}.items():
        checks.expect_rank(name, value, len(checks.expect_rank("q", q, 3, 4)))
    return list(map(by_head, "qkv", (q, k, v), (op.q_num_heads, op.kv_num_heads, op.kv_num_heads)))


def _like_queries(q: Value, batch: Dim, heads: Dim, length: Dim, size: Dim) -> Shape:
    """The inverse of `by_head`: the heads have an axis of their own only if those of `q` do."""
    return (batch, heads, length, size) if q.rank == 4 else (batch, length, checks.product((heads, size)))


def _real(number: float) -> Value:
    return Value.of(number, FLOAT32)


def soft_capped(builder: Builder, scores: Value, cap: float) -> Value:
    if cap <= 0:
        return scores
    return builder.add(Mul(), builder.add(Tanh(), builder.add(Div(), scores, _real(cap))), _real(cap))


def _lengthened(builder: Builder, bias: Value, scores: Value) -> Value:
    """`bias` with minus infinity for the keys that it is too short for. A length of 1 broadcasts instead."""
    add, zero = builder.add, Value.of([0], INT64)
    length, keys = (add(ShapeOf(-1), x) for x in (bias, scores))
    missing = add(Max(), add(Sub(), keys, length), zero)
    after = add(Where(), add(Equal(), length, Value.of([1], INT64)), zero, missing)
    pads = add(Concat(0), zero, after)
    return add(Pad(), bias, pads, _real(-math.inf), Value.of([-1], INT64))


class FusedAttention(OnFloats, domain=LANEWISE):
    """`softmax(scale * q @ k.T, under each mask in turn) @ v`, on operands laid out as for Attention.

    A mask is added to the scores, unless its entry in `replaces` is true. Then each of its numbers other
    than 0 takes a score's place, as in a Where. With `zeroes_nans`, a weight that is NaN becomes 0.

    Unlike in ONNX's Attention, every operand broadcasts as NumPy's do, a mask that is too short is an
    error, and a query whose scores are all minus infinity has weights of NaN.
    """

    scale: float
    replaces: tuple[bool, ...] = ()
    zeroes_nans: bool = False
    q_num_heads: int | None = None
    kv_num_heads: int | None = None

    is_heavy = True

    def infer_shapes(self, q: Value, k: Value, v: Value, *masks: Value) -> Sequence[Shape]:
        if len(masks) != len(self.replaces):
            raise ModelError(f"it takes {len(self.replaces)} masks, not {len(masks)}")
        query, key, value_dims = _all_by_head(self, q, k, v)
        checks.merge("the head sizes of q and k", query[3], key[3])
        products = (*checks.broadcast(query[:2], key[:2]), query[2], key[2])
        *leading, queries, keys = checks.broadcast(products, *(mask.shape for mask in masks))
        checks.merge("the lengths of the scores and v", keys, value_dims[2])
        batch, heads = checks.broadcast(tuple(leading), value_dims[:2])
        return [_like_queries(q, batch, heads, queries, value_dims[3])]

    def expand(self, builder: Builder, q: Value, k: Value, v: Value, *masks: Value) -> Sequence[Value] | None:
        if q.element != FLOAT32:  # Scores in a narrower type could overflow before they are scaled.
            return None
        add, zero, is_joined = builder.add, Value.of(0, FLOAT32), q.rank == 3
        if is_joined:
            assert self.q_num_heads and self.kv_num_heads
            q = split_heads(builder, q, self.q_num_heads)
            k, v = (split_heads(builder, x, self.kv_num_heads) for x in (k, v))
        scores = self._unmasked(builder, add(MatMul(), q, add(Transpose((0, 1, 3, 2)), k)))
        for mask, replaces in zip(masks, self.replaces, strict=True):
            if replaces:
                scores = add(Where(), add(Equal(), mask, zero), scores, mask)
            else:
                scores = add(Add(), scores, mask)
        weights = add(Softmax(), scores)
        if self.zeroes_nans:
            weights = add(Where(), add(IsNaN(), weights), zero, weights)
        y = add(MatMul(), weights, v)
        return [join_heads(builder, y) if is_joined else y]

    def _unmasked(self, builder: Builder, products: Value) -> Value:
        return builder.add(Mul(), products, _real(self.scale))

    def flops(self, node: Node[Op]) -> int:
        return Attention().flops(Node(self, node.inputs[:3], node.outputs))

    def parts(self) -> Sequence[Op]:
        return [Attention(self.scale, q_num_heads=self.q_num_heads, kv_num_heads=self.kv_num_heads)]
