"""Uses of the operators that treat every axis alike."""

import numpy as np
from ops_draw import case

F32 = np.float32


@case(
    "Abs Neg Sign Ceil Floor Round Exp Expm1 Erf Sin Cos Tan Atan Sinh Cosh Tanh Asinh Relu Sigmoid Softplus"
)
@case("Softsign Mish HardSwish Identity Size Reciprocal")
def unary(draw, op):
    return op(), draw.floats(*draw.shape()) * 2


@case("Sqrt Log Log1p Asin Acos Atanh Acosh")
def partial_function(draw, op):
    return op(), draw.uniform(-2, 2, *draw.shape())


@case("LeakyRelu HardSigmoid Swish Elu Selu Celu ThresholdedRelu")
def activation(draw, op):
    return op(alpha=draw.pick(0.25, 1.0, 1.5)), draw.floats(*draw.shape()) * 3


@case("Gelu")
def gelu(draw, op):
    return op(draw.pick("none", "tanh")), draw.floats(*draw.shape()) * 3


@case("Shrink")
def shrink(draw, op):
    return op(lambd=0.75, bias=draw.pick(0.0, 0.5)), draw.floats(*draw.shape())


@case("IsNaN IsInf")
def classify(draw, op):
    attributes = (draw.flag(), draw.flag()) if op.name == "IsInf" else ()
    return op(*attributes), F32([np.nan, np.inf, -np.inf, 0])[draw.whole(0, 3, *draw.shape())]


@case("Clip")
def clip(draw, op):
    return op(), draw.floats(*draw.shape()), draw.maybe(draw.floats()), draw.maybe(draw.floats())


@case("PRelu")
def prelu(draw, op):
    shape = draw.shape()
    return op(), draw.floats(*shape), draw.floats(*draw.broadcastable(shape))


def _operands(draw, count, dtype):
    shape = draw.shape()
    drawn = [draw.whole(-9, 9, *draw.broadcastable(shape)) for _ in range(count)]
    return [np.where(x == 0, 3, x).astype(dtype) for x in drawn]


@case("Add Sub Mul Div Equal Less LessOrEqual Greater GreaterOrEqual")
def binary(draw, op):
    return op(), *_operands(draw, 2, draw.pick(F32, np.int32, np.int64))


@case("Mod")
def mod(draw, op):
    dtype = draw.pick(F32, np.int32, np.int64)
    return op(fmod=dtype == F32 or draw.flag()), *_operands(draw, 2, dtype)


@case("Pow")
def power(draw, op):
    a, b = _operands(draw, 2, draw.pick(F32, np.int64))
    return op(), a, b.astype(draw.pick(F32, np.int64))


@case("Max Min Sum Mean")
def variadic(draw, op):
    return op(), *_operands(draw, draw.int(1, 4), F32)


@case("And Or Xor Not")
def logic(draw, op):
    return op(), *(x > 0 for x in _operands(draw, 1 if op.name == "Not" else 2, F32))


@case("BitwiseAnd BitwiseOr BitwiseXor BitwiseNot")
def bitwise(draw, op):
    return op(), *_operands(draw, 1 if op.name == "BitwiseNot" else 2, draw.pick(np.int8, np.uint32))


@case("BitShift")
def bit_shift(draw, op):
    return op(draw.pick("LEFT", "RIGHT")), *(np.abs(x).astype(np.uint32) for x in _operands(draw, 2, int))


@case("BitCast")
def bit_cast(draw, op):
    return op(np.dtype(np.float32)), draw.whole(0, 2**30, *draw.shape(), dtype=np.int32)


@case("Where")
def where(draw, op):
    condition, a, b = _operands(draw, 3, draw.pick(F32, np.int64))
    return op(), condition > 0, a, b


@case("Cast")
def cast(draw, op):
    source, target = (np.dtype(draw.pick(*"?bBhiqefd")) for _ in range(2))
    return op(target), draw.uniform(0, 100, *draw.shape()).astype(source)


@case("Shape")
def shape(draw, op):
    return op(draw.int(-6, 6), draw.maybe(draw.int(-6, 6))), draw.floats(*draw.shape())


@case("Reshape")
def reshape(draw, op):
    x = draw.floats(*draw.shape(1))
    kept = draw.int(0, x.ndim - 1)
    sizes = [draw.pick(0, size) for size in x.shape[:kept]] + [1, *x.shape[kept:][::-1]]
    sizes[draw.int(0, len(sizes) - 1)] = -1
    return op(), x, sizes


@case("Flatten")
def flatten(draw, op):
    x = draw.floats(*draw.shape(1))
    return op(draw.int(-x.ndim, x.ndim)), x


@case("Squeeze Unsqueeze")
def squeeze(draw, op):
    sizes = draw.shape(1)
    axes = draw.axes(len(sizes))
    x = draw.floats(*np.delete(sizes, axes))
    return (
        (op(), x, axes)
        if op.name == "Unsqueeze"
        else (op(), np.expand_dims(x, tuple(axes)), draw.maybe(axes))
    )


@case("Transpose")
def transpose(draw, op):
    x = draw.floats(*draw.shape(1))
    return op(draw.pick((), tuple(draw.random.permutation(x.ndim).tolist()))), x


@case("Expand")
def expand(draw, op):
    sizes = draw.shape()
    return op(), draw.floats(*draw.broadcastable(sizes)), np.int64(draw.broadcastable(sizes))


@case("Tile")
def tile(draw, op):
    x = draw.floats(*draw.shape(1))
    return op(), x, draw.whole(0, 3, x.ndim)


@case("ConstantOfShape")
def constant_of_shape(draw, op):
    return op(), np.int64(draw.shape())


@case("Range")
def range_(draw, op):
    dtype = draw.pick(F32, np.int32, np.int64)
    return op(), dtype(draw.pick(0, -3, 7)), dtype(draw.int(-9, 9)), dtype(draw.pick(-2.5, 1, 1, 3))


@case("Concat")
def concat(draw, op):
    sizes = list(draw.shape(1))
    axis, parts = draw.axis(len(sizes)), []
    for sizes[axis] in draw.ints(draw.int(1, 3), 0, 3):
        parts.append(draw.whole(-9, 9, *sizes))
    return op(axis), *parts


@case("Split")
def split(draw, op):
    lengths = draw.whole(0, 3, draw.int(1, 4))
    if draw.flag():
        return op(axis=-2), draw.floats(2, lengths.sum(), 3), lengths
    return op(axis=1, num_outputs=draw.int(1, 4)), draw.floats(2, draw.int(10, 13))


@case("Slice")
def slice_(draw, op):
    x = draw.whole(-9, 9, *draw.shape(1))
    axes = draw.axes(x.ndim)
    starts, ends = (
        [draw.pick(0, draw.int(-6, 6), draw.int(-6, 6), 2**62, -(2**63)) for _ in axes] for _ in "se"
    )
    return op(), x, starts, ends, draw.maybe(axes), draw.maybe([draw.pick(1, 2, -1, -3, 2**40) for _ in axes])


@case("Pad")
def pad(draw, op):
    x = draw.floats(*draw.ints(draw.int(1, 3), 5, 6))
    axes = draw.maybe(draw.axes(x.ndim))
    pads = draw.whole(-1, 2, 2 * (x.ndim if axes is None else len(axes)))
    return op(draw.pick("constant", "edge", "reflect", "wrap")), x, pads, draw.maybe(draw.floats()), axes


@case("ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum")
@case("ReduceLogSumExp")
def reduce(draw, op):
    x = draw.uniform(-2, 3, *draw.shape(1, 3)).astype(F32 if "Log" in op.name else draw.pick(F32, np.int64))
    return op(draw.flag(), draw.flag()), x, draw.maybe(draw.axes(x.ndim, 0))


@case("ArgMax ArgMin")
def arg_extreme(draw, op):
    x = draw.whole(0, 2, *draw.shape(1), dtype=F32)
    return op(draw.axis(x.ndim), draw.flag(), draw.flag()), x


@case("CumSum CumProd")
def cumulative(draw, op):
    x = draw.floats(*draw.shape(1))
    return op(draw.flag(), draw.flag()), x, draw.axis(x.ndim)


@case("Softmax LogSoftmax Hardmax LpNormalization")
def along_axis(draw, op):
    x = draw.whole(-1, 1, *draw.shape(1), dtype=F32) * draw.pick(1, 200)
    return op(draw.axis(x.ndim), *([draw.int(1, 2)] if op.name == "LpNormalization" else [])), x


@case("Gather")
def gather(draw, op):
    x = draw.whole(-9, 9, *draw.shape(1))
    axis = draw.axis(x.ndim)
    return op(axis), x, draw.whole(-x.shape[axis], x.shape[axis] - 1, *draw.shape(0, 2))


@case("GatherElements ScatterElements")
def by_element(draw, op):
    x = draw.floats(*draw.shape(1))
    axis = draw.axis(x.ndim)
    indices = draw.whole(-x.shape[axis], x.shape[axis] - 1, *(draw.int(1, size) for size in x.shape))
    if op.name == "GatherElements":
        return op(axis), x, indices
    reduction = draw.pick("none", "add", "mul", "max", "min")
    return op(axis=axis, reduction=reduction), x, indices, draw.floats(*indices.shape)


@case("GatherND ScatterND")
def by_tuple(draw, op):
    x = draw.floats(*draw.shape(1))
    batch = draw.int(0, x.ndim - 1) if op.name == "GatherND" else 0
    depth, outer = draw.int(1, x.ndim - batch), (*x.shape[:batch], *draw.shape(0, 2))
    indices = np.stack([draw.whole(-size, size - 1, *outer) for size in x.shape[batch:][:depth]], axis=-1)
    if op.name == "GatherND":
        return op(batch), x, indices
    return (
        op(reduction=draw.pick("none", "add", "mul", "max")),
        x,
        indices,
        draw.floats(*outer, *x.shape[depth:]),
    )


@case("NonZero")
def non_zero(draw, op):
    return op(), draw.whole(0, 1, *draw.shape(1), dtype=F32)


@case("TopK")
def top_k(draw, op):
    x = draw.whole(0, 3, *draw.shape(1), dtype=draw.pick(F32, np.int64))
    axis = draw.axis(x.ndim)
    return op(axis, draw.flag()), x, [draw.int(0, x.shape[axis])]


@case("Unique")
def unique(draw, op):
    x = draw.whole(0, 1, *draw.shape(1, 2), dtype=F32)
    return op(draw.maybe(draw.axis(x.ndim)), draw.flag()), x


@case("Compress")
def compress(draw, op):
    x = draw.floats(*draw.shape(1))
    axis = draw.maybe(draw.axis(x.ndim))
    return op(axis), x, draw.bools(draw.int(1, x.size if axis is None else x.shape[axis]))


@case("OneHot")
def one_hot(draw, op):
    indices = draw.whole(-5, 5, *draw.shape(1, 3))
    return op(draw.axis(indices.ndim + 1)), indices, draw.int(1, 4), draw.floats(2)


@case("Trilu")
def trilu(draw, op):
    return op(draw.flag()), draw.floats(*draw.shape(2)), draw.maybe(draw.int(-5, 5))


@case("EyeLike")
def eye_like(draw, op):
    return op(draw.maybe(np.dtype(np.int64)), draw.int(-5, 5)), draw.floats(*draw.shape(2, 2))


@case("ReverseSequence")
def reverse_sequence(draw, op):
    x, batch = draw.floats(*draw.shape(2)), draw.int(0, 1)
    return op(batch, 1 - batch), x, draw.whole(0, x.shape[1 - batch], x.shape[batch])


@case("TensorScatter")
def tensor_scatter(draw, op):
    mode = draw.pick("linear", "circular")
    starts = draw.maybe(draw.whole(0, 2 if mode == "linear" else 9, 2))
    return op(-2, mode), draw.floats(2, 3, 5, 2), draw.floats(2, 3, draw.int(1, 3), 2), starts


@case("MatMul")
def mat_mul(draw, op):
    batch, (rows, depth, columns) = draw.shape(0, 2), draw.ints(3, 1, 4)
    a = draw.pick((depth,), (*draw.broadcastable(batch), rows, depth))
    b = draw.pick((depth,), (*draw.broadcastable(batch), depth, columns))
    return op(), draw.floats(*a), draw.floats(*b)


@case("Gemm")
def gemm(draw, op):
    op, (rows, depth, columns) = (
        op(draw.pick(1.0, 0.5), draw.pick(1.0, 0.0, 2.0), draw.flag(), draw.flag()),
        draw.ints(3, 1, 4),
    )
    a, b, c = (
        draw.floats(rows, depth),
        draw.floats(depth, columns),
        draw.floats(*draw.broadcastable((rows, columns))),
    )
    return op, a.T.copy() if op.trans_a else a, b.T.copy() if op.trans_b else b, draw.maybe(c)


@case("Einsum")
def einsum(draw, op):
    sizes = dict(zip("abcde", draw.ints(5, 1, 3), strict=True))
    terms = [
        "".join(draw.random.permutation(list(sizes))[: draw.int(1, 4)])
        for _ in range(draw.pick(1, 2, 2, 2, 3))
    ]
    used = sorted(set("".join(terms)))
    result = "".join(draw.random.permutation(used)[: draw.int(0, len(used))])
    dots, batch = draw.pick(("", ()), ("...", (2, 3)))
    equation = ",".join(dots + term for term in terms) + draw.pick("", f" -> {dots}{result}")
    return op(equation), *(draw.floats(*batch, *(sizes[label] for label in term)) for term in terms)


@case("Det")
def det(draw, op):
    return op(), draw.floats(*draw.shape(0, 2), *[draw.int(1, 3)] * 2)


@case("DFT")
def dft(draw, op):
    op = op(draw.flag(), draw.flag())
    parts = 1 + op.inverse if op.onesided else draw.int(1, 2)
    # ONNX Runtime cuts and pads half a spectrum unlike NumPy and PyTorch.
    optional = [] if op.inverse and op.onesided else [draw.int(2, 8), draw.pick(1, -2)]
    return op, draw.floats(2, *draw.ints(2, 2, 6), parts), *optional[: draw.int(0, 2)]


@case("STFT")
def stft(draw, op):
    length = draw.int(2, 8)
    return op(draw.flag()), draw.floats(2, 20, 1), draw.int(1, 5), draw.maybe(draw.floats(length)), length


@case("HannWindow HammingWindow BlackmanWindow")
def window(draw, op):
    return op(periodic=draw.flag()), draw.int(2, 12)


@case("MelWeightMatrix")
def mel_weight_matrix(draw, op):
    return op(), draw.int(2, 12), draw.pick(16, 64, 101), 8000, F32(draw.pick(0, 80)), F32(3700)


@case("RandomNormalLike RandomUniformLike Bernoulli Multinomial Dropout")
def random_like(draw, op):
    return op(seed=1.0), draw.uniform(0, 1, *draw.shape(2, 2))


@case("RandomNormal RandomUniform")
def random_of_shape(draw, op):
    return (op(shape=draw.shape(), seed=1.0),)
