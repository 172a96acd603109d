"""Matrix multiplication, Einstein summation and determinants."""

from collections.abc import Sequence

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw


@recipe(ops.MatMul, ranks=(1, 2, 2, 3, 3, 4))
def matmul(draw: Draw, op: type[ops.MatMul], x: Value) -> Sketch:
    depth, columns = x.sizes[-1], draw.size()
    if draw.flag(0.6):
        return Sketch(op(), [x, draw.weights(x, (depth, columns), depth, channel_axis=1)])
    shape = (depth,) if draw.flag(0.2) else (*draw.broadcastable(x.sizes[:-2] or (2,)), depth, columns)
    return Sketch(op(), [x, draw.like(x, shape, constant_chance=0.2)])


@recipe(ops.Gemm, ranks=(2,))
def gemm(draw: Draw, op: type[ops.Gemm], x: Value) -> Sketch:
    assume(x.real_dtype.kind == "f")
    plain = x.quantization is not None or draw.flag()
    trans_a, trans_b = not plain and draw.flag(), draw.flag()
    (rows, depth), columns = x.sizes[::-1] if trans_a else x.sizes, draw.size()
    weights = draw.weights(x, (columns, depth) if trans_b else (depth, columns), depth, int(not trans_b))
    if plain:
        return Sketch(op(trans_b=trans_b), [x, weights, draw.bias(x, weights, columns)])
    alpha, beta = draw.one_of(1.0, 0.5, -2.0), draw.one_of(1.0, 0.5, -2.0, 0.0)
    addend = draw.maybe(draw.reals(x, draw.broadcastable((rows, columns))), 0.8)
    return Sketch(op(alpha, beta, trans_a, trans_b), [x, weights, addend])


@recipe(ops.Einsum, ranks=(1, 2, 2, 3, 3, 3, 4, 5, 6))
def einsum(draw: Draw, op: type[ops.Einsum], x: Value) -> Sketch:
    def some(labels: Sequence[str], count: int) -> str:
        return "".join(labels[at] for at in draw.sample(len(labels), min(count, len(labels))))

    hidden = draw.one_of(0, draw.integer(0, x.rank - 1))  # So many leading axes are under an ellipsis.
    own, dots = some("abcdef", x.rank - hidden), "..." if hidden else ""
    sizes = dict(zip(own, x.sizes[hidden:], strict=True)) | {"z": draw.size()}
    terms = [some(list(sizes), draw.integer(1, 4)) for _ in range(draw.one_of(0, 1, 1, 1, 2))]
    others = [draw.like(x, (*x.sizes[:hidden], *(sizes[label] for label in term))) for term in terms]
    result = f" -> {dots}{some(sorted(set(own).union(*terms)), draw.integer(0, 4))}" if draw.flag(0.7) else ""
    return Sketch(op(",".join(dots + term for term in (own, *terms)) + result), [x, *others])


@recipe(ops.Det, ranks=(2, 3, 4))
def det(draw: Draw, op: type[ops.Det], x: Value) -> Sketch:
    size = draw.integer(1, 3)
    return Sketch(op(), [draw.like(x, (*x.sizes[:-2], size, size), constant_chance=0)])
