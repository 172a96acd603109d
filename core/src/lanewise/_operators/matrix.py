"""Matrix multiplication, Einstein summation and determinants."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, Builder, Dim, Node, OnFloats, OnNumbers, Op, Shape, Value
from .checks import INT64
from .elementwise import Add, Mul, scaled
from .reduce import ReduceSum
from .shape import Expand, Reshape, Squeeze, Transpose, Unsqueeze
from .shape import Shape as ShapeOf
from .structural import checked


class MatMul(OnNumbers, domain=ONNX):
    """`a @ b`, as in NumPy: leading axes broadcast, and a vector loses its axis."""

    is_heavy = True

    def infer_shapes(self, a: Value, b: Value) -> Sequence[Shape]:
        return [matmul_shape(checks.expect_min_rank("a", a, 1), checks.expect_min_rank("b", b, 1))]

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.output.sizes) * int(node.inputs[0].sizes[-1])


def matmul_shape(a: Shape, b: Shape) -> Shape:
    depth, columns = (b[-2], b[-1:]) if len(b) > 1 else (b[0], ())
    checks.merge("the columns of a and the rows of b", a[-1], depth)
    return (*checks.broadcast(a[:-2], b[:-2]), *a[-2:-1], *columns)


class Gemm(OnNumbers, domain=ONNX):
    """`alpha * a @ b + beta * c`. `b` is a matrix, `a` has any rank, and `c` broadcasts to the result.

    `trans_a` and `trans_b` first swap the last two axes. With a `beta` of 0, `c` is not read.
    """

    alpha: float = 1.0
    beta: float = 1.0
    trans_a: bool = False
    trans_b: bool = False

    is_heavy = True

    def infer_shapes(self, a: Value, b: Value, c: Value | None = None) -> Sequence[Shape]:
        left, right = checks.expect_min_rank("a", a, 1), checks.expect_rank("b", b, 2)
        if self.trans_a:
            left = (*left[:-2], *reversed(left[-2:]))
        shape = matmul_shape(left, right[::-1] if self.trans_b else right)
        checks.expect_broadcasts_to("c", c, shape)
        return [shape]

    def expand(self, builder: Builder, a: Value, b: Value, c: Value | None = None) -> Sequence[Value] | None:
        can_scale = checks.is_float(a.real_dtype) and not checks.overflows_early(a)
        if not can_scale and (self.alpha, self.beta) != (1, 1):
            return None
        operands = (a, b, c)
        if self.trans_a and a.rank > 1:
            a = builder.add(Transpose((*range(a.rank - 2), a.rank - 1, a.rank - 2)), a)
        if self.trans_b:
            b = builder.add(Transpose((1, 0)), b)
        result = scaled(builder, builder.add(MatMul(), a, b), self.alpha)
        fits = checks.surely_broadcast_to(result.shape, c)
        if c and self.beta:
            result = builder.add(Add(), result, scaled(builder, c, self.beta))
        return [checked(builder, self, result, *operands, fits=fits)]

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.output.sizes) * int(node.inputs[1].sizes[1 if self.trans_b else 0])


_BROADCAST_LABELS = "0123456789!#$%&*"  # Stand for the axes under an ellipsis, from the last to the first.


class Einsum(OnNumbers, domain=ONNX):
    """The sum of products that `equation` spells, as in NumPy."""

    equation: str

    is_heavy = True

    def infer_shapes(self, first: Value, *others: Value) -> Sequence[Shape]:
        terms, result = self.labels([value.rank for value in (first, *others)])
        dims = _label_dims(terms, (first, *others))
        return [tuple(dims[label] for label in result)]

    def labels(self, ranks: Sequence[int]) -> tuple[list[str], str]:
        """A character for each axis of each input, and of the result."""
        left, arrow, right = self.equation.replace(" ", "").partition("->")
        written = left.split(",")
        if len(written) != len(ranks):
            raise ModelError(f"{self.equation!r} has {len(written)} terms for {len(ranks)} inputs")
        if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in (*written, right)):
            raise ModelError(f"{self.equation!r} is not an equation")
        hidden = [
            max(rank - len(term.replace("...", "")), 0) for term, rank in zip(written, ranks, strict=True)
        ]
        terms = [_spelt_out(term, count) for term, count in zip(written, hidden, strict=True)]
        if list(map(len, terms)) != list(ranks):
            raise ModelError(f"{self.equation!r} does not fit inputs of ranks {list(ranks)}")
        if not arrow:
            right = "..." + "".join(
                sorted(label for label in left if label.isalpha() and left.count(label) == 1)
            )
        result = _spelt_out(right, max(hidden))
        if len(set(result)) != len(result) or not set(result) <= set("".join(terms)):
            raise ModelError(f"the result of {self.equation!r} must have distinct labels from its inputs")
        return terms, result

    def expand(self, builder: Builder, *inputs: Value) -> Sequence[Value] | None:
        """A sum or a product of two operands, if it takes no diagonal."""
        terms, result = self.labels([value.rank for value in inputs])
        if len(inputs) > 2 or any(len(set(term)) != len(term) for term in terms):
            return None
        if len(inputs) == 1:
            return [_arrange(builder, inputs[0], terms[0], result)]
        (a, b), (left, right) = inputs, terms
        if checks.overflows_early(a) and (set(left) ^ set(right)) - set(result):  # One is summed first.
            return None
        summed = [label for label in left if label in right and label not in result]
        if not summed:
            a, b = _arrange(builder, a, left, result), _arrange(builder, b, right, result)
            return [builder.add(Mul(), a, b)]
        if 0 in a.shape + b.shape:
            return None
        # "<" and ">" are axes of size 1, where an operand has no label of its own.
        row = next((label for label in reversed(result) if label not in right), "<")
        column = next((label for label in reversed(result) if label not in left), ">")
        batch = "".join(label for label in result if label not in (row, column))
        a = _arrange(builder, a, left, batch + row + "".join(summed))
        b = _arrange(builder, b, right, batch + column + "".join(summed))
        a, b = _broadcast_last_axes(builder, a, b, len(summed))
        if len(summed) > 1:
            merged = Value.of([0] * (len(batch) + 1) + [-1], INT64)
            a, b = builder.add(Reshape(), a, merged), builder.add(Reshape(), b, merged)
        b = _arrange(builder, b, batch + column + "=", batch + "=" + column)
        return [_arrange(builder, builder.add(MatMul(), a, b), batch + row + column, result)]

    def flops(self, node: Node[Op]) -> int:
        terms, _ = self.labels([value.rank for value in node.inputs])
        return len(terms) * math.prod(int(dim or 0) for dim in _label_dims(terms, node.inputs).values())


def _spelt_out(term: str, hidden: int) -> str:
    return term.replace("...", _BROADCAST_LABELS[:hidden][::-1])


def _label_dims(terms: Sequence[str], inputs: Sequence[Value]) -> dict[str, Dim]:
    dims: dict[str, Dim] = {}
    for term, value in zip(terms, inputs, strict=True):
        for label, dim in zip(term, value.shape, strict=True):
            checks.merge(f"the sizes of the diagonal {label!r}", dim, value.shape[term.index(label)])
            (dims[label],) = checks.broadcast((dims.get(label, 1),), (dim,))
    return dims


def _arrange(builder: Builder, x: Value, labels: str, wanted: str) -> Value:
    """`x` with the axes `wanted`. Those that it lacks have size 1, and its others are summed."""
    if dropped := [axis for axis, label in enumerate(labels) if label not in wanted]:
        is_trivial = all(x.shape[axis] == 1 for axis in dropped)
        remove = Squeeze() if is_trivial else ReduceSum(keepdims=False)
        x = builder.add(remove, x, Value.of(dropped, INT64))
    kept = [label for label in labels if label in wanted]
    perm = tuple(kept.index(label) for label in wanted if label in kept)
    x = builder.add(Transpose(perm), x)
    added = [axis for axis, label in enumerate(wanted) if label not in kept]
    return builder.add(Unsqueeze(), x, Value.of(added, INT64)) if added else x


def _broadcast_last_axes(builder: Builder, a: Value, b: Value, count: int) -> tuple[Value, Value]:
    """Einsum broadcasts the axes that it sums over, and MatMul does not."""
    if a.shape[-count:] == b.shape[-count:] and None not in a.shape[-count:]:
        return a, b
    a = builder.add(Expand(), a, builder.add(ShapeOf(-count), b))
    return a, builder.add(Expand(), b, builder.add(ShapeOf(-count), a))


class Det(OnFloats, domain=ONNX):
    """The determinant of each square matrix."""

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        *batch, rows, columns = checks.expect_min_rank("x", x, 2)
        checks.merge("the numbers of rows and columns", rows, columns)
        return [tuple(batch)]
