"""Random numbers. With a `seed`, a node gives the same numbers on every run; without one, new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lanewise._ir.op import Op
from lanewise._ir.types import DType, Shape
from lanewise._ir.value import Value
from lanewise._operators import checks


@dataclass(frozen=True, kw_only=True)
class RandomLike(Op, register=False):
    """Numbers in the shape of `x`, and in its type unless `dtype` is given."""

    dtype: DType | None = None
    seed: float | None = None

    is_random = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [checks.float_type(x if self.dtype is None else self.dtype)]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [x.shape]


@dataclass(frozen=True, kw_only=True)
class RandomNormalLike(RandomLike):
    """Normally distributed numbers with standard deviation `scale`."""

    mean: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True, kw_only=True)
class RandomUniformLike(RandomLike):
    """Numbers spread evenly from `low` up to `high`."""

    low: float = 0.0
    high: float = 1.0
