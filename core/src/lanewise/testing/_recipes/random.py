"""Random numbers. The kit cannot compare them, so only Lanewise's own tests of the rules use these."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import ANY_RANK, Sketch, recipe
from lanewise.testing._draw import Draw


@recipe(ops.RandomNormalLike, ops.RandomUniformLike, ops.Bernoulli, ops.Dropout, ranks=ANY_RANK)
@recipe(ops.Multinomial, ranks=(2,))
def like_operand(draw: Draw, op: type[ops.RandomLike | ops.Multinomial | ops.Dropout], x: Value) -> Sketch:
    return Sketch(op(seed=1.0), [x])


@recipe(ops.RandomNormal, ops.RandomUniform, ranks=ANY_RANK)
def of_shape(draw: Draw, op: type[ops.RandomOfShape], x: Value) -> Sketch:
    return Sketch(op(shape=x.sizes, dtype=x.dtype, seed=1.0), [])
