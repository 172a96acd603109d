"""Pointwise arithmetic, mathematical functions, comparisons, logic and casts."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.size import max_size, min_size

from . import checks
from .base import ONNX, TRAIT, Builder, Dim, DType, OnFloats, OnNumbers, Pointwise, Shape, Value, function
from .checks import BOOL, FLOAT32, INT64


class Unary(OnNumbers, Pointwise, domain=TRAIT):
    """A function of one number."""

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [x.shape]


class FloatUnary(OnFloats, Unary, domain=TRAIT):
    """A function of one floating-point number."""


@function(rename={"x": "input"})
class _Transcendental(FloatUnary, domain=TRAIT):
    pass


class Binary(OnNumbers, Pointwise, domain=TRAIT):
    """A function of two numbers of one type."""

    def infer_shapes(self, a: Value, b: Value) -> Sequence[Shape]:
        return [checks.broadcast(a.shape, b.shape)]


class Abs(Unary, domain=ONNX):
    """The absolute value."""

    def infer_dims(self, x: Value) -> Sequence[Dim] | None:
        return _on_sizes(abs, x)


class Neg(Unary, domain=ONNX):
    """`-x`."""

    def infer_dims(self, x: Value) -> Sequence[Dim] | None:
        return _on_sizes(operator.neg, x)


@function(rename={"x": "input"})
class Sign(Unary, domain=ONNX):
    """-1, 0 or 1, by the sign of `x`."""


class Ceil(FloatUnary, domain=ONNX):
    """Rounds up."""


class Floor(FloatUnary, domain=ONNX):
    """Rounds down."""


class Round(FloatUnary, domain=ONNX):
    """Rounds to the nearest whole number, ties to even."""


class Reciprocal(FloatUnary, domain=ONNX):
    """`1 / x`."""


class Sqrt(FloatUnary, domain=ONNX):
    """The square root."""


class Exp(_Transcendental, domain=ONNX):
    """`e ** x`."""


class Expm1(_Transcendental, domain=ONNX):
    """`exp(x) - 1`, accurate near 0."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value] | None:
        if x.real_dtype.itemsize < FLOAT32.itemsize:  # Each step would be rounded.
            return None
        one_more = builder.add(Add(), builder.add(Exp(), x), Value.of(1, x.real_dtype))
        return [builder.add(Mul(), builder.add(Tanh(), scaled(builder, x, 0.5)), one_more)]


class Log(_Transcendental, domain=ONNX):
    """The natural logarithm."""


class Log1p(_Transcendental, domain=ONNX):
    """`log(1 + x)`, accurate near 0."""

    def expand(self, builder: Builder, x: Value) -> Sequence[Value] | None:
        """Corrects the logarithm by the share of `x` that survived adding 1."""
        if x.real_dtype.itemsize < FLOAT32.itemsize:  # Each step would be rounded.
            return None
        add, one = builder.add, Value.of(1, x.real_dtype)
        total = add(Add(), x, one)
        logarithm, survived = add(Log(), total), add(Sub(), total, one)
        corrected = add(Mul(), logarithm, add(Div(), x, survived))
        y = add(Where(), add(Equal(), survived, x), logarithm, corrected)
        return [add(Where(), add(Equal(), total, one), x, y)]


class Erf(_Transcendental, domain=ONNX):
    """The error function."""


class Sin(_Transcendental, domain=ONNX):
    """The sine."""


class Cos(_Transcendental, domain=ONNX):
    """The cosine."""


class Tan(_Transcendental, domain=ONNX):
    """The tangent."""


class Asin(_Transcendental, domain=ONNX):
    """The inverse sine."""


class Acos(_Transcendental, domain=ONNX):
    """The inverse cosine."""


class Atan(_Transcendental, domain=ONNX):
    """The inverse tangent."""


class Sinh(_Transcendental, domain=ONNX):
    """The hyperbolic sine."""


class Cosh(_Transcendental, domain=ONNX):
    """The hyperbolic cosine."""


class Tanh(_Transcendental, domain=ONNX):
    """The hyperbolic tangent."""


class Asinh(_Transcendental, domain=ONNX):
    """The inverse hyperbolic sine."""


class Acosh(_Transcendental, domain=ONNX):
    """The inverse hyperbolic cosine."""


class Atanh(_Transcendental, domain=ONNX):
    """The inverse hyperbolic tangent."""


class Arithmetic(Binary, domain=TRAIT):
    """Both operands are first converted to `dtype`, if it is given; operands of mixed types need it.

    Integers that do not fit, in that conversion or in the result, "wrap" or "saturate".
    """

    overflow: str = "wrap"
    dtype: DType | None = None

    def infer_dtypes(self, a: DType, b: DType) -> Sequence[DType]:
        checks.expect_choice("overflow", self.overflow, ("wrap", "saturate"))
        checks.number_type(a)
        checks.number_type(b)
        if self.dtype is None and a != b:
            raise ModelError(f"its inputs have different types, {a} and {b}: cast one, or give dtype=")
        return [a if self.dtype is None else checks.number_type(self.dtype)]

    def infer_dims(self, a: Value, b: Value) -> Sequence[Dim] | None:
        if self.dtype is not None:
            return None
        return _within(a.dtype, [self.combine_dims(*pair) for pair in checks.aligned_dims(a, b)])

    def combine_dims(self, a: Dim, b: Dim) -> Dim:
        """The operator on two sizes, which may be open, as far as the result is known."""
        raise NotImplementedError

    def expand(self, builder: Builder, a: Value, b: Value) -> Sequence[Value] | None:
        """By casts and bounds. fp16 is combined in float32, which rounds to the same result."""
        if a.quantization or b.quantization or (self.dtype is None and self.overflow == "wrap"):
            return None
        if self.dtype is None or self.dtype.kind != "f":
            return self._on_integers(builder, a, b)
        wide = np.promote_types(self.dtype, np.float32)
        a, b = (cast(builder, cast(builder, x, self.dtype), wide) for x in (a, b))
        return [cast(builder, builder.add(type(self)(), a, b), self.dtype)]

    def _on_integers(self, builder: Builder, a: Value, b: Value) -> Sequence[Value] | None:
        dtype, plain = a.dtype if self.dtype is None else self.dtype, type(self)()
        if self.overflow == "wrap" or dtype.kind not in "iu":
            return [builder.add(plain, cast(builder, a, dtype), cast(builder, b, dtype))]
        # Two int32 multiply without overflow in int64.
        if not (np.can_cast(dtype, np.int32) and all(np.can_cast(x.dtype, INT64) for x in (a, b))):
            return None
        low, high = (Value.of(bound, INT64) for bound in (np.iinfo(dtype).min, np.iinfo(dtype).max))

        def saturated(x: Value) -> Value:
            wide = cast(builder, x, INT64)
            fits = np.can_cast(x.dtype, dtype)
            return wide if fits else builder.add(Min(), builder.add(Max(), wide, low), high)

        return [cast(builder, saturated(builder.add(plain, saturated(a), saturated(b))), dtype)]


class Add(Arithmetic, domain=ONNX):
    """`a + b`."""

    def combine_dims(self, a: Dim, b: Dim) -> Dim:
        return checks.total((a, b))


class Sub(Arithmetic, domain=ONNX):
    """`a - b`."""

    def combine_dims(self, a: Dim, b: Dim) -> Dim:
        if isinstance(b, int):
            return checks.total((a, -b))
        return 0 if a == b and a is not None else None


class Mul(Arithmetic, domain=ONNX):
    """`a * b`."""

    def combine_dims(self, a: Dim, b: Dim) -> Dim:
        return checks.product((a, b))


class Div(Binary, domain=ONNX):
    """`a / b`. An integer quotient is rounded towards zero, and is 0 where `b` is."""

    def infer_dims(self, a: Value, b: Value) -> Sequence[Dim] | None:
        def quotient(a: Dim, b: Dim) -> Dim:
            if isinstance(a, int) and isinstance(b, int) and b:
                return a // b if (a < 0) == (b < 0) else -(-a // b)
            return a if b == 1 else None

        return _within(a.dtype, [quotient(*pair) for pair in checks.aligned_dims(a, b)])


class Mod(Binary, domain=ONNX):
    """The remainder, with the sign of `b`, or of `a` with `fmod`. An integer one is 0 where `b` is."""

    fmod: bool = False

    def infer_dims(self, a: Value, b: Value) -> Sequence[Dim] | None:
        def remainder(a: int, b: int) -> int:
            if b == 0:
                return 0
            return (-(-a % abs(b)) if a < 0 else a % abs(b)) if self.fmod else a % b

        return _on_sizes(remainder, a, b)

    def expand(self, builder: Builder, a: Value, b: Value) -> Sequence[Value] | None:
        """Of floats, by `fmod`."""
        if self.fmod or not checks.is_float(a.real_dtype):
            return None
        add = builder.add
        rest = add(Mod(fmod=True), a, b)
        has_other_sign = add(Less(), add(Mul(), add(Sign(), rest), b), Value.of(0, a.real_dtype))
        return [add(Where(), has_other_sign, add(Add(), rest, b), rest)]


@function(rename={"a": "x", "b": "y"})
class Pow(Binary, domain=ONNX):
    """`a ** b`, in the type of `a`."""

    def infer_dtypes(self, a: DType, b: DType) -> Sequence[DType]:
        checks.number_type(b)
        return [checks.number_type(a)]


class Variadic(OnNumbers, Pointwise, domain=TRAIT):
    """A function of one or more operands."""

    def infer_shapes(self, first: Value, *others: Value) -> Sequence[Shape]:
        return [checks.broadcast(first.shape, *(value.shape for value in others))]

    def is_view(self, first: Value, *others: Value) -> bool:
        return not others and first.quantization is None

    def expand(self, builder: Builder, *inputs: Value) -> Sequence[Value] | None:
        return [reduce(lambda a, b: builder.add(self, a, b), inputs)] if len(inputs) > 2 else None


class Max(Variadic, domain=ONNX):
    """The largest of the operands, or NaN if one is."""

    def infer_dims(self, *inputs: Value) -> Sequence[Dim] | None:
        return _on_sizes(max_size, *inputs)


class Min(Variadic, domain=ONNX):
    """The smallest of the operands, or NaN if one is."""

    def infer_dims(self, *inputs: Value) -> Sequence[Dim] | None:
        return _on_sizes(min_size, *inputs)


class Sum(Variadic, domain=ONNX):
    """The sum of the operands."""

    def expand(self, builder: Builder, *inputs: Value) -> Sequence[Value] | None:
        if len(inputs) == 1 or (len(inputs) > 2 and checks.overflows_early(inputs[0])):
            return None
        return [reduce(lambda a, b: builder.add(Add(), a, b), inputs)]


class Mean(OnFloats, Variadic, domain=ONNX):
    """The mean of the operands."""

    def expand(self, builder: Builder, *inputs: Value) -> Sequence[Value] | None:
        if checks.overflows_early(inputs[0]):
            return None
        total = reduce(lambda a, b: builder.add(Add(), a, b), inputs)
        return [builder.add(Div(), total, Value.of(len(inputs), total.real_dtype))]


class Comparison(Binary, domain=TRAIT):
    """Compares two tensors of numbers of one type, and gives bools."""

    def infer_dtypes(self, a: DType, b: DType) -> Sequence[DType]:
        checks.number_type(a, b)
        return [BOOL]


class Equal(Comparison, domain=ONNX):
    """`a == b`."""

    def infer_dtypes(self, a: DType, b: DType) -> Sequence[DType]:
        checks.same_type(a, b)
        return [BOOL]

    def infer_dims(self, a: Value, b: Value) -> Sequence[Dim] | None:
        def equal(a: Dim, b: Dim) -> Dim:
            if a is None or b is None:
                return None
            if a == b or (isinstance(a, int) and isinstance(b, int)):
                return int(a == b)
            # A named size is never negative, so it differs from the -1 that exporters test for.
            return 0 if any(isinstance(dim, int) and dim < 0 for dim in (a, b)) else None

        return [equal(*pair) for pair in checks.aligned_dims(a, b)] if a.real_dtype.kind in "ib" else None


class Less(Comparison, domain=ONNX):
    """`a < b`."""


class LessOrEqual(Comparison, domain=ONNX):
    """`a <= b`."""


class Greater(Comparison, domain=ONNX):
    """`a > b`."""


class GreaterOrEqual(Comparison, domain=ONNX):
    """`a >= b`."""


class Logical(Binary, domain=TRAIT):
    """Combines two tensors of bools."""

    def infer_dtypes(self, a: DType, b: DType) -> Sequence[DType]:
        return [checks.bool_type(a, b)]


class And(Logical, domain=ONNX):
    """True where both are."""


class Or(Logical, domain=ONNX):
    """True where either is."""


class Xor(Logical, domain=ONNX):
    """True where exactly one is."""


class Not(Unary, domain=ONNX):
    """True where `x` is false."""

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [checks.bool_type(x)]


@function("is_nan")
class IsNaN(Unary, domain=ONNX):
    """True where `x` is not a number."""

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        checks.float_type(x)
        return [BOOL]


class IsInf(Unary, domain=ONNX):
    """True where `x` is an infinity of a sign that is asked for."""

    detect_negative: bool = True
    detect_positive: bool = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        checks.float_type(x)
        return [BOOL]


@function(rename={"a": "x", "b": "y"})
class Where(Pointwise, domain=ONNX):
    """`a` where the condition holds, and `b` elsewhere."""

    def infer_dtypes(self, condition: DType, a: DType, b: DType) -> Sequence[DType]:
        checks.bool_type(condition)
        return [checks.same_type(a, b)]

    def infer_shapes(self, condition: Value, a: Value, b: Value) -> Sequence[Shape]:
        return [checks.broadcast(condition.shape, a.shape, b.shape)]

    def infer_dims(self, condition: Value, a: Value, b: Value) -> Sequence[Dim]:
        return [
            second if holds == 0 else first if holds == 1 or first == second else None
            for holds, first, second in checks.aligned_dims(condition, a, b)
        ]


@function(rename={"x": "input"})
class Cast(Unary, domain=ONNX):
    """Converts to the type `to`. Floats become integers by rounding towards zero, and integers wrap.

    `saturate` applies to 8-bit floats only, and `round_mode` to float8_e8m0fnu only.
    """

    to: DType
    saturate: bool = True
    round_mode: str = "up"

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        checks.expect_choice("round_mode", self.round_mode, ("up", "down", "nearest"))
        checks.number_or_bool_type(x)
        return [checks.number_or_bool_type(self.to)]

    def infer_dims(self, x: Value) -> Sequence[Dim] | None:
        if x.real_dtype.kind not in "ib":
            return None
        if self.to == BOOL:
            return [int(dim != 0) if isinstance(dim, int) else None for dim in x.dims()]
        return _within(self.to, x.dims())

    def is_view(self, x: Value) -> bool:
        # Saturation turns the infinities of an 8-bit float into finite numbers.
        return x.quantization is None and x.dtype == self.to and "float8" not in self.to.name


def cast(builder: Builder, x: Value, dtype: DType) -> Value:
    return x if x.real_dtype == dtype else builder.add(Cast(dtype), x)


def scaled(builder: Builder, x: Value, factor: float) -> Value:
    return x if factor == 1 else builder.add(Mul(), x, Value.of(factor, x.real_dtype))


def _on_sizes(function: Callable[..., int], *operands: Value) -> Sequence[Dim] | None:
    """An `infer_dims` that applies `function` wherever all its arguments are known."""
    results = [
        function(*dims) if all(isinstance(dim, int) for dim in dims) else None
        for dims in checks.aligned_dims(*operands)
    ]
    return _within(operands[0].dtype, results)


def _within(dtype: DType, dims: Sequence[Dim]) -> Sequence[Dim] | None:
    """`dims`, unless one might overflow `dtype`."""
    if dtype.itemsize < np.dtype(np.int32).itemsize:
        return None
    bound = 1 << (8 * dtype.itemsize - 1)
    return None if any(isinstance(dim, int) and not -bound <= dim < bound for dim in dims) else dims
