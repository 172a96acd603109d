"""Layers of plain integers that round just as TFLite's kernels do, as exact results would stray from those.

The recurrent ones start from the int32 sums of a MatMulInteger of the layer's input.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lanewise._errors import ModelError
from lanewise._ir.types import Array

from . import checks
from .base import LANEWISE, Builder, DType, Node, Op, Shape, Value
from .checks import INT32, INT64
from .elementwise import Add, Cast, Div, Floor, LessOrEqual, Max, Min, Mul, Sub, Where, scaled
from .indexing import Gather
from .reduce import ReduceMax, ReduceSum

_INT8, _INT16, _FLOAT64 = np.dtype(np.int8), np.dtype(np.int16), np.dtype(np.float64)
_MAX_UNITS = 2**16  # So that the state's sums fit 32 bits.


class FixedPoint(NamedTuple):
    """A ratio of scales as TFLite holds it: `multiplier * 2**(shift - 31)`."""

    multiplier: int
    shift: int

    @classmethod
    def of(cls, ratio: float) -> FixedPoint:
        """The nearest to `ratio`. One that is too small to hold becomes 0."""
        if not 0 <= ratio < 2**29:
            raise ModelError(f"a ratio of scales must be from 0 up to 2**29, not {ratio}")
        fraction, shift = math.frexp(ratio)
        multiplier = math.floor(fraction * 2**31 + 0.5)
        if multiplier == 2**31:
            multiplier, shift = 2**30, shift + 1
        return cls(multiplier, shift) if shift >= -31 else cls(0, 0)

    def times(self, x: Array) -> Array:
        """Of int32 numbers, in int64. It rounds twice: after the multiplier, and after a negative shift."""
        raised = np.clip(x.astype(np.int64) << max(self.shift, 0), -(2**31), 2**31 - 1)
        return self.shifted_right((raised * self.multiplier + 2**30) >> 31, max(-self.shift, 0))

    @staticmethod
    def shifted_right(x: Array, bits: int) -> Array:
        """`x / 2**bits`, with halves rounded away from zero."""
        return np.asarray((x + 2 ** (bits - 1) - (x < 0)) >> bits) if bits else x


def _expect_dtypes(given: Sequence[DType | None], **wanted: DType) -> None:
    for dtype, (name, expected) in zip(given, wanted.items(), strict=False):
        if dtype is not None and dtype != expected:
            raise ModelError(f"{name} must be {expected}, not {dtype}")


def _expect_between(low: int, high: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if not low <= number <= high:
            raise ModelError(f"{name} must be from {low} to {high}, not {number}")


class IntegerLSTM(Op, domain=LANEWISE, kw_only=True):
    """An LSTM whose `h` has 8 bits and whose `c` has 16. It gives every step's `h`, then the last states.

    `sums` is `(steps, batch, gates * units)`, `r` is `(gates * units, units)`, and each state is `(batch,
    units)`. The gates are input, forget, cell and output; with only three, input is 1 minus forget.
    A gate's ratios bring its sums, and the state's, to int16. That indexes the table `sigmoid` or `tanh`,
    from the end if it is negative, and `c` indexes `cell_tanh`. The tables' entries count in 2**-15.
    """

    input_ratios: tuple[float, ...]
    state_ratios: tuple[float, ...]
    output_ratio: float  # From the output gate times `cell_tanh` to `h`.
    state_zero_point: int = 0  # Taken from `h` before it multiplies `r`.
    output_zero_point: int = 0  # Added to each new `h`.
    cell_fraction_bits: int = 11
    cell_clip: int = 0  # Bounds each new `c`, unless it is 0.

    is_heavy = True

    @property
    def gates(self) -> int:
        """The number of gates that have weights."""
        return len(self.input_ratios)

    def infer_dtypes(self, *dtypes: DType | None) -> Sequence[DType]:
        _expect_dtypes(dtypes, sums=INT32, r=_INT8, bias=INT32, h=_INT8, c=_INT16)
        _expect_dtypes(dtypes[5:], sigmoid=_INT16, tanh=_INT16, cell_tanh=_INT16)
        return [_INT8, _INT8, _INT16]

    def infer_shapes(
        self, sums: Value, r: Value, bias: Value, h: Value, c: Value, sigmoid: Value, tanh: Value,
        cell_tanh: Value,
    ) -> Sequence[Shape]:  # fmt: skip
        self._check_attributes()
        units = checks.expect_rank("r", r, 2)[1]
        if isinstance(units, int) and units > _MAX_UNITS:
            raise ModelError(f"it takes at most {_MAX_UNITS:,} units, not {units:,}")
        width = checks.product((self.gates, units))
        steps, batch, _ = checks.expect_rank("sums", sums, 3)
        checks.expect_shape("sums", sums, (steps, batch, width))
        checks.expect_shape("r", r, (width, units))
        checks.expect_shape("bias", bias, (width,))
        for state in h, c:
            checks.expect_shape("a state", state, (batch, units))
        for table in sigmoid, tanh, cell_tanh:
            checks.expect_shape("a table", table, (2**16,))
        return [(steps, batch, units), (batch, units), (batch, units)]

    def _check_attributes(self) -> None:
        if self.gates not in (3, 4) or len(self.state_ratios) != self.gates:
            raise ModelError("it needs an input ratio and a state ratio for each of 3 or 4 gates")
        for ratio in (*self.input_ratios, *self.state_ratios, self.output_ratio):
            FixedPoint.of(ratio)
        _expect_between(
            -128, 127, state_zero_point=self.state_zero_point, output_zero_point=self.output_zero_point
        )
        _expect_between(0, 15, cell_fraction_bits=self.cell_fraction_bits)
        _expect_between(0, 2**15 - 1, cell_clip=self.cell_clip)

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.inputs[0].sizes) * int(node.inputs[1].sizes[1])


class IntegerSVDF(Op, domain=LANEWISE, kw_only=True):
    """Each filter weighs its last few `sums`, and each `rank` filters add up to one int8 result.

    `sums` is `(batch, filters)`, and `time_weights` is `(filters, memory)`. The int16 `state` is `(batch,
    filters * memory)`, with each filter's newest sum last. The next state is the second output.
    """

    state_ratio: float  # From `sums` to the state.
    output_ratio: float
    output_zero_point: int = 0
    rank: int = 1

    def infer_dtypes(self, *dtypes: DType | None) -> Sequence[DType]:
        _expect_dtypes(dtypes, sums=INT32, time_weights=_INT16, state=_INT16, bias=INT32)
        return [_INT8, _INT16]

    def infer_shapes(
        self, sums: Value, time_weights: Value, state: Value, bias: Value | None = None
    ) -> Sequence[Shape]:
        for ratio in self.state_ratio, self.output_ratio:
            FixedPoint.of(ratio)
        _expect_between(-128, 127, output_zero_point=self.output_zero_point)
        checks.expect_at_least(1, rank=self.rank)
        filters, memory = checks.expect_rank("time_weights", time_weights, 2)
        if memory == 0:
            raise ModelError("a filter must remember at least one sum")
        batch = checks.expect_rank("sums", sums, 2)[0]
        units, history = checks.divide("the filters", filters, self.rank), checks.product((filters, memory))
        checks.expect_shape("sums", sums, (batch, filters))
        checks.expect_shape("state", state, (batch, history))
        checks.expect_shape("bias", bias, (units,))
        return [(batch, units), (batch, history)]


class IntegerSoftmax(Op, domain=LANEWISE):
    """Softmax along the last axis, from int16 to int16 that counts in 2**-15.

    Each table spans the range of int16 in 513 entries, between which it is interpolated. `exp` reads `x` less
    the row's largest, times `input_ratio`, from its top end down. `reciprocal` is 1 / x, for x from 1 to 2.
    """

    input_ratio: float

    def infer_dtypes(self, *dtypes: DType | None) -> Sequence[DType]:
        _expect_dtypes(dtypes, x=_INT16, exp=_INT16, reciprocal=_INT16)
        return [_INT16]

    def infer_shapes(self, x: Value, exp: Value, reciprocal: Value) -> Sequence[Shape]:
        FixedPoint.of(self.input_ratio)
        for table in exp, reciprocal:
            checks.expect_shape("a table", table, (513,))
        return [checks.expect_min_rank("x", x, 1)]

    def expand(self, builder: Builder, x: Value, exp: Value, reciprocal: Value) -> Sequence[Value]:
        """In float64, which holds each of these whole numbers exactly."""
        add, last_axis, ratio = builder.add, Value.of([-1], INT64), FixedPoint.of(self.input_ratio)
        wide = add(Cast(_FLOAT64), x)
        below_largest = add(Sub(), wide, add(ReduceMax(), wide, last_axis))
        high_half = _rounded(builder, below_largest, ratio.multiplier * 2.0 ** (max(ratio.shift, 0) - 31))
        distances = _rounded(builder, high_half, -(2.0 ** min(ratio.shift, 0)))
        exps = _interpolated(builder, exp, add(Sub(), _double(2**16 - 1), distances))
        sums = add(Max(), add(ReduceSum(), exps, last_axis), _double(1))
        # The largest power of two within each sum.
        powers = _double(2.0 ** np.arange(48))
        within = add(Where(), add(LessOrEqual(), powers, sums), powers, _double(1))
        power = add(ReduceMax(), within, last_axis)
        fractions = _rounded(builder, add(Sub(), add(Div(), sums, power), _double(1)), 2**16)
        products = add(Mul(), exps, _interpolated(builder, reciprocal, fractions))
        shares = _rounded(builder, add(Div(), products, power), 1)
        return [add(Cast(_INT16), add(Min(), add(Max(), shares, _double(0)), _double(2**15 - 1)))]


def _double(numbers: ArrayLike) -> Value:
    return Value.of(numbers, _FLOAT64)


def _rounded(builder: Builder, x: Value, factor: float) -> Value:
    """`x * factor`, with halves rounded up."""
    return builder.add(Floor(), builder.add(Add(), scaled(builder, x, factor), _double(0.5)))


def _interpolated(builder: Builder, table: Value, at: Value) -> Value:
    """`at` counts from 0 to 2**16 - 1, and the table has an entry for every 128."""
    add = builder.add
    position = scaled(builder, add(Min(), add(Max(), at, _double(0)), _double(2**16 - 1)), 1 / 128)
    entry, entries = add(Floor(), position), add(Cast(_FLOAT64), table)
    index = add(Cast(INT64), entry)
    first, second = (add(Gather(), entries, it) for it in (index, add(Add(), index, Value.of(1, INT64))))
    rise = add(Mul(), add(Sub(), second, first), add(Sub(), position, entry))
    return add(Add(), first, _rounded(builder, rise, 1))
