"""Rotary position embedding."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw
from lanewise.testing._recipes.attention import heads_of


@recipe(ops.RotaryEmbedding, ranks=(3, 4))
def rotary_embedding(draw: Draw, op: type[ops.RotaryEmbedding], x: Value) -> Sketch:
    (heads, size), tokens = heads_of(draw, x), (x.sizes[0], x.sizes[-2])
    turned, positions = draw.one_of(0, 2, 4), draw.maybe(draw.operand(draw.integers(tokens, 0, 66)))
    cos, sin = (draw.reals(x, (*((67,) if positions else tokens), (turned or size) // 2)) for _ in range(2))
    return Sketch(op(draw.flag(), turned, heads), [x, cos, sin, positions])


@recipe(ops.FusedRotation, ranks=(3, 4))
def fused_rotation(draw: Draw, op: type[ops.FusedRotation], x: Value) -> Sketch:
    assume(x.dtype.kind == "f" and x.sizes[-1] % 2 == 0)
    shape = draw.one_of(x.sizes[-2:], draw.broadcastable(x.sizes))
    return Sketch(op(), [x, draw.reals(x, shape), draw.reals(x, shape)])
