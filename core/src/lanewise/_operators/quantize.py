"""Operators that cross to and from quantised types, and ONNX's, which take scales as inputs."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, ONNX, TRAIT, Builder, DType, Element, Op, Pointwise, Shape, Value, function
from .checks import FLOAT32, INT32, UINT8
from .elementwise import Cast
from .indexing import Gather
from .structural import Reinterpret


class Quantize(Pointwise, domain=LANEWISE):
    """A float32 or quantised tensor in the quantised type that the node's output is given."""

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        if x != FLOAT32:
            raise ModelError(f"only float32 and quantised tensors can be quantised, not {x}")
        return [x]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [x.shape]


class Dequantize(Pointwise, domain=LANEWISE):
    """The float32 numbers that a quantised tensor stands for."""

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        if x.quantization is None:
            raise ModelError(f"{x.type} is not quantised")
        return [x.shape]


class QuantizedLookup(Pointwise, domain=LANEWISE):
    """`table[x]`, where the stored byte of `x` is read as unsigned. The result has the table's type.

    It replaces any function of one 8-bit quantised tensor. `steps` names that function's operators.
    """

    steps: tuple[Op, ...] = ()

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [value.element for value in inputs[1:] if value]

    def broadcast_inputs(self, inputs: Sequence[Value | None]) -> Sequence[int]:
        return (0,)

    def infer_shapes(self, x: Value, table: Value) -> Sequence[Shape]:
        checks.expect_choice("the bytes in an element of x", x.dtype.itemsize, (1,))
        checks.expect_shape("the table", table, (256,))
        return [x.shape]

    def expand(self, builder: Builder, x: Value, table: Value) -> Sequence[Value]:
        # A negative index counts from the end, which is the same as reading its byte as unsigned.
        indices = builder.add(Cast(INT32), builder.add(Reinterpret(x.dtype), x))
        return [builder.add(Gather(), table, indices)]

    def parts(self) -> Sequence[Op]:
        return self.steps or [self]


class _Linear(Op, domain=TRAIT, kw_only=True):
    """There is one scale for the tensor, one for each index along `axis`, or one for each block along it."""

    axis: int = 1
    block_size: int = 0
    output_dtype: DType | None = None

    def infer_shapes(self, x: Value, scale: Value, zero_point: Value | None = None) -> Sequence[Shape]:
        for parameter in filter(None, (scale, zero_point)):
            if not is_single(parameter):
                self._check_extent(x.shape, parameter)
        return [x.shape]

    def _check_extent(self, shape: Shape, parameter: Value) -> None:
        checks.expect_at_least(0, block_size=self.block_size)
        axis = checks.normal_axis(self.axis, len(shape))
        size, expected = shape[axis], shape[axis : axis + 1]
        if self.block_size:
            blocks = -(-size // self.block_size) if isinstance(size, int) else None
            expected = checks.replace_dim(shape, axis, blocks)
        checks.expect_shape("the scale and the zero point", parameter, expected)


@function(
    rename={"scale": "y_scale", "zero_point": "y_zero_point"}, zero_point="typed_as(output_dtype, 'uint8')"
)
class QuantizeLinear(_Linear, domain=ONNX, kw_only=True):
    """`saturate(round(x / scale) + zero_point)`, dividing in `precision`, or else in the scale's type.

    The result is plain numbers of the zero point's type. Without a typed one, it is `output_dtype` or uint8.
    """

    saturate: bool = True
    precision: DType | None = None

    def infer_dtypes(self, x: DType, scale: DType, zero_point: DType | None = None) -> Sequence[DType]:
        if zero_point is None:
            return [UINT8 if self.output_dtype is None else checks.number_type(self.output_dtype)]
        if self.output_dtype is not None and self.output_dtype != zero_point:
            raise ModelError(f"the zero point must be {self.output_dtype}, not {zero_point}")
        return [checks.number_type(zero_point)]


@function(rename={"scale": "x_scale", "zero_point": "x_zero_point"}, zero_point="stored_like(x)")
class DequantizeLinear(_Linear, domain=ONNX):
    """`(x - zero_point) * scale`, in the scale's type unless `output_dtype` is given."""

    def infer_dtypes(self, x: DType, scale: DType, zero_point: DType | None = None) -> Sequence[DType]:
        if zero_point is not None and zero_point != x:
            raise ModelError(f"the zero point must be {x}, not {zero_point}")
        return [scale if self.output_dtype is None else self.output_dtype]


@function(outputs="all")
class DynamicQuantizeLinear(Op, domain=ONNX):
    """`x` as uint8 over its own range, widened to hold zero; then the scale and the zero point."""

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        if x != FLOAT32:
            raise ModelError(f"it takes float32, not {x}")
        return [UINT8, FLOAT32, UINT8]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [x.shape, (), ()]


def is_single(value: Value) -> bool:
    """Whether `value` has, or may turn out to have, just one element."""
    return not any(checks.differ(dim, 1) for dim in value.shape)
