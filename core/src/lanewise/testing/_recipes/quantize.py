"""Operators that convert to and from quantised types."""

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import FLOAT32, Draw, resized


@recipe(ops.Quantize, ops.Dequantize)
def convert(draw: Draw, op: type[ops.Quantize | ops.Dequantize], x: Value) -> Sketch:
    return Sketch(op(), [x], draw.quantized(draw.one_of("int8", "uint8")) if op is ops.Quantize else FLOAT32)


@recipe(ops.QuantizedLookup)
def quantized_lookup(draw: Draw, op: type[ops.QuantizedLookup], x: Value) -> Sketch:
    assume(x.quantization)
    return Sketch(op(), [x, draw.like(x, (256,), constant_chance=1)])


@recipe(ops.QuantizeLinear, ops.DequantizeLinear)
def linear_quantization(draw: Draw, op: type[ops.QuantizeLinear | ops.DequantizeLinear], x: Value) -> Sketch:
    quantizes, axis, fp16 = op is ops.QuantizeLinear, draw.axis(x.rank), np.dtype(np.float16)
    assume(x.element in ((FLOAT32,) if quantizes else (np.dtype(np.int8), np.dtype(np.uint8))))
    shape = draw.one_of((), (), (x.sizes[axis],))
    if rarer := draw.attributes(0.15, block_size=(2, 16)):
        shape = resized(x.sizes, axis, -(-x.sizes[axis] // rarer["block_size"]))
    scale = (draw.integers(shape, 10, 60) / 1013).astype(FLOAT32)
    storage = np.dtype(draw.one_of("int8", "uint8")) if quantizes else x.dtype
    parameters = [draw.operand(array, constant_chance=0.8) for array in (scale, draw.array(shape, storage))]
    if quantizes:
        rarer |= draw.attributes(0.1, saturate=[False], precision=[fp16])
    if draw.flag(0.2):
        rarer["output_dtype"], parameters = storage if quantizes else fp16, parameters[:1]
    return Sketch(op(axis=axis, **rarer), [x, *parameters])


@recipe(ops.DynamicQuantizeLinear)
def dynamic_quantization(draw: Draw, op: type[ops.DynamicQuantizeLinear], x: Value) -> Sketch:
    assume(x.element == FLOAT32 and draw.is_finite(x))
    return Sketch(op(), [x])
