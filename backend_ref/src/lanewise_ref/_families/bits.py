"""Operators on the bits of numbers."""

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements

_BITWISE = {ops.BitwiseAnd: np.bitwise_and, ops.BitwiseOr: np.bitwise_or, ops.BitwiseXor: np.bitwise_xor}


@implements(*_BITWISE)
def bitwise(op: ops.Bitwise, a: Array, b: Array) -> Array:
    return np.asarray(_BITWISE[type(op)](a, b))


@implements(ops.BitwiseNot)
def bitwise_not(op: Op, x: Array) -> Array:
    return ~x


@implements(ops.BitShift)
def bit_shift(op: ops.BitShift, a: Array, b: Array) -> Array:
    return a << b if op.direction == "LEFT" else a >> b


@implements(ops.BitCast, widens=False)
def bit_cast(op: ops.BitCast, x: Array) -> Array:
    return x.view(np.uint8) != 0 if op.to.kind == "b" else x.view(op.to)
