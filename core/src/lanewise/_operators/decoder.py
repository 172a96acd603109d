"""Attention as language models use it: over a cache, with fewer heads of keys than of queries."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise._errors import ModelError
from lanewise._ir.size import max_size
from lanewise._ir.types import TensorType

from . import checks
from .attention import Attention, FusedAttention, soft_capped
from .base import LANEWISE, Builder, Dim, Node, Op, Shape, Value, one_type
from .checks import FLOAT32, INT64
from .elementwise import Add, And, Cast, GreaterOrEqual, Less, LessOrEqual, Max, Min, Mul, Sub, Where
from .heads import join_heads, repeat_heads, split_heads
from .indexing import Gather
from .movement import Concat, Pad
from .rotary import RotaryEmbedding
from .shape import Flatten, Reshape, positions
from .shape import Shape as ShapeOf
from .structural import checked


class GroupQueryAttention(Op, domain=LANEWISE):
    """Appends new tokens to a cache, and attends to it. Gives the result, and the cache's keys and values.

    q, k and v are `(batch, tokens, heads * head size)`, and the past is `(batch, heads, length, head size)`.
    The new tokens of each sample end at its `last_positions`. If that would start them before 0, they are a
    prompt that was padded at its end. With `cos` and `sin`, q and k are first turned as by RotaryEmbedding.

    `total_length` bounds the lengths of the samples. It is that of the past and the new tokens together,
    unless the past already has room for both. What follows a sample's new tokens in the cache is unused.
    If the cache `grows`, a session's has no such room, so a total that is too small is a mistake there.
    """

    num_heads: int
    kv_num_heads: int
    scale: float | None = None
    softcap: float = 0.0
    is_causal: bool = True
    left_window_size: int = -1
    interleaved: bool = False
    grows: bool = False

    is_heavy = True
    shape_inputs = (6,)
    infer_dtypes = one_type(checks.float_type, last_positions=5, total_length=6, position_ids=9)

    def infer_shapes(
        self,
        q: Value,
        k: Value,
        v: Value,
        past_key: Value,
        past_value: Value,
        last_positions: Value,
        total_length: Value,
        cos: Value | None = None,
        sin: Value | None = None,
        position_ids: Value | None = None,
        bias: Value | None = None,
    ) -> Sequence[Shape]:
        tokens = checks.expect_rank("q", q, 3)[1]
        y, keys, values, _ = self._attention().infer_shapes(q, k, v, None, past_key, past_value)
        checks.merge("the lengths of q and k", tokens, k.shape[1])
        checks.expect_shape("last_positions", last_positions, y[:1])
        checks.expect_single(total_length=total_length)
        total = total_length.dims()[0]
        room = _room(total, past_key.shape[2], tokens)
        checks.expect_shape("bias", bias, (None, None, tokens, total))
        checks.expect_broadcasts_to("bias", bias, (y[0], self.num_heads, tokens, total))
        if (cos is None) != (sin is None):
            raise ModelError("cos and sin go together")
        if cos and sin:
            limit, pairs = checks.expect_rank("cos", cos, 2)
            if isinstance(pairs, int):
                ids = position_ids or Value(TensorType(INT64, y[:2]))
                self._rotation(pairs, self.num_heads).infer_shapes(q, cos, sin, ids)
            if position_ids is None and isinstance(total, int) and isinstance(limit, int) and total > limit:
                raise ModelError(f"the cache would hold {total} tokens, past the model's limit of {limit}")
        return [y, checks.replace_dim(keys, 2, room), checks.replace_dim(values, 2, room)]

    def _attention(self) -> Attention:
        return Attention(self.scale, False, self.num_heads, self.kv_num_heads, self.softcap)

    def _rotation(self, pairs: int, heads: int) -> RotaryEmbedding:
        return RotaryEmbedding(self.interleaved, 2 * pairs, heads)

    def expand(self, builder: Builder, *inputs: Value) -> Sequence[Value] | None:
        q, k, v, past_key, past_value, last_positions, total_length = inputs[:7]
        cos, sin, position_ids, bias = (*inputs[7:], None, None, None, None)[:4]
        if 0 in q.shape or q.element != FLOAT32 or (cos and not isinstance(cos.shape[1], int)):
            return None
        add = builder.add
        lengths = add(Add(), _on_axis(builder, add(Cast(INT64), last_positions), 0), _integer(1))
        starts = add(Max(), add(Sub(), lengths, add(ShapeOf(1, 2), q)), _integer(0))
        queries = add(Add(), starts, _on_axis(builder, positions(builder, q, 1), 2))
        if cos and sin:
            ids = position_ids or add(Flatten(1), queries)
            q = add(self._rotation(cos.sizes[1], self.num_heads), q, cos, sin, ids)
            k = add(self._rotation(cos.sizes[1], self.kv_num_heads), k, cos, sin, ids)
        total = add(Reshape(), add(Cast(INT64), total_length), _integer(1))
        k = _appended(builder, past_key, k, self.kv_num_heads, starts, total)
        v = _appended(builder, past_value, v, self.kv_num_heads, starts, total)

        keys = positions(builder, k, 2)
        mask = add(Less(), keys, lengths)
        if self.is_causal:
            mask = add(And(), mask, add(LessOrEqual(), keys, queries))
        if self.left_window_size >= 0:
            first_seen = add(Sub(), queries, _integer(self.left_window_size))
            mask = add(And(), mask, add(GreaterOrEqual(), keys, first_seen))
        if bias:
            bias = _padded(builder, bias, 3, add(ShapeOf(3), mask))
            mask = add(Where(), mask, bias, Value.of(-math.inf, FLOAT32))
        y = join_heads(builder, add(self._attention(), split_heads(builder, q, self.num_heads), k, v, mask))
        fits = total_length.is_constant and all(it.type.is_concrete for it in inputs if it)
        return [checked(builder, self, y, *inputs, fits=fits), k, v]

    def flops(self, node: Node[Op]) -> int:
        q, keys = node.inputs[0], node.inputs[6].ints()[0]
        return 2 * int(keys) * int(math.prod(q.sizes) + math.prod(node.output.sizes))


def _room(total: Dim, past: Dim, tokens: Dim) -> Dim:
    """The length of the cache that results."""
    if not (isinstance(total, int) and isinstance(past, int)):
        return None
    if isinstance(tokens, int) and total != past + tokens and not tokens <= total <= past:
        raise ModelError(
            f"the attention mask, or the total length, is for {total} tokens, but the cache holds {past} and "
            f"{tokens} more are given"
        )
    return max_size(total, past)


def _integer(number: int) -> Value:
    return Value.of([number], INT64)


def _on_axis(builder: Builder, vector: Value, axis: int) -> Value:
    """Along one of four axes."""
    return builder.add(Reshape(), vector, Value.of([-1 if at == axis else 1 for at in range(4)], INT64))


def _padded(builder: Builder, x: Value, axis: int, length: Value) -> Value:
    """With zeros at the end of `axis`, if that is shorter than `length`."""
    add = builder.add
    missing = add(Max(), add(Sub(), length, add(ShapeOf(axis, axis + 1), x)), _integer(0))
    return add(Pad(), x, add(Concat(0), _integer(0), missing), None, _integer(axis))


def _appended(builder: Builder, past: Value, new: Value, heads: int, starts: Value, total: Value) -> Value:
    """Each position of the result gathers the new token that is nearest to it, and then picks its source."""
    add, count = builder.add, builder.add(ShapeOf(1, 2), new)
    past = _padded(builder, past, 2, total)
    token = add(Sub(), _on_axis(builder, positions(builder, past, 2), 2), starts)
    nearest = add(Max(), add(Min(), token, add(Sub(), count, _integer(1))), _integer(0))
    rows = add(Add(), nearest, add(Mul(), _on_axis(builder, positions(builder, new, 0), 0), count))
    spread = split_heads(builder, add(Gather(0), add(Flatten(2), new), add(Flatten(1), rows)), heads)
    later = add(Where(), add(Less(), token, count), spread, Value.of(0, FLOAT32))
    return add(Where(), add(Less(), token, _integer(0)), past, later)


class FusedDecoderAttention(FusedAttention, domain=LANEWISE):
    """A FusedAttention of rank 4 in which each head of k and v serves `repeats` heads of q in a row.

    A `softcap` above 0 turns each scaled score into `softcap * tanh(score / softcap)`, before the masks.
    These are not fields of FusedAttention, since a backend that overlooked them would give wrong answers.
    """

    repeats: int = 1
    softcap: float = 0.0

    def infer_shapes(self, q: Value, k: Value, v: Value, *masks: Value) -> Sequence[Shape]:
        def repeated(name: str, x: Value) -> Value:
            shape = checks.expect_rank(name, x, 4)
            heads = checks.product((shape[1], self.repeats))
            return Value(TensorType(x.element, checks.replace_dim(shape, 1, heads)))

        checks.expect_at_least(1, repeats=self.repeats)
        return super().infer_shapes(q, repeated("k", k), repeated("v", v), *masks)

    def expand(self, builder: Builder, q: Value, k: Value, v: Value, *masks: Value) -> Sequence[Value] | None:
        k, v = (repeat_heads(builder, x, self.repeats) for x in (k, v))
        if self.softcap > 0:
            return super().expand(builder, q, k, v, *masks)
        return [builder.add(FusedAttention(self.scale, self.replaces, self.zeroes_nans), q, k, v, *masks)]

    def _unmasked(self, builder: Builder, products: Value) -> Value:
        return soft_capped(builder, super()._unmasked(builder, products), self.softcap)
