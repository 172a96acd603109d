"""MatMul, Conv and pooling on 8-bit integers, beyond what the ordinary ones do on quantised types."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import Quantized

from . import checks
from .base import LANEWISE, ONNX, TRAIT, Builder, DType, Element, Node, OnFloats, Op, Shape, Value, function
from .checks import FLOAT32, INT32
from .convolution import Conv
from .elementwise import Add, Mul
from .matrix import MatMul
from .pooling import AveragePool
from .quantize import Dequantize, Quantize, is_single
from .structural import Reinterpret

OpT = TypeVar("OpT", bound=Op)


def recast(op: Op, kind: type[OpT], **changes: Any) -> OpT:
    """An operator of another `kind`, with the attributes that it has in common with `op`."""
    shared = {field.name: getattr(op, field.name) for field in fields(kind) if hasattr(op, field.name)}
    return kind(**shared | changes)


def _expect_bytes(data: DType, zero_point: DType | None) -> None:
    if data not in (np.int8, np.uint8):
        raise ModelError(f"it takes int8 or uint8, not {data}")
    if zero_point is not None and zero_point != data:
        raise ModelError(f"the zero point of {data} data cannot be {zero_point}")


def _expect_per_channel(w: Value, *parameters: Value | None) -> None:
    for parameter in parameters:
        if parameter and not is_single(parameter):
            checks.expect_shape("the weights' scale and zero point", parameter, w.shape[:1])


def _expect_per_line(matrix: Value, summed: int, *parameters: Value | None) -> None:
    """Parameters go by row or by column, but never vary along the axis that is summed, -1 or -2."""
    for parameter in parameters:
        if parameter and not is_single(parameter):
            lines = checks.replace_dim(matrix.shape, max(matrix.rank + summed, 0), 1)
            is_row_vector = summed == -1 and parameter.rank == 1
            checks.expect_broadcasts_to(
                "a scale or zero point", parameter, lines[:-1] if is_row_vector else lines
            )


class _Summed(Op, domain=TRAIT):
    def infer_dtypes(self, *dtypes: Any) -> Sequence[DType]:
        x, w = dtypes[:2]
        x_zero_point, w_zero_point = (*dtypes[2:], None, None)[:2]
        _expect_bytes(x, x_zero_point)
        _expect_bytes(w, w_zero_point)
        return [INT32]


@function(a_zero_point="stored_like(a)", b_zero_point="stored_like(b)")
class MatMulInteger(_Summed, MatMul, domain=ONNX):
    """`(a - a_zero_point) @ (b - b_zero_point)` of 8-bit integers, in int32.

    There may be a zero point for each row of `a`, and for each column of `b`.
    """

    def infer_shapes(
        self, a: Value, b: Value, a_zero_point: Value | None = None, b_zero_point: Value | None = None
    ) -> Sequence[Shape]:
        _expect_per_line(a, -1, a_zero_point)
        _expect_per_line(b, -2, b_zero_point)
        return super().infer_shapes(a, b)


@function(x_zero_point="stored_like(x)", w_zero_point="stored_like(w)")
class ConvInteger(_Summed, Conv, domain=ONNX):
    """Conv of `x - x_zero_point` and `w - w_zero_point`, which are 8-bit integers, in int32.

    `w` may have a zero point for each output channel.
    """

    def infer_shapes(
        self, x: Value, w: Value, x_zero_point: Value | None = None, w_zero_point: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_single(x_zero_point=x_zero_point)
        _expect_per_channel(w, w_zero_point)
        return super().infer_shapes(x, w)


class _QLinear(Op, domain=TRAIT):
    """Takes data, scale and zero point for each operand, then the result's scale and zero point."""

    def infer_dtypes(self, *dtypes: Any) -> Sequence[DType]:
        _expect_bytes(dtypes[0], dtypes[2])
        _expect_bytes(dtypes[3], dtypes[5])
        _expect_bytes(dtypes[7], None)
        return [dtypes[7]]

    def flops(self, node: Node[Op]) -> int:
        return super().flops(Node(self, (node.inputs[0], node.inputs[3]), node.outputs))


@function(a_zero_point="stored_like(a)", b_zero_point="stored_like(b)", y_zero_point="stored_like(a)")
class QLinearMatMul(_QLinear, MatMul, domain=ONNX):
    """MatMulInteger, requantised. The scales and the zero points are inputs."""

    def infer_shapes(  # type: ignore[override]
        self, a: Value, a_scale: Value, a_zero_point: Value, b: Value, b_scale: Value, b_zero_point: Value,
        y_scale: Value, y_zero_point: Value,
    ) -> Sequence[Shape]:  # fmt: skip
        _expect_per_line(a, -1, a_scale, a_zero_point)
        _expect_per_line(b, -2, b_scale, b_zero_point)
        checks.expect_single(y_scale=y_scale, y_zero_point=y_zero_point)
        return super().infer_shapes(a, b)


@function(
    x_zero_point="stored_like(x)",
    w_zero_point="stored_like(w)",
    y_zero_point="stored_like(x)",
    b="typed_as('int32')",
)
class QLinearConv(_QLinear, Conv, domain=ONNX):
    """ConvInteger plus the int32 `b`, requantised. The scales and the zero points are inputs."""

    def infer_shapes(  # type: ignore[override]
        self, x: Value, x_scale: Value, x_zero_point: Value, w: Value, w_scale: Value, w_zero_point: Value,
        y_scale: Value, y_zero_point: Value, b: Value | None = None,
    ) -> Sequence[Shape]:  # fmt: skip
        checks.expect_single(
            x_scale=x_scale, x_zero_point=x_zero_point, y_scale=y_scale, y_zero_point=y_zero_point
        )
        _expect_per_channel(w, w_scale, w_zero_point)
        if b and b.dtype != INT32:
            raise ModelError(f"the bias must be int32, not {b.dtype}")
        return super().infer_shapes(x, w, b)


class Dynamic(OnFloats, domain=TRAIT, kw_only=True):
    """Quantises float32 `x` to 8 bits over its own range, multiplies exactly, and gives float32.

    The weights are quantised, with one scale or one for each output channel. The bias is float32.
    """

    per_row: bool = False  # A range for each row of a matrix, or for each image, rather than one in all.
    symmetric: bool = False  # -127 to 127 about zero, rather than 0 to 255 with a zero point.

    @staticmethod
    def _check(x: Value, w: Value, channel_axis: int) -> None:
        weights = w.quantization
        if x.element != FLOAT32 or weights is None or w.dtype.itemsize != 1:
            raise ModelError("it takes float32 data and 8-bit quantised weights")
        if weights.axis not in (None, channel_axis):
            raise ModelError(f"the weights' scales must lie along axis {channel_axis}, not {weights.axis}")


class DynamicMatMul(Dynamic, MatMul, domain=LANEWISE, kw_only=True):
    """`x[..., depth] @ w[depth, columns] + bias[columns]`."""

    def infer_shapes(self, x: Value, w: Value, bias: Value | None = None) -> Sequence[Shape]:
        self._check(x, w, 1)
        checks.expect_shape("the bias", bias, checks.expect_rank("the weights", w, 2)[1:])
        return super().infer_shapes(x, w)

    def expand(self, builder: Builder, x: Value, w: Value, bias: Value | None = None) -> Sequence[Value]:
        y = builder.add(MatMul(), x, builder.add(Dequantize(), w))
        return [builder.add(Add(), y, bias) if bias else y]


class DynamicConv(Dynamic, Conv, domain=LANEWISE, kw_only=True):
    """Conv of float32 data, quantised as the model runs, with quantised weights."""

    def infer_shapes(self, x: Value, w: Value, b: Value | None = None) -> Sequence[Shape]:
        self._check(x, w, 0)
        return super().infer_shapes(x, w, b)

    def expand(self, builder: Builder, x: Value, w: Value, b: Value | None = None) -> Sequence[Value]:
        return [builder.add(recast(self, Conv), x, builder.add(Dequantize(), w), b)]


class IntegerAveragePool(AveragePool, domain=LANEWISE):
    """TFLite's quantised pooling: the mean of the stored integers, with ties rounded away from zero."""

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        x = inputs[0]
        if x is None or x.quantization is None or x.quantization.axis is not None:
            raise ModelError("it takes a quantised tensor with one scale")
        return [x.element]

    def expand(self, builder: Builder, x: Value) -> Sequence[Value]:
        pool = recast(self, AveragePool)
        if x.dtype.itemsize == 1 and self._has_no_ties():
            return [builder.add(pool, x, element=x.element)]
        whole = Quantized.of(x.dtype, 1)
        mean = builder.add(pool, builder.add(Dequantize(), builder.add(Reinterpret(whole), x)))
        nudged = builder.add(Mul(), mean, Value.of(1 + 2**-22, FLOAT32))  # Halves round away from zero.
        return [builder.add(Reinterpret(x.element), builder.add(Quantize(), nudged, element=whole))]

    def _has_no_ties(self) -> bool:
        """The mean of an odd number of bytes is further from a half than float32 can err, up to a point."""
        count = math.prod(self.kernel_shape)
        is_whole = not (self.auto_pad.startswith("SAME") or any(self.pads) or self.ceil_mode)
        return is_whole and count % 2 == 1 and count < 1000
