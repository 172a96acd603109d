"""Operators on the bits of numbers."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import ANY_RANK, Sketch, assume, recipe
from lanewise.testing._draw import Draw


@recipe(ops.BitShift, ranks=ANY_RANK)
def bit_shift(draw: Draw, op: type[ops.BitShift], x: Value) -> Sketch:
    amounts = draw.integers(draw.broadcastable(x.sizes), 0, 7).astype(x.dtype)
    return Sketch(op(direction=draw.one_of("LEFT", "RIGHT")), [x, draw.operand(amounts)])


@recipe(ops.BitCast, ranks=ANY_RANK)
def bit_cast(draw: Draw, op: type[ops.BitCast], x: Value) -> Sketch:
    assume(not x.quantization)
    kind = draw.one_of("i", "u" if x.dtype.itemsize == 1 else "f")
    return Sketch(op(np.dtype(f"{kind}{x.dtype.itemsize}")), [x])
