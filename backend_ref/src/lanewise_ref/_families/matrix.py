"""Matrix multiplication, Einstein summation and determinants."""

from typing import Any

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements


@implements(ops.MatMul)
def matmul(op: Op, a: Array, b: Array) -> Array:
    return np.asarray(a @ b)


@implements(ops.Gemm)
def gemm(op: ops.Gemm, a: Array, b: Array, c: Array | None = None) -> Array:
    product = (a.mT if op.trans_a and a.ndim > 1 else a) @ (b.T if op.trans_b else b)
    y = _scaled(product, op.alpha)
    return y + _scaled(c, op.beta) if c is not None and op.beta else y


def _scaled(x: Array, factor: float) -> Array:
    return x if factor == 1 else x * factor  # Integers stay exact where they can.


@implements(ops.Einsum)
def einsum(op: ops.Einsum, *inputs: Array) -> Array:
    terms, result = op.labels([x.ndim for x in inputs])
    numbers = {label: number for number, label in enumerate(sorted(set("".join(terms))))}
    arguments: list[Any] = []
    for x, term in zip(inputs, terms, strict=True):
        arguments += [x, [numbers[label] for label in term]]
    return np.asarray(np.einsum(*arguments, [numbers[label] for label in result], optimize=len(inputs) > 1))


@implements(ops.Det)
def det(op: Op, x: Array) -> Array:
    return np.asarray(np.linalg.det(x))
