"""Elementwise functions, changes of type, normalisations and reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Op, TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options, _tensors
from lanewise_tflite._site import Converter, Site, scalar

_SAME_MEANING: dict[str, type[Op]] = {
    "ABS": ops.Abs, "ADD": ops.Add, "ADD_N": ops.Sum, "BITWISE_XOR": ops.BitwiseXor, "CEIL": ops.Ceil,
    "COS": ops.Cos, "DIV": ops.Div, "ELU": ops.Elu, "EQUAL": ops.Equal, "EXP": ops.Exp, "FLOOR": ops.Floor,
    "FLOOR_MOD": ops.Mod, "GREATER": ops.Greater, "GREATER_EQUAL": ops.GreaterOrEqual,
    "HARD_SWISH": ops.HardSwish, "LESS": ops.Less, "LESS_EQUAL": ops.LessOrEqual, "LOG": ops.Log,
    "LOGICAL_AND": ops.And, "LOGICAL_NOT": ops.Not, "LOGICAL_OR": ops.Or, "LOGISTIC": ops.Sigmoid,
    "LOG_SOFTMAX": ops.LogSoftmax, "MAXIMUM": ops.Max, "MINIMUM": ops.Min, "MUL": ops.Mul, "NEG": ops.Neg,
    "POW": ops.Pow, "PRELU": ops.PRelu, "ROUND": ops.Round, "SELECT_V2": ops.Where,
    "SIGN": ops.Sign, "SIN": ops.Sin, "SQRT": ops.Sqrt, "SUB": ops.Sub, "TANH": ops.Tanh,
}  # fmt: skip
_REDUCTIONS: dict[str, type[ops.Reduce]] = {
    "MEAN": ops.ReduceMean, "REDUCE_ALL": ops.ReduceMin, "REDUCE_ANY": ops.ReduceMax,
    "REDUCE_MAX": ops.ReduceMax, "REDUCE_MIN": ops.ReduceMin, "REDUCE_PROD": ops.ReduceProd,
    "SUM": ops.ReduceSum,
}  # fmt: skip
_MIN_NORM = 1e-6


def _same_meaning(site: Site, op_type: type[Op]) -> Value:
    activation = site.options(_options.Activated).activation
    return site.result(op_type(), *site.inputs, activation=activation)


def _gelu(site: Site) -> Value:
    approximate = "tanh" if site.options(_options.Gelu).approximate else "none"
    return site.result(ops.Gelu(approximate=approximate), site[0])


def _rsqrt(site: Site) -> Value:
    return site.result(ops.Reciprocal(), site.add(ops.Sqrt(), site[0]))


def _square(site: Site) -> Value:
    return site.result(ops.Mul(), site[0], site[0])


def _squared_difference(site: Site) -> Value:
    difference = site.add(ops.Sub(), site[0], site[1])
    return site.result(ops.Mul(), difference, difference)


def _not_equal(site: Site) -> Value:
    return site.add(ops.Not(), site.add(ops.Equal(), site[0], site[1]))


def _floor_div(site: Site) -> Value:
    a, b = site[0], site[1]
    if a.real_dtype.kind == "f":
        return site.result(ops.Floor(), site.add(ops.Div(), a, b))
    return site.add(ops.Div(), site.add(ops.Sub(), a, site.add(ops.Mod(), a, b)), b)


def _atan2(site: Site) -> Value:
    y, x, zero = site[0], site[1], scalar(0, site[0])
    is_origin = site.add(ops.And(), site.add(ops.Equal(), x, zero), site.add(ops.Equal(), y, zero))
    angle = site.add(ops.Atan(), site.add(ops.Where(), is_origin, zero, site.add(ops.Div(), y, x)))
    is_below = site.add(ops.Less(), y, zero)
    half_turn = site.add(ops.Where(), is_below, scalar(-math.pi, y), scalar(math.pi, y))
    turned = site.add(ops.Add(), angle, half_turn)
    return site.add(ops.Where(), site.add(ops.Less(), x, zero), turned, angle)


def _right_shift(site: Site) -> Value:
    """LiteRT clamps the amount to the width of the type."""
    x, amount = site[0], site[1]
    return site.add(
        ops.BitShift("RIGHT"),
        x,
        site.add(ops.Clip(), amount, scalar(0, x), scalar(8 * x.dtype.itemsize - 1, x)),
    )


def _bucketize(site: Site) -> Value:
    """How many of the boundaries each number has reached."""
    last, boundaries = site.vector([-1]), site.options(_options.Bucketize).boundaries
    dtype = site[0].dtype if site[0].dtype.kind == "f" else np.dtype(np.float32)
    x = site.add(ops.Unsqueeze(), site.add(ops.Cast(dtype), site[0]), last)
    reached = site.add(ops.Not(), site.add(ops.Less(), x, Value.of(boundaries, dtype)))
    return site.add(ops.ReduceSum(keepdims=False), site.add(ops.Cast(np.dtype(np.int32)), reached), last)


def _select(site: Site) -> Value:
    """A vector of conditions picks along the first axis."""
    condition, a, b = site[0], site[1], site[2]
    if condition.rank == 1 and a.rank > 1:
        condition = site.reshape(condition, [-1] + [1] * (a.rank - 1))
    return site.result(ops.Where(), condition, a, b)


def _cast(site: Site) -> Value:
    """Casts the stored numbers, ignoring any quantisation."""
    to = TensorType(site.element, None).dtype
    return site.add(ops.Cast(to), _within_output(site, site.stored(site[0])))


def _within_output(site: Site, x: Value) -> Value:
    """An output of 2 or 4 bits is held in 8, so nothing else would saturate it."""
    bounds = _tensors.narrow_range(site.declared_output)
    if bounds is None:
        return x
    real = site.add(ops.Cast(np.dtype(np.float32)), site.stored(x))
    limited = site.add(ops.Clip(), real, *(scalar(bound, real) for bound in bounds))
    return site.add(ops.Cast(x.dtype), limited)


def _quantize(site: Site) -> Value:
    element = _tensors.quantization_of(site.declared_output)
    if element is None:
        raise ModelError(f"{site} must give a quantised tensor, not {site.element}")
    y = site.add(ops.Quantize(), _with_any_scale(site), element=element)
    return _within_output(site, y)


def _dequantize(site: Site) -> Value:
    x, float32 = _with_any_scale(site), np.dtype(np.float32)
    if x.element == np.float16 and x.is_constant:
        return Value.derived(TensorType(float32, x.shape), lambda fp16: fp16.astype(float32), [x])
    return site.add(ops.Cast(float32) if x.element == np.float16 else ops.Dequantize(), x)


def _with_any_scale(site: Site) -> Value:
    """The input, quantised even if its integers are wide."""
    return site.as_element(site[0], _tensors.quantization_of(site.declared(0)) or site[0].element)


def _fake_quant(site: Site) -> Value:
    """Rounds to a grid that is nudged so that zero lies on it."""
    options, x = site.options(_options.FakeQuant), site[0]
    if not 2 <= options.num_bits <= 16:
        raise ModelError(f"{site} cannot round to {options.num_bits} bits")
    low, high = int(options.narrow_range), 2**options.num_bits - 1
    scale = (options.max - options.min) / (high - low)
    zero = min(max(math.floor(low - options.min / scale + 0.5), low), high)
    bounded = site.add(ops.Clip(), x, scalar((low - zero) * scale, x), scalar((high - zero) * scale, x))
    steps = site.add(ops.Add(), site.add(ops.Div(), bounded, scalar(scale, x)), scalar(0.5, x))
    return site.result(ops.Mul(), site.add(ops.Floor(), steps), scalar(scale, x))


def _l2_normalization(site: Site) -> Value:
    x = site.real(site[0])
    norms = site.add(ops.ReduceL2(), x, site.vector([-1]))
    return site.result(ops.Div(), x, site.add(ops.Max(), norms, scalar(_MIN_NORM, x)))


def _local_response_normalization(site: Site) -> Value:
    options = site.options(_options.LocalResponseNormalization)
    size = 2 * options.radius + 1
    alpha = options.alpha * size  # ONNX divides it by the size, and TFLite does not.
    op = ops.LRN(size=size, alpha=alpha, beta=options.beta, bias=options.bias, channels_last=True)
    return site.result(op, site[0])


def _reduce(site: Site, op_type: type[ops.Reduce]) -> Value:
    x, axes = site[0], site[1]
    if axes.is_constant:  # They may repeat.
        axes = site.vector(sorted({axis + x.rank if axis < 0 else axis for axis in axes.ints()}))
    if x.rank == 0 or axes.shape == (0,):
        return site.result(ops.Quantize(), x) if x.quantization else x
    return site.result(op_type(keepdims=site.options(_options.Reducer).keep_dims), x, axes)


def _arg(site: Site, op_type: type[ops.ArgExtreme]) -> Value:
    (axis,) = site.ints(1)
    return site.add(op_type(axis=axis, keepdims=False), site[0])


def _cumsum(site: Site) -> Value:
    options = site.options(_options.Cumsum)
    return site.result(ops.CumSum(exclusive=options.exclusive, reverse=options.reverse), site[0], site[1])


def _top_k(site: Site) -> Sequence[Value]:
    return site.add_all(ops.TopK(), site.stored(site[0]), site.vector(site.entries(site[1])))


CONVERTERS: dict[str, Converter] = {
    "ARG_MAX": partial(_arg, op_type=ops.ArgMax),
    "ARG_MIN": partial(_arg, op_type=ops.ArgMin),
    "ATAN2": _atan2,
    "BUCKETIZE": _bucketize,
    "CAST": _cast,
    "CUMSUM": _cumsum,
    "DEQUANTIZE": _dequantize,
    "FAKE_QUANT": _fake_quant,
    "FLOOR_DIV": _floor_div,
    "GELU": _gelu,
    "L2_NORMALIZATION": _l2_normalization,
    "LOCAL_RESPONSE_NORMALIZATION": _local_response_normalization,
    "NOT_EQUAL": _not_equal,
    "QUANTIZE": _quantize,
    "RIGHT_SHIFT": _right_shift,
    "RSQRT": _rsqrt,
    "SELECT": _select,
    "SQUARE": _square,
    "SQUARED_DIFFERENCE": _squared_difference,
    "TOPK_V2": _top_k,
    **{key: partial(_same_meaning, op_type=op_type) for key, op_type in _SAME_MEANING.items()},
    **{key: partial(_reduce, op_type=op_type) for key, op_type in _REDUCTIONS.items()},
}
