"""A complex64 tensor as two real ones, on which every backend can compute."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanewise.plugin import Builder, Value
from lanewise.plugin import operators as ops

COMPLEX64, FLOAT32 = np.dtype(np.complex64), np.dtype(np.float32)
_UINT32, _UINT64 = np.dtype(np.uint32), np.dtype(np.uint64)


class Parts(NamedTuple):
    """No operator computes with the complex type, so `of` and `join` go through its 64 bits."""

    real: Value
    imaginary: Value

    @classmethod
    def of(cls, builder: Builder, z: Value) -> Parts:
        bits = builder.add(ops.BitCast(_UINT64), z)
        halves = bits, builder.add(ops.BitShift("RIGHT"), bits, Value.of(32, _UINT64))
        return cls(*(builder.add(ops.BitCast(FLOAT32), builder.add(ops.Cast(_UINT32), it)) for it in halves))

    def join(self, builder: Builder) -> Value:
        low, high = (builder.add(ops.Cast(_UINT64), builder.add(ops.BitCast(_UINT32), it)) for it in self)
        high = builder.add(ops.BitShift("LEFT"), high, Value.of(32, _UINT64))
        return builder.add(ops.BitCast(COMPLEX64), builder.add(ops.BitwiseOr(), low, high))
