"""Matrix multiplication, convolution and pooling on 8-bit integers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lanewise.plugin import Element, Op, Quantized, Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import SPATIAL_RANKS, Sketch, assume, recipe
from lanewise.testing._draw import FLOAT32, Draw
from lanewise.testing._recipes.convolution import with_weights
from lanewise.testing._recipes.pooling import average_pool


def _bytes(*ranks: int) -> Callable[[Draw], Value]:
    def draw_bytes(draw: Draw) -> Value:
        numbers = draw.integers(draw.shape(draw.one_of(*ranks)), 0, 255)
        return draw.input(numbers.astype(draw.one_of("int8", "uint8")))

    return draw_bytes


def _as_quantized(draw: Draw, x: Value) -> Value:
    """A stand-in for `x`, for which `Draw` gives quantised weights."""
    return Value(x.type._replace(element=draw.quantized("uint8" if x.dtype == np.uint8 else "int8")))


def _layer(draw: Draw, op: type[ops.Conv | ops.MatMul], x: Value) -> tuple[Op, Value, Value | None]:
    """The operator, quantised weights, and perhaps a convolution's bias."""
    if issubclass(op, ops.Conv):
        return with_weights(draw, op, x)
    return op(), draw.weights(x, (x.sizes[-1], draw.size()), x.sizes[-1], channel_axis=1), None


def _parameters(draw: Draw, element: Element) -> list[Value]:
    """The scale and the zero point, as the operands that ONNX makes of them."""
    assert isinstance(element, Quantized)
    return [draw.constant(element.scale, FLOAT32), draw.constant(element.zero_point, element.storage)]


@recipe(ops.DynamicMatMul, ranks=(2, 3))
@recipe(ops.DynamicConv, ranks=(4,))
def dynamic(draw: Draw, op: type[ops.DynamicMatMul | ops.DynamicConv], x: Value) -> Sketch:
    assume(x.element == FLOAT32 and draw.is_finite(x))
    layer, weights, _ = _layer(draw, op, _as_quantized(draw, x))
    bias = draw.constant(draw.array([weights.sizes[0 if op is ops.DynamicConv else 1]], FLOAT32))
    ranges = draw.attributes(per_row=[True], symmetric=[True])
    return Sketch(replace(layer, **ranges), [x, weights, draw.maybe(bias, 0.7)])


@recipe(ops.MatMulInteger, first=_bytes(2, 3))
@recipe(ops.ConvInteger, first=_bytes(4))
def integer_sums(draw: Draw, op: type[ops.MatMulInteger | ops.ConvInteger], x: Value) -> Sketch:
    layer, shaped, _ = _layer(draw, op, _as_quantized(draw, x))
    numbers = draw.array(shaped.sizes, np.dtype(draw.one_of("int8", "uint8")))
    weights = draw.operand(numbers, constant_chance=0.8)
    per_column = weights.sizes[1:] if op is ops.MatMulInteger and draw.flag() else ()
    zero_points = draw.like(x, ()), draw.like(weights, per_column, constant_chance=1)
    return Sketch(layer, [x, weights, *zero_points[: draw.one_of(0, 1, 2, 2)]])


@recipe(ops.QLinearMatMul, first=_bytes(2, 3))
@recipe(ops.QLinearConv, first=_bytes(4))
def qlinear(draw: Draw, op: type[ops.QLinearMatMul | ops.QLinearConv], x: Value) -> Sketch:
    data = _as_quantized(draw, x)
    layer, weights, bias = _layer(draw, op, data)
    inputs = [x, *_parameters(draw, data.element), draw.constant(weights.array())]
    inputs += _parameters(draw, weights.element) + _parameters(draw, draw.quantized(data.dtype))
    return Sketch(layer, [*inputs, bias and draw.constant(bias.array())])


@recipe(ops.IntegerAveragePool, ranks=SPATIAL_RANKS)
def integer_average_pool(draw: Draw, op: type[ops.IntegerAveragePool], x: Value) -> Sketch:
    return average_pool(draw, op, x)
