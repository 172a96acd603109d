"""Pointwise operators on the bits of numbers."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, TRAIT, DType, function, one_type
from .elementwise import Binary, Unary
from .elementwise import IsInf as IsInf  # Pickles from release 0.1.0 look for it here.


class Bitwise(Binary, domain=TRAIT):
    """Combines two tensors of integers of one type, bit by bit."""

    infer_dtypes = one_type(checks.integer_type)


class BitwiseAnd(Bitwise, domain=ONNX):
    """`a & b`."""


class BitwiseOr(Bitwise, domain=ONNX):
    """`a | b`."""


class BitwiseXor(Bitwise, domain=ONNX):
    """`a ^ b`."""


class BitwiseNot(Unary, domain=ONNX):
    """`~x`."""

    infer_dtypes = one_type(checks.integer_type)


@function(rename={"a": "x", "b": "y"})
class BitShift(Bitwise, domain=ONNX):
    """Shifts `a` "LEFT" or "RIGHT" by `b` bits. A negative or too long shift moves every bit out."""

    direction: str

    def infer_dtypes(self, a: DType, b: DType) -> Sequence[DType]:
        checks.expect_choice("direction", self.direction, ("LEFT", "RIGHT"))
        return super().infer_dtypes(a, b)


@function(rename={"x": "input"})
class BitCast(Unary, domain=ONNX):
    """The same bits, read as the type `to`, which has the same width."""

    to: DType

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        if x.itemsize != self.to.itemsize:
            raise ModelError(f"{x} and {self.to} have different widths")
        return [self.to]
