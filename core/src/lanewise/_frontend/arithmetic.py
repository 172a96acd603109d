"""NumPy's meaning for a symbol's binary operators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lanewise import _operators as operators
from lanewise._errors import ModelError
from lanewise._frontend.apply import is_literal
from lanewise._frontend.comparison import compare, equality
from lanewise._frontend.operands import FLOAT32, converted, promoted, real_dtype, traced
from lanewise._frontend.symbol import Symbol
from lanewise._ir.op import Op
from lanewise._ir.types import DType


def _arithmetic(op: Op, a: Any, b: Any) -> Symbol:
    dtype = _common_dtype(a, b)
    if isinstance(op, operators.Div) and dtype.kind in "biu":
        dtype = FLOAT32
    return traced(op, converted(a, dtype), converted(b, dtype))


def _common_dtype(a: Any, b: Any) -> DType:
    """Python's numbers adapt to the tensor, and where they cannot, floats are float32 and ints int64."""
    if not is_literal(a) and not is_literal(b):
        return np.result_type(real_dtype(a), real_dtype(b))
    literal, tensor = map(real_dtype, (a, b) if is_literal(a) else (b, a))
    if tensor.kind == "b" or (literal.kind == "f" and tensor.kind in "iu"):
        return literal
    return tensor


def _power(a: Any, b: Any) -> Symbol:
    base, exponent = promoted(np.power, a, b)
    if isinstance(exponent, np.ndarray) and exponent.dtype.kind == "i" and (exponent < 0).any():
        raise ModelError("integers have no negative powers: convert the base with .astype('float32')")
    return traced(operators.Pow(), base, exponent)


def _bitwise(ufunc: np.ufunc, on_bools: Op, on_integers: Op, a: Any, b: Any) -> Symbol:
    a, b = promoted(ufunc, a, b)
    return traced(on_bools if a.dtype.kind == "b" else on_integers, a, b)


BINARY: dict[np.ufunc, Callable[[Any, Any], Symbol]] = {
    np.add: partial(_arithmetic, operators.Add()),
    np.subtract: partial(_arithmetic, operators.Sub()),
    np.multiply: partial(_arithmetic, operators.Mul()),
    np.divide: partial(_arithmetic, operators.Div()),
    np.matmul: partial(_arithmetic, operators.MatMul()),
    np.power: _power,
    np.bitwise_and: partial(_bitwise, np.bitwise_and, operators.And(), operators.BitwiseAnd()),
    np.bitwise_or: partial(_bitwise, np.bitwise_or, operators.Or(), operators.BitwiseOr()),
    np.bitwise_xor: partial(_bitwise, np.bitwise_xor, operators.Xor(), operators.BitwiseXor()),
    **{ufunc: partial(equality, ufunc) for ufunc in (np.equal, np.not_equal)},
    **{ufunc: partial(compare, ufunc) for ufunc in (np.less, np.less_equal, np.greater, np.greater_equal)},
}
"""Each operator of two operands, by the ufunc that NumPy has for it. Either operand is a symbol."""
