"""What is tidied away, folded into a convolution, fused after a layer, or run in strips."""

import math

import numpy as np
from spelling import pattern

from lanewise.plugin import operators
from lanewise.testing._draw import FLOAT32

_ACTIVATIONS = ("Relu", "Clip", "Sigmoid", "HardSwish", "LeakyRelu", "HardSigmoid")


@pattern()
def neutral_operand(s, x):
    name, number = s.draw.one_of(("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Pow", 1))
    filled = s.draw.constant(np.full(s.draw.broadcastable(x.sizes), number, x.dtype))
    return getattr(s, name)(x, s.draw.one_of(number, filled))


@pattern(dtypes=("float32", "float16", "int8", "uint8", "int32", "bool"))
def cast_and_back(s, x):
    wider = {"f": "float64", "i": "int64", "u": "uint32", "b": "float32"}[x.dtype.kind]
    between = s.either(s.draw.one_of(wider, x.dtype), s.draw.one_of("float16", "int8", "uint8", "bool"))
    return s.add(operators.Cast(x.dtype), s.add(operators.Cast(np.dtype(between)), x))


@pattern(weight=4)
def idle_movement(s, x):
    """Most of these do nothing at the drawn size, and something at another."""
    axis, zeros = s.draw.axis(x.rank), [0] * (2 * x.rank - 1)
    match s.draw.one_of("Slice", "Slice", "Pad", "Pad", "Expand", "Tile"):
        case "Slice":
            end = s.draw.one_of(x.sizes[axis], 2**62)
            start, end, step = s.either((0, end, 1), s.draw.one_of((-1, -(2**62), -1), (1, end, 1)))
            return s.Slice(x, [start], [end], [axis], [step])
        case "Pad":
            return s.Pad(x, s.either([0, *zeros], [1, *zeros]))
        case "Expand":
            return s.Expand(x, s.either(list(x.sizes), [2, *x.sizes]))
    return s.Tile(x, [1] * (x.rank - 1) + [s.either(1, 2)])


@pattern(ranks=(2, 3, 4), weight=3)
def reshapes(s, x):
    y = s.random(x, "Reshape", "Flatten", "Unsqueeze")
    if s.draw.flag(0.3):
        return s.Reshape(y, s.Shape(s.again(x)))
    return s.Reshape(y, s.draw.one_of(list(x.sizes), [0, -1], [-1, x.sizes[-1]], [math.prod(x.sizes)]))


@pattern(ranks=(2, 3, 4))
def transposes(s, x):
    order = s.draw.sample(x.rank, x.rank)
    back = s.draw.one_of(np.argsort(order).tolist(), s.draw.sample(x.rank, x.rank))
    return s.Transpose(s.Transpose(x, perm=tuple(order)), perm=tuple(back))


@pattern(ranks=(4,), weight=2)
def flattened_transpose(s, x):
    batch, heads, rows, columns = x.sizes
    merged = s.Reshape(x, [-1, *s.either((rows, columns), (columns, rows))])
    swapped = s.Transpose(merged, perm=s.either((0, 2, 1), (2, 1, 0)))
    return s.Reshape(swapped, [*s.either((batch, heads), (heads, batch)), columns, rows])


@pattern(weight=3)
def needless_broadcast(s, x):
    shape = s.Shape(s.again(x)) if s.draw.flag() else s.draw.ints(s.either(x.sizes, (2, *x.sizes)))
    if s.draw.flag():
        spread = s.ConstantOfShape(shape, value=1.5)
    else:
        spread = s.Expand(s.draw.like(x, s.draw.broadcastable(x.sizes), constant_chance=0), shape)
    return getattr(s, s.draw.one_of("Add", "Sub", "Mul", "Max"))(x, spread)


@pattern(ranks=(2, 3, 4))
def dense_block(s, x):
    axis, parts = s.draw.axis(x.rank), [x, s.Neg(x)]
    for _ in range(2):
        joined = s.Concat(*s.either(parts, parts[::-1]), axis=axis)
        parts.append(s.Slice(s.Abs(joined), [1], [3], [axis]))
    return s.Concat(*parts, axis=axis)


def _pooled(s, x):
    """It leaves a transpose pending, on a backend that wants channels last."""
    return s.MaxPool(x, kernel_shape=(1,) * (x.rank - 2))


@pattern(ranks=(3, 4))
def channel_shuffle(s, x):
    batch, channels, *spatial = x.sizes
    split = s.Reshape(_pooled(s, s.Concat(x, s.Neg(x), axis=1)), [batch, 2, channels, *spatial])
    order = (0, 2, 1, *range(3, split.rank))
    shuffled = s.Transpose(split, perm=s.either(order, (*order[:-2], order[-1], order[-2])))
    return _pooled(s, s.Reshape(shuffled, [batch, 2 * channels, *spatial]))


@pattern(ranks=(3, 4))
def group_norm(s, x):
    y, groups = s.Concat(x, s.Neg(x), s.Abs(x), s.Relu(x), axis=1), s.draw.one_of(1, x.sizes[1])
    grouped = s.Reshape(y, s.either([0, groups, -1], [1, groups, -1]))
    normal = s.InstanceNormalization(grouped, _positive(s, (groups,)), _positive(s, (groups,)), epsilon=0.1)
    return s.Reshape(normal, s.draw.one_of(s.Shape(y), list(y.sizes)))


@pattern(ranks=(3, 4, 4), weight=3)
def convolution_folds(s, x):
    conv = s.sketch(s.draw.one_of("Conv", "Conv", "ConvTranspose"), x)
    last, channels = conv.op.channels_last, -1 if conv.op.channels_last else 1
    if s.draw.flag(0.6):
        widths = np.array(s.draw.several(2 * x.rank, 0, 1, 2)).reshape(2, -1)
        widths[:, channels], widths[:, 0] = 0, s.either(0, 1)
        fill = s.draw.constant(s.either(0, 0.5), x.dtype)
        x = s.Pad(x, widths.ravel().tolist(), fill, mode=s.either("constant", "edge"))
    y = s.add(conv.op, x, *conv.inputs[1:])
    for name in s.draw.several(s.draw.integer(1, 2), "BatchNormalization", "Add", "Sub", "Mul", "Div"):
        if name == "BatchNormalization":
            shape = (y.sizes[channels],)
            statistics = [*(s.reals(y, shape) for _ in range(3)), _positive(s, shape)]
            y = s.BatchNormalization(y, *statistics, channels_last=last, epsilon=0.01)
        else:
            y = getattr(s, name)(y, _positive(s, s.per_channel(y, channels)))
    return y


@pattern(ranks=(3, 4))
def channel_scale_as_convolution(s, x):
    last, ones = s.draw.channels_last(), (1,) * (x.rank - 2)
    channels = x.sizes[-1 if last else 1]
    outputs = s.either(channels, 2 * channels)
    weights, bias = s.reals(x, (outputs, 1, *ones)), s.draw.maybe(s.reals(x, (outputs,)))
    window = {"strides": s.either(ones, (2, *ones[1:])), "pads": s.either((), 2 * ones)}
    return s.Conv(x, weights, bias, group=channels, channels_last=last, **window)


def _positive(s, shape):
    return s.draw.constant(s.draw.integers(shape, 5, 30) / 10, FLOAT32)


def _query(draw):
    """Its first size is often 1, so that the operands after a layer can be the larger."""
    element = draw.quantized(draw.one_of("int8", "uint8")) if draw.flag(0.3) else FLOAT32
    return draw.tensor((draw.one_of(1, 3), *draw.one_of((9,), (5, 7), (3, 6, 5), (8, 5, 8))), element)


def _epilogue(s, y, links):
    for _ in range(links):
        if s.draw.flag(0.4):
            y = s.random(y, *_ACTIVATIONS)
            continue
        gallery = (3 if y.sizes[0] == 1 else y.sizes[0], *y.sizes[1:])
        other = s.draw.like(y, s.draw.one_of(gallery, y.sizes, s.draw.broadcastable(y.sizes)))
        element = y.quantization and s.draw.quantized(y.dtype)
        y = getattr(s, s.draw.one_of("Add", "Add", "Sub", "Mul"))(y, other, element=element)
    return y


@pattern(first=_query, weight=4)
def layer_and_epilogue(s, x):
    layers = {2: ("MatMul", "Gemm", "Softmax"), 3: ("MatMul", "Conv", "LayerNormalization")}
    y = s.random(x, *layers.get(x.rank, ("Conv", "Conv", "Conv", "MaxPool", "AveragePool", "Relu")))
    return _epilogue(s, y, s.draw.integer(1, 3))


@pattern(weight=3)
def scales_and_shifts(s, x):
    """Backends join these to the activation before them, and to each other."""
    y = s.random(x, "HardSwish", "HardSwish", *_ACTIVATIONS)
    for name in s.draw.several(s.draw.integer(1, 4), "Add", "Add", "Mul", "Mul", "Sub", "Div"):
        y = getattr(s, name)(y, s.draw.one_of(-1.5, 0.25, 3))
    return y


def _picture(draw):
    return draw.tensor((draw.one_of(1, 1, 2), draw.one_of(1, 3, 4, 8), draw.one_of(19, 26, 37), 11))


@pattern(first=_picture, weight=4)
def run_of_layers(s, x):
    """The start of a mobile network, whose images outgrow the small cache that the tests plan for."""
    for layer in ["dense", *s.draw.several(s.draw.integer(1, 3), "dense", "depthwise", "depthwise", "pool")]:
        size, stride, channels = s.draw.one_of(1, 3, 3, 5), s.draw.one_of(1, 1, 1, 2), x.sizes[1]
        window = {"kernel_shape": (size, size), "strides": (stride, stride), "pads": (size // 2,) * 4}
        if layer == "pool":
            x = getattr(s, s.draw.one_of("MaxPool", "AveragePool"))(x, **window)
            continue
        outputs, group = (channels, channels) if layer == "depthwise" else (s.draw.one_of(9, 16, 18), 1)
        weights = s.reals(x, (outputs, channels // group, size, size), (group / channels) ** 0.5 / size)
        x = s.Conv(x, weights, s.reals(x, (outputs,)), group=group, **window)
        x = _epilogue(s, x, s.draw.one_of(0, 1, 1))
    return x


def _photo(draw):
    shape = (draw.one_of(5, 19, 40), draw.one_of(7, 33, 67), *draw.one_of((), (1,), (3,), (3,), (4,)))
    return draw.input(draw.integers(shape, 0, 255).astype(np.uint8))


@pattern(first=_photo)
def image_into_network(s, image):
    for _ in range(s.draw.integer(1, 2)):
        image = s.random(image, "ResizeImage", "ResizeImage", "GaussianBlur", "Median", "WarpAffine")
    y = s.scaled(s.add(operators.Cast(FLOAT32), image), 1 / 255)
    if s.draw.flag(0.7):
        y = s.Div(s.Sub(y, s.reals(y, s.per_channel(y, -1), 0.3)), _positive(s, y.sizes[2:]))
    if y.rank == 3 and s.draw.flag():
        y = s.Transpose(y, perm=s.either((2, 0, 1), (2, 1, 0)))
    if s.draw.flag():
        y = s.Unsqueeze(y, [0])
    return s.random(y, "Quantize") if s.draw.flag(0.3) else y
