"""Arithmetic, mathematical functions and casts. The others get the recipe for any pointwise operator."""

import numpy as np

from lanewise.plugin import Array, DType, Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import ANY_RANK, Sketch, assume, pointwise, recipe
from lanewise.testing._draw import RARER_DTYPES, Draw


@recipe(ops.Add, ops.Sub, ops.Mul, ranks=range(6))
def arithmetic(draw: Draw, op: type[ops.Arithmetic], x: Value) -> Sketch:
    if x.real_dtype.kind not in "iu":
        return pointwise(draw, op, x)
    overflow, shape = draw.one_of("wrap", "saturate"), draw.broadcastable(x.sizes)
    if draw.flag():
        return Sketch(op(overflow), [x, draw.like(x, shape)])
    other, result = (np.dtype(name) for name in draw.several(2, "uint8", "int16", "int32"))
    return Sketch(op(overflow, result), [x, draw.operand(draw.array(shape, other))])


@recipe(ops.Max, ops.Min, ops.Sum, ops.Mean, ranks=ANY_RANK)
def variadic(draw: Draw, op: type[ops.Variadic], x: Value) -> Sketch:
    inputs = [x, *(draw.like(x, draw.broadcastable(x.sizes)) for _ in range(draw.one_of(0, 1, 1, 1, 2, 3)))]
    return Sketch(op(), inputs[::-1] if draw.flag(0.3) else inputs)


@recipe(ops.Pow, ranks=ANY_RANK)
def power(draw: Draw, op: type[ops.Pow], x: Value) -> Sketch:
    is_float, shape = x.real_dtype.kind == "f", draw.broadcastable(x.sizes)
    # A power that is infinite, or too large for an integer type, has no defined result in that type.
    always_fits = is_float or (x.dtype == np.int64 and np.isin(np.abs(draw.arrays[x]), range(1, 10)).all())
    if always_fits and draw.flag(0.2 if is_float else 0.8):
        exponents = draw.integers(shape, -9, 9).astype(draw.one_of("float32", "int64"))
        return Sketch(op(), [x, draw.operand(exponents)])
    if is_float and draw.flag(0.3):
        return Sketch(op(), [x, draw.reals(x, shape)])
    exponent = draw.one_of(2, 3, 0.5, -0.5, -1, 1, 0, 1.5) if is_float else draw.integer(0, 3)
    return Sketch(op(), [x, draw.constant(exponent, x.real_dtype)])


@recipe(ops.Mod, ranks=ANY_RANK)
def remainder(draw: Draw, op: type[ops.Mod], x: Value) -> Sketch:
    fmod = x.real_dtype.kind == "f" or draw.flag()
    return Sketch(op(fmod=fmod), [x, draw.like(x, draw.broadcastable(x.sizes))])


@recipe(ops.IsInf, ops.IsNaN, ranks=range(6))
def classify(draw: Draw, op: type[ops.IsInf | ops.IsNaN], x: Value) -> Sketch:
    if x.dtype.kind == "f" and draw.flag():  # An ordinary operand has none of what these look for.
        x = draw.input(draw.among(np.array([-np.inf, -1, 0, 1, np.inf, np.nan], x.dtype), x.sizes))
    return pointwise(draw, op, x)


@recipe(ops.Where, ranks=ANY_RANK)
def where(draw: Draw, op: type[ops.Where], x: Value) -> Sketch:
    condition = draw.operand(draw.array(draw.broadcastable(x.sizes), np.dtype(bool)), constant_chance=0.2)
    other = draw.like(x, draw.broadcastable(x.sizes))
    return Sketch(op(), [condition, *draw.one_of((x, other), (other, x))])


@recipe(ops.Cast, ranks=ANY_RANK)
def cast(draw: Draw, op: type[ops.Cast], x: Value) -> Sketch:
    target = np.dtype(draw.one_of("float32", *RARER_DTYPES))
    assume(not x.quantization and cast_is_defined(draw.arrays[x], target))
    return Sketch(op(target, **draw.attributes(0.1, saturate=[False], round_mode=("down", "nearest"))), [x])


def cast_is_defined(array: Array, target: DType) -> bool:
    """A float that does not fit an integer type has no defined result."""
    if array.dtype.kind != "f" or target.kind not in "iu":
        return True
    limits, numbers = np.iinfo(target), array.astype(np.float64)
    return bool(np.all((numbers > limits.min - 1) & (numbers < limits.max)))
