"""Activations, normalisations and attention, in the ways that exporters spell them out."""

import math

import numpy as np
from spelling import pattern

from lanewise.plugin import operators

_FLOATS = ("float32",) * 6 + ("float16", "float64")
_SWAP_HEADS = (0, 2, 1, 3)


def _halved_product(s, x, gate):
    """`x * gate / 2`, in any order."""
    match s.draw.integer(0, 2):
        case 0:
            return s.scaled(s.Mul(x, gate), 0.5)
        case 1:
            return s.Mul(s.scaled(x, 0.5), gate)
    return s.Mul(x, s.scaled(gate, 0.5))


@pattern(dtypes=_FLOATS)
def gelu(s, x):
    if s.draw.flag():
        curve = s.Erf(s.scaled(x, math.sqrt(0.5)))
    else:
        cube = s.Pow(x, 3) if s.draw.flag() else s.Mul(s.Mul(x, x), s.again(x))
        curve = s.Tanh(s.Mul(s.Add(x, s.Mul(cube, 0.044715)), math.sqrt(2 / math.pi)))
    return _halved_product(s, s.again(x), s.Add(curve, 1))


@pattern(dtypes=_FLOATS, weight=2)
def gate(s, x):
    match s.draw.one_of("swish", "mish", "hard swish", "ramp"):
        case "swish":
            curve = s.Sigmoid(s.Mul(x, 1.702) if s.draw.flag() else x)
        case "mish":
            curve = s.Tanh(s.Softplus(x))
        case "hard swish":
            curve = s.HardSigmoid(x, alpha=s.either(1 / 6, 0.2), beta=s.either(0.5, 0.4))
        case "ramp":
            curve = hard_sigmoid(s, x)
    return s.Mul(s.again(x), curve)


@pattern(dtypes=_FLOATS)
def hard_sigmoid(s, x):
    low, high = s.either((0, 1), (-0.25, 1))
    if s.draw.flag():
        return s.add(operators.Clip(), s.Add(s.Mul(x, 0.2), 0.5), *_scalars(s, x, low, high))
    return s.scaled(s.add(operators.Clip(), s.Add(x, 3), *_scalars(s, x, low, 6 * high)), 1 / 6)


def _scalars(s, x, *numbers):
    return [s.draw.constant(number, x.dtype) for number in numbers]


@pattern(dtypes=_FLOATS, weight=2)
def leaky_relu(s, x):
    return s.Max(s.again(x), s.scaled(x, s.either(s.draw.one_of(0.01, 0.2), 1.5)))


def _reduced(s, name, x, axes):
    return getattr(s, name)(x, [s.axis(axes[0], x), *axes[1:]], keepdims=s.either(True, False))


@pattern(dtypes=_FLOATS, weight=3)
def softmax(s, x):
    axes = [s.draw.one_of(-1, s.draw.axis(x.rank))]
    is_spelt = s.draw.flag()
    if not is_spelt or s.draw.flag():
        x = s.Sub(x, _reduced(s, s.either("ReduceMax", "ReduceMin"), s.again(x), axes))
    if not is_spelt:
        return s.Softmax(x, axis=s.axis(axes[0], x))
    exp = s.Exp(x)
    return s.Div(exp, _reduced(s, "ReduceSum", s.either(exp, s.Exp(s.Neg(x))), axes))


def _normalized_axes(s, x):
    return s.draw.one_of([-1], [-1], [-1], [1], [-2, -1])


def _spread(s, x, axes):
    square = s.Pow(x, 2) if s.draw.flag() else s.Mul(x, s.again(x))
    return s.Add(_reduced(s, "ReduceMean", square, axes), s.draw.one_of(1e-3, 0.125))


def _inverse_root(s, spread):
    match s.draw.integer(0, 2):
        case 0:
            return s.Pow(spread, -0.5)
        case 1:
            return s.Reciprocal(s.Sqrt(spread))
    return s.Div(1, s.Sqrt(spread))


def _row(s, x, axes):
    return s.reals(x, x.sizes[-2:] if len(axes) == 2 else s.per_channel(x, axes[0]))


@pattern(ranks=(2, 3, 4), dtypes=_FLOATS, weight=2)
def normalization(s, x):
    axes = _normalized_axes(s, x)
    if s.draw.flag(0.6):
        x = s.Sub(x, _reduced(s, "ReduceMean", s.again(x), axes))
    spread = _spread(s, s.again(x), axes)
    y = s.Div(x, s.Sqrt(spread)) if s.draw.flag() else s.Mul(x, _inverse_root(s, spread))
    for name in s.draw.one_of((), ("Mul",), ("Mul", "Add"), ("Mul", "Add"), ("Add", "Mul")):
        y = getattr(s, name)(y, _row(s, x, axes))
    return y


@pattern(ranks=(2, 3, 4), dtypes=_FLOATS)
def keras_layer_norm(s, x):
    axes = _normalized_axes(s, x)
    mean = _reduced(s, "ReduceMean", x, axes)
    factor = _inverse_root(s, _spread(s, s.Sub(s.again(x), mean), axes))
    if s.draw.flag():
        factor = s.Mul(factor, _row(s, x, axes))
    return s.Add(s.Mul(s.again(x), factor), s.Sub(_row(s, x, axes), s.Mul(mean, s.again(factor))))


def _sequence(draw):
    return draw.tensor((draw.one_of(1, 1, 2, 3), draw.one_of(1, 2, 5, 9, 17), draw.one_of(4, 6, 16)))


def _projected(s, x, width):
    y = s.MatMul(x, s.reals(x, (x.sizes[-1], width), x.sizes[-1] ** -0.5))
    return s.Add(y, s.reals(x, (width,), 0.3)) if s.draw.flag() else y


def _heads(s, x, heads, size):
    """Q, K and V as (batch, heads, length, size): from three projections, or from one that packs them."""
    if s.draw.flag(0.6):
        parts = [s.Reshape(_projected(s, s.again(x), heads * size), [0, 0, heads, size]) for _ in range(3)]
        return [s.Transpose(part, perm=_SWAP_HEADS) for part in parts]
    packed = s.Reshape(_projected(s, x, 3 * heads * size), [0, 0, 3, heads, size])
    packed, order = s.Transpose(packed, perm=(2, 0, 3, 1, 4)), s.either((0, 1, 2), (-1, 0, 0))
    match s.draw.one_of("Gather", "Slice", "Split"):
        case "Gather":
            return [s.Gather(packed, s.draw.ints(at)) for at in order]
        case "Slice":
            return [s.Squeeze(s.Slice(packed, [at], [at % 3 + 1], [0]), [0]) for at in order]
    parts = s.add_all(operators.Split(0), [packed, s.draw.ints([1, 1, 1])], count=3)
    return [s.Squeeze(parts[at], [0]) for at in order]


def _masked(s, scores):
    """Some masks hide whole rows, and some make the scores larger."""
    *leading, queries, keys = scores.sizes
    larger = [s.draw.one_of(1, 2) if size == 1 else size for size in scores.sizes]
    padding = (leading[0], *[1] * len(leading), keys)
    shape = s.draw.one_of((queries, keys), (keys,), (queries, 1), padding, padding, scores.sizes, larger)
    shown = np.asarray(s.draw.integers(shape, 0, 2) > 0)
    if s.draw.flag(0.7):
        shown[..., 0] = True
    hidden = s.draw.one_of(-np.inf, -np.inf, float(np.finfo(np.float32).min), -1e9, -4.0)
    if s.draw.flag():
        return s.Add(scores, s.draw.operand(np.where(shown, 0, hidden).astype(scores.dtype), None, 0.3))
    filler = s.number(hidden, scores)
    if s.draw.flag():
        return s.Where(s.draw.operand(shown, None, 0.3), scores, filler)
    return s.Where(s.draw.operand(np.asarray(~shown), None, 0.3), filler, scores)


def _attend(s, q, k, v):
    scale, scaled = q.sizes[-1] ** -0.5, s.draw.one_of("queries", "both", "scores", "scores")
    keys = s.Transpose(k, perm=(*range(k.rank - 2), k.rank - 1, k.rank - 2))
    if scaled == "both":
        q, keys = s.Mul(q, scale**0.5), s.Mul(keys, scale**0.5)
    scores = s.MatMul(s.scaled(q, scale) if scaled == "queries" else q, keys)
    if scaled == "scores":
        scores = s.scaled(scores, scale)
    for _ in range(s.draw.one_of(0, 1, 1, 1, 2)):
        scores = _masked(s, scores)
    weights = s.Softmax(scores, axis=s.axis(-1, scores))
    if s.draw.flag(0.3):
        weights = s.Where(s.IsNaN(weights), 0, weights)
    return s.MatMul(weights, v)


@pattern(ranks=(3,), first=_sequence, weight=3)
def self_attention(s, x):
    if s.draw.flag(0.25):
        return _attend(s, *(_projected(s, s.again(x), 8) for _ in range(3)))
    heads, size = s.draw.one_of(1, 2, 3), s.draw.one_of(1, 4, 9)
    y = _attend(s, *_heads(s, x, heads, size))
    return s.Reshape(s.Transpose(y, perm=_SWAP_HEADS), [0, 0, heads * size])


@pattern(ranks=(3, 4), weight=2)
def cross_attention(s, q):
    """A hidden key may hold a NaN, and the keys may be shared by the batch."""
    length, leading = s.draw.one_of(1, 3, 8, 19), s.either(q.sizes[:-2], (1, *q.sizes[1:-2]))
    k, v = (s.draw.tensor((*leading, length, size)) for size in (q.sizes[-1], s.draw.one_of(1, 5, 16)))
    if s.draw.flag(0.15):
        s.draw.arrays[k][..., -1, 0] = np.nan
    return _attend(s, q, k, v)


@pattern(ranks=(3,), first=_sequence, weight=2)
def attention_operator(s, x):
    q, k, v = (_projected(s, s.again(x), 8) for _ in range(3))
    shown = s.draw.integers((x.sizes[1],) * 2, 0, 2) > 0
    np.fill_diagonal(shown, True)
    return s.Attention(q, k, v, s.draw.operand(shown), q_num_heads=2, kv_num_heads=2)


def _turned(s, x, cos, sin):
    half = x.sizes[3] // 2
    first, second = s.Slice(x, [0], [half], [3]), s.Slice(s.again(x), [half], [2 * half], [-1])
    swapped = s.Concat(*s.either([s.Neg(second), first], [first, s.Neg(second)]), axis=s.axis(-1, x))
    return s.Add(s.Mul(s.again(x), cos), s.Mul(swapped, sin))


def _repeated(s, x, times):
    size, shape = x.sizes[3], s.Shape(x)
    batch, length = (s.Slice(shape, [at], [at + 1]) for at in (0, 2))
    spread = s.Expand(s.Unsqueeze(x, [s.either(2, 1)]), s.either([1, 1, times, 1, 1], [1, times, 1, 1, 1]))
    return s.Reshape(spread, s.Concat(batch, [x.sizes[1] * times], length, [size], axis=0))


def _grouped_heads(draw):
    return draw.tensor((draw.one_of(1, 2), draw.one_of(2, 4), draw.one_of(1, 3, 9, 17), draw.one_of(4, 18)))


@pattern(ranks=(4,), first=_grouped_heads, weight=3)
def decoder_layer(s, q):
    """Rotary embedding, a cache, repeated heads, and a mask that is cut to the keys."""
    (batch, heads, length, size), past = q.sizes, s.draw.one_of(1, 6)
    k, v = (s.draw.tensor((batch, max(heads // 2, 1), length, size)) for _ in range(2))
    cos, sin = (s.draw.reals(q, (1, 1, s.either(length, 1), size)) for _ in range(2))
    q, k = _turned(s, q, cos, sin), _turned(s, k, cos, sin)
    k, v = (s.Concat(s.draw.tensor((*x.sizes[:2], past, size)), x, axis=2) for x in (k, v))
    k, v = _repeated(s, k, 2), _repeated(s, v, 2)
    scores = s.MatMul(q, s.Transpose(k, perm=(0, 1, 3, 2)))
    if s.draw.flag(0.3):
        scores = s.Mul(s.Tanh(s.Div(scores, 3.0)), 3.0)
    shown = s.draw.input(s.draw.integers((1, 1, length, past + length + s.draw.one_of(0, 2)), 0, 3) > 0)
    cut = s.Slice(shown, [0], s.Shape(k, start=2, end=3), [3])
    scores = s.Add(scores, s.Where(cut, s.number(0, q), s.number(-1e9, q)))
    return s.MatMul(s.Softmax(scores, axis=-1), v)


@pattern(ranks=(4,), first=_grouped_heads, weight=3)
def attention_that_reads_a_size_of_its_scores(s, x):
    """The length arrives as data, so that it is open in every graph."""
    _, heads, length, size = x.sizes
    ends, bias = s.draw.input(np.int64([length])), s.draw.tensor((length, length))
    q, bias = s.Slice(x, [0], ends, [2]), s.Slice(bias, [0], ends, [0])
    scores = s.Add(s.MatMul(q, s.Transpose(q, perm=(0, 1, 3, 2))), bias)
    y = s.Transpose(s.MatMul(s.Softmax(scores, axis=-1), q), perm=_SWAP_HEADS)
    return s.Reshape(y, s.Concat([0], s.Shape(scores, start=2, end=3), [heads * size], axis=0))


@pattern(ranks=(2, 3), first=lambda draw: draw.tensor((*draw.several(draw.integer(1, 2), 1, 2, 3), 64)))
def tied_embedding(s, x):
    """A table that is large enough for its floats to be packed in 16 bits, if they fit."""
    rows = 2**15 // x.sizes[-1] + s.draw.integer(1, 70)
    numbers = s.draw.array((rows, x.sizes[-1]), x.dtype, 0.1).astype(s.draw.one_of("float16", x.dtype))
    table = s.draw.operand(numbers.astype(x.dtype), None, s.either(1, 0))
    x = s.Add(x, s.Gather(table, s.draw.input(s.draw.integers(x.sizes[:-1], -rows, rows - 1))))
    return s.ReduceMax(s.MatMul(x, s.Transpose(table, perm=(1, 0))), [-1])
