"""Rotary position embedding."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, ONNX, Builder, OnFloats, Op, Shape, Value, one_type
from .checks import FLOAT32, INT64
from .elementwise import Add, Mul, Neg
from .heads import by_head, join_heads, split_heads
from .indexing import Gather
from .movement import Concat, Split
from .shape import Unsqueeze
from .structural import checked


class RotaryEmbedding(Op, domain=ONNX):
    """Turns pairs of the first `rotary_embedding_dim` features of each head, by default all, by an angle.

    `x` is laid out as for Attention. The caches hold each angle's cosine and sine: `(batch, length, pairs)`,
    or `(positions, pairs)` with `position_ids`. A pair is two neighbours if `interleaved`, and otherwise
    has a feature from each half.
    """

    interleaved: bool = False
    rotary_embedding_dim: int = 0
    num_heads: int | None = None

    infer_dtypes = one_type(checks.float_type, position_ids=3)

    def infer_shapes(
        self, x: Value, cos_cache: Value, sin_cache: Value, position_ids: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_rank("x", x, 3, 4)
        batch, heads, length, size = by_head("x", x, self.num_heads or None)
        turned = self.rotary_embedding_dim or size
        if self.rotary_embedding_dim < 0 or (isinstance(size, int) and self.rotary_embedding_dim > size):
            raise ModelError(
                f"rotary_embedding_dim must be from 0 to {size}, not {self.rotary_embedding_dim}"
            )
        pairs = checks.divide("the number of features to turn", turned, 2)
        checks.expect_shape("position_ids", position_ids, (None, length))
        checks.expect_broadcasts_to("position_ids", position_ids, (batch, length))
        checks.expect_shape("cos_cache", cos_cache, (None, pairs) if position_ids else (None, length, pairs))
        checks.expect_broadcasts_to("cos_cache", None if position_ids else cos_cache, (batch, length, pairs))
        checks.expect_shape("sin_cache", sin_cache, cos_cache.shape)
        return [x.shape if x.rank == 3 else (batch, heads, length, size)]

    def expand(
        self,
        builder: Builder,
        x: Value,
        cos_cache: Value,
        sin_cache: Value,
        position_ids: Value | None = None,
    ) -> Sequence[Value] | None:
        """Each turned feature is its own value times a cosine, plus its partner's times a sine."""
        _, heads, _, size = by_head("x", x, self.num_heads or None)
        if not isinstance(size, int) or 0 in x.shape or x.element != FLOAT32:
            return None
        add, turned = builder.add, self.rotary_embedding_dim or size
        pairs, features = turned // 2, range(turned)
        if self.interleaved:
            angles, partners = [at // 2 for at in features], [at ^ 1 for at in features]
        else:
            angles, partners = [at % pairs for at in features], [(at + pairs) % turned for at in features]
        signs = [-1 if at < partner else 1 for at, partner in enumerate(partners)]

        def by_feature(table: Value) -> Value:
            rows = add(Gather(0), table, position_ids) if position_ids else table
            return add(Unsqueeze(), add(Gather(2), rows, Value.of(angles, INT64)), Value.of([1], INT64))

        whole = split_heads(builder, x, heads) if x.rank == 3 and isinstance(heads, int) else x
        lengths = Value.of([turned, size - turned], INT64)
        part, *rest = builder.add_all(Split(3), [whole, lengths]) if turned < size else [whole]
        sines = add(Mul(), by_feature(sin_cache), Value.of(signs, FLOAT32))
        crossed = add(Mul(), add(Gather(3), part, Value.of(partners, INT64)), sines)
        y = add(Add(), add(Mul(), part, by_feature(cos_cache)), crossed)
        y = add(Concat(3), y, *rest) if rest else y
        y = join_heads(builder, y) if x.rank == 3 else y
        operands = (x, cos_cache, sin_cache, position_ids)
        return [checked(builder, self, y, *operands, fits=all(it.type.is_concrete for it in operands if it))]


class FusedRotation(OnFloats, domain=LANEWISE):
    """`x * cos + concat(-second, first) * sin`, where `first` and `second` are the halves of the last axis.

    That is rotary embedding as PyTorch's models spell it. Unlike in ONNX's RotaryEmbedding, each feature has
    an angle of its own, and the operands broadcast as NumPy's do.
    """

    def infer_shapes(self, x: Value, cos: Value, sin: Value) -> Sequence[Shape]:
        checks.divide("the last axis of x", checks.expect_min_rank("x", x, 1)[-1], 2)
        return [checks.broadcast(x.shape, cos.shape, sin.shape)]

    def expand(self, builder: Builder, x: Value, cos: Value, sin: Value) -> Sequence[Value]:
        add = builder.add
        first, second = builder.add_all(Split(-1, 2), [x])
        crossed = add(Mul(), add(Concat(-1), add(Neg(), second), first), sin)
        return [add(Add(), add(Mul(), x, cos), crossed)]

    def parts(self) -> Sequence[Op]:
        return [RotaryEmbedding()]
