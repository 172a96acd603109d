"""Quantised networks as ONNX spells them: QDQ pairs, QLinear operators and dynamic quantisation."""

import numpy as np
from spelling import pattern

from lanewise._operators.integer import recast
from lanewise.plugin import Quantized, Value, is_a, operators
from lanewise.testing._draw import FLOAT32

_BETWEEN_PAIRS = (
    "Add", "Sub", "Mul", "AveragePool", "GlobalAveragePool", "MaxPool", "ReduceMean", "Resize", "Softmax",
    "Sigmoid", "HardSwish", "Relu", "Clip", "Concat", "Pad", "Transpose", "Reshape", "Slice",
)  # fmt: skip


def _byte_type(draw):
    return draw.quantized(draw.one_of("int8", "uint8"))


def _quantized_input(draw):
    return draw.tensor(draw.shape(draw.one_of(2, 3, 4, 4)), _byte_type(draw))


def _parameters(s, element):
    """ONNX's scale and zero point. A scale may slip to being an input."""
    scale = np.array(element.scale, FLOAT32)
    return s.draw.operand(scale, None, s.either(1, 0)), s.draw.constant(element.zero_point, element.storage)


def _dequantized(s, stored, element):
    return s.DequantizeLinear(stored, *_parameters(s, element), axis=element.axis or 0)


def _pair(s, x, element=None):
    """QuantizeLinear and DequantizeLinear, which may slip to having different scales."""
    element = element or _byte_type(s.draw)
    other = Quantized.of(element.storage, element.scale * 1.25, element.zero_point)
    return _dequantized(s, s.QuantizeLinear(x, *_parameters(s, element)), s.either(element, other))


def _stored(s, value):
    """The plain integers of a quantised constant or input."""
    array = s.draw.arrays[value]
    return s.draw.constant(array) if value.is_constant else s.draw.input(array)


def _data(s, x):
    """`x` through a pair, or bytes of its shape, whose exact values leave less room for error."""
    element = _byte_type(s.draw)
    if s.draw.flag(0.4):
        return _pair(s, x, element), element
    return _dequantized(s, s.draw.tensor(x.sizes, element.storage), element), element


def _layer(s, x, element, *names):
    """A convolution or a matrix multiplication of quantised operands, from the kit's recipe."""
    node = s.sketch(s.draw.one_of(*names), Value(x.type._replace(element=element)))
    return node.op, node.inputs[1], node.input(2)


def _layers_for(x):
    return {2: ("MatMul", "Gemm"), 3: ("MatMul", "Conv")}.get(x.rank, ("Conv", "Conv", "ConvTranspose"))


@pattern(ranks=(2, 3, 4, 4), weight=3)
def qdq_layer(s, x):
    x, element = _data(s, x)
    op, weights, bias = _layer(s, x, element, *_layers_for(x))
    if bias and s.draw.flag():
        bias = _dequantized(s, _stored(s, bias), bias.element)
    elif bias:
        bias = s.reals(x, bias.sizes)
    y = s.add(op, x, _dequantized(s, _stored(s, weights), weights.element), bias)
    if s.draw.flag():
        y = s.random(y, "Relu", "Clip")
    return _pair(s, y) if s.draw.flag(0.8) else y


@pattern(ranks=(2, 3))
def transposed_weights(s, x):
    x, _ = _data(s, x)
    depth = x.sizes[-1]
    scales = s.draw.integers((s.either(5, depth),), 5, 15) / 1000 / max(depth, 1) ** 0.5
    element = Quantized.of("int8", scales, 0, int(len(scales) != 5))
    weights = _dequantized(s, s.draw.constant(s.draw.array((5, depth), element)), element)
    return s.MatMul(x, s.Transpose(weights, perm=(1, 0)))


@pattern(ranks=(2, 3, 4, 4), weight=3)
def qdq_operator(s, x):
    x, element = _data(s, x)
    node = s.sketch(s.draw.one_of(*_BETWEEN_PAIRS), x)
    inputs = list(node.inputs)
    if is_a(node, operators.Arithmetic, operators.Concat):
        inputs = [v if v is x or s.slips() else _pair(s, v, s.draw.one_of(element, None)) for v in inputs]
    return _pair(s, s.add(node.op, *inputs), s.draw.one_of(element, None))


@pattern(weight=2)
def qdq_arg_extreme(s, x):
    element = _byte_type(s.draw)
    return s.random(_dequantized(s, s.draw.tensor(x.sizes, element.storage), element), "ArgMax", "ArgMin")


@pattern(first=_quantized_input, weight=3)
def idle_clamp(s, x):
    """A type that spans 0 to 6, and then Relu or Relu6: on that type, or between a pair."""
    element = Quantized.of(x.dtype, s.either(6, 7) / 255, np.iinfo(x.dtype).min + s.either(0, 9))
    clamp, bounds = s.draw.one_of((s.Relu, ()), (s.Clip, (0, 6)))
    bounds = [s.draw.constant(bound, FLOAT32) for bound in bounds]
    if s.draw.flag(0.3):
        return clamp(s.Add(x, s.draw.like(x, x.sizes), element=element), *bounds, element=element)
    y = clamp(_dequantized(s, s.draw.tensor(x.sizes, x.dtype), element), *bounds)
    return s.QuantizeLinear(y, *_parameters(s, element))


@pattern(first=_quantized_input, weight=2)
def quantized_weights(s, x):
    """As TFLite has them, under data that is dequantised or was never quantised."""
    op, weights, bias = _layer(s, x, x.element, *_layers_for(x))
    data = s.Dequantize(x) if s.draw.flag(0.3) else s.draw.tensor(x.sizes)
    y = s.add(op, data, weights, bias and s.reals(data, bias.sizes))
    return s.random(y, "Quantize") if s.draw.flag() else y


@pattern(first=_quantized_input, weight=2)
def foreign_bias(s, x):
    """A bias that is real, or has a scale other than the sums'."""
    op, weights, bias = _layer(s, x, x.element, *_layers_for(x))
    element = s.draw.one_of(FLOAT32, Quantized.of("int8", 0.01))
    bias = bias and s.draw.constant(s.draw.array(bias.sizes, element), element)
    return s.add(op, x, weights, bias, element=s.draw.one_of(_byte_type(s.draw), _byte_type(s.draw), None))


@pattern(weight=2)
def requantized_twice(s, x):
    y = s.random(s.Dequantize(s.random(x, "Quantize")), "Relu", "Transpose", "Sigmoid")
    return s.random(y, "Quantize")


@pattern(ranks=(2, 3, 4, 4), weight=2)
def qlinear_layers(s, x):
    element = _byte_type(s.draw)
    y = (
        s.QuantizeLinear(x, *_parameters(s, element))
        if s.draw.flag()
        else s.draw.tensor(x.sizes, element.storage)
    )
    for _ in range(s.draw.one_of(1, 1, 2)):
        op, weights, bias = _layer(s, y, element, "Conv" if y.rank == 4 else "MatMul")
        op = recast(op, operators.QLinearConv) if y.rank == 4 else operators.QLinearMatMul()
        factors = [y, *_parameters(s, element), _stored(s, weights), *_parameters(s, weights.element)]
        element = s.draw.quantized(element.storage)
        y = s.add(op, *factors, *_parameters(s, element), bias and _stored(s, bias))
    return _dequantized(s, y, element)


@pattern(ranks=(2, 3, 4), weight=3)
def dynamic_layer(s, x):
    stored, x_scale, x_zero = s.add_all(operators.DynamicQuantizeLinear(), [x])
    stand_in = Quantized.of("uint8", 1 / 32)
    op, weights, _ = _layer(s, x, stand_in, "Conv" if x.rank == 4 else "MatMul")
    op = recast(op, operators.ConvInteger) if x.rank == 4 else operators.MatMulInteger()
    w_zero = s.draw.constant(np.max(weights.element.zero_point), weights.dtype)
    sums = s.add(op, stored, _stored(s, weights), s.either(x_zero, s.draw.constant(120, np.uint8)), w_zero)
    channels = s.per_channel(sums, -1 if getattr(op, "channels_last", True) else 1)
    w_scale = np.array(weights.element.scale, FLOAT32)
    scales = s.Mul(x_scale, s.draw.constant(np.resize(w_scale, channels) if w_scale.ndim else w_scale))
    bias = s.reals(x, channels)
    if not w_scale.ndim and s.draw.flag(0.4):  # As older quantisers add a bias.
        sums = s.Add(sums, s.add(operators.Cast(sums.dtype), s.Floor(s.Div(bias, scales))))
        bias = None
    y = s.Mul(s.add(operators.Cast(FLOAT32), sums), scales)
    return s.Add(y, bias) if bias else y


@pattern(ranks=(2, 3), weight=2)
def weights_only(s, x):
    """Blocks go along the depth. The same weights may serve as a table too."""
    draw, depth, columns = s.draw, x.sizes[-1], s.draw.size()
    dtype, block_size = np.dtype(draw.one_of("int8", "uint8")), draw.one_of(0, 8, 32)
    shape = (columns, -(-depth // block_size)) if block_size else (columns,)
    scale = draw.constant(draw.integers(shape, 10, 60) / 4e3 / max(depth, 1) ** 0.5, FLOAT32)
    zero_point = draw.maybe(draw.constant(draw.array(shape, dtype)))
    stored = draw.operand(draw.array((columns, depth), dtype), None, s.either(1, 0))
    w = s.DequantizeLinear(stored, scale, zero_point, axis=int(block_size > 0), block_size=block_size)
    if draw.flag():
        x = s.Add(x, s.Gather(w, draw.input(draw.integers(x.sizes[:-1], 0, columns - 1))))
    if x.rank == 2 and draw.flag():
        return s.Gemm(x, w, s.reals(x, (columns,)), trans_b=True, alpha=s.either(1.0, 0.5))
    return s.MatMul(x, s.Transpose(w, perm=(1, 0)))
