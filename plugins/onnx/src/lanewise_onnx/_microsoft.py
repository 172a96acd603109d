"""The com.microsoft operators that ONNX Runtime's optimiser and quantiser leave in published models."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Op, Value
from lanewise.plugin import operators as ops
from lanewise_onnx._older import grid_sample
from lanewise_onnx._site import Converter, Site

# The activations that may be fused. Their parameters come in the order of their fields.
_ACTIVATIONS = ("HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh")


def _fused_conv(site: Site) -> Sequence[Value]:
    activation, parameters = site.take("activation", str, ""), site.take("activation_params", tuple, ())
    y = site.add(site.make(ops.Conv), *site.inputs[:3])
    return [_activate(site, plus(site, y, site.input(3)), activation, parameters)]


def _fused_gemm(site: Site) -> Sequence[Value]:
    activation = site.take("activation", str, "")
    given = [site.attributes.pop(f"activation_{name}", None) for name in ("alpha", "beta", "gamma")]
    parameters = [parameter for parameter in given if parameter is not None]
    return [_activate(site, site.emit(ops.Gemm)[0], activation, parameters)]


def _activate(site: Site, x: Value, name: str, parameters: Sequence[float]) -> Value:
    if not name:
        return x
    if name == "Clip":
        return site.add(ops.Clip(), x, *(Value.of(bound, x.dtype) for bound in parameters))
    op_type = ops.find(name) if name in _ACTIVATIONS else None
    if op_type is None:
        raise UnsupportedError(f"the activation {name!r} is not supported")
    return site.add(op_type(*map(float, parameters[: len(dataclasses.fields(op_type))])), x)


def _fused_mat_mul(site: Site) -> Sequence[Value]:
    factors = []
    for index, letter in enumerate("AB"):
        factor = site.required(index)
        batch_last, swapped = site.take(f"transBatch{letter}", int, 0), site.take(f"trans{letter}", int, 0)
        if (batch_last or swapped) and factor.rank > 1:
            axes = list(range(factor.rank))
            if batch_last:
                axes.insert(-1, axes.pop(0))
            if swapped:
                axes[-2:] = axes[-1], axes[-2]
            factor = site.add(ops.Transpose(perm=tuple(axes)), factor)
        factors.append(factor)
    alpha = site.take("alpha", float, 1.0)
    y = site.add(site.make(ops.MatMul), *factors)
    return [y if alpha == 1 else site.add(ops.Mul(), y, Value.of(alpha, y.dtype))]


def _gelu(site: Site, approximate: str) -> Sequence[Value]:
    x = plus(site, site.required(0), site.input(1))
    return [site.add(site.make(ops.Gelu, approximate=approximate), x)]


def _quick_gelu(site: Site) -> Sequence[Value]:
    site.attributes.setdefault("alpha", 1.702)
    return site.emit(ops.Swish)


def _skip_layer_normalization(site: Site, simplified: bool) -> Sequence[Value]:
    """The outputs are the result, two statistics that only training uses, and the sum that was normalised."""
    if any(site.node.outputs[1:3]):
        raise UnsupportedError("the mean and the deviation are not supported as outputs")
    x, skip, scale = map(site.required, range(3))
    shift, bias = (None, site.input(3)) if simplified else (site.input(3), site.input(4))
    total = site.add(ops.Add(), plus(site, x, bias), skip)
    site.attributes.setdefault("epsilon", 1e-12)
    normalize = site.make(ops.RMSNormalization if simplified else ops.LayerNormalization)
    y = site.add(normalize, total, scale, shift)
    return [y, y, y, total]


def plus(site: Site, x: Value, addend: Value | None) -> Value:
    return site.add(ops.Add(), x, addend) if addend else x


def _dequantized(site: Site, index: int, axis: int = 1) -> Value:
    """The input at `index`, by the scale and the zero point that follow it."""
    return site.add(ops.DequantizeLinear(axis=axis), *site.inputs[index : index + 3])


def _quantized(site: Site, y: Value, index: int, like: Value) -> Sequence[Value]:
    """`y`, by the scale at `index` and the zero point after it, which defaults to 0 of the type of `like`."""
    zero_point = site.input(index + 1) or Value.of(0, like.dtype)
    return [site.add(ops.QuantizeLinear(), y, site.required(index), zero_point)]


def _qlinear(site: Site, op_type: type[Op], operands: int = 1) -> Sequence[Value]:
    """Dequantises, computes and quantises. Core's passes fold that back into one integer operator."""
    y = site.add(site.make(op_type), *(_dequantized(site, 3 * index) for index in range(operands)))
    return _quantized(site, y, 3 * operands, site.required(0))


def _qlinear_softmax(site: Site) -> Sequence[Value]:
    is_flattened, x = site.take("opset", int) < 13, site.required(0)
    if is_flattened and site.attributes.get("axis", -1) not in (-1, x.rank - 1):
        site.inputs[0] = site.add(ops.Flatten(axis=site.take("axis", int)), x)
        (y,) = _qlinear(site, ops.Softmax)
        return [site.add(ops.Reshape(allowzero=True), y, site.add(ops.Shape(), x))]
    return _qlinear(site, ops.Softmax)


def _qlinear_concat(site: Site) -> Sequence[Value]:
    parts = [_dequantized(site, index) for index in range(2, len(site.inputs), 3)]
    return _quantized(site, site.add(site.make(ops.Concat), *parts), 0, site.required(2))


def _qlinear_where(site: Site) -> Sequence[Value]:
    y = site.add(site.make(ops.Where), site.required(0), _dequantized(site, 1), _dequantized(site, 4))
    return _quantized(site, y, 7, site.required(1))


def _q_gemm(site: Site) -> Sequence[Value]:
    a, b = _dequantized(site, 0), _dequantized(site, 3, axis=0 if site.attributes.get("transB") else 1)
    bias, alpha = site.input(6), site.attributes.get("alpha", 1.0)
    if bias:
        scale = site.add(ops.Mul(), site.required(1), site.required(4))
        bias = site.add(ops.DequantizeLinear(axis=-1), bias, scale)
    y = site.add(site.make(ops.Gemm, beta=float(alpha)), a, b, bias)
    return _quantized(site, y, 7, site.required(0)) if site.input(7) else [y]


def integer_product(
    site: Site, a: Value, b: Value, a_scale: Value, b_scale: Value, *zero_points: Value | None
) -> Value:
    """In floats, spelt as core's passes know it."""
    sums = site.add(ops.MatMulInteger(), a, b, *zero_points)
    reals = site.add(ops.Cast(to=np.dtype(a_scale.dtype)), sums)
    return site.add(ops.Mul(), reals, site.add(ops.Mul(), a_scale, b_scale))


def _mat_mul_integer_to_float(site: Site) -> Sequence[Value]:
    a, b, a_scale, b_scale = map(site.required, range(4))
    return [plus(site, integer_product(site, a, b, a_scale, b_scale, *site.inputs[4:6]), site.input(6))]


def _dynamic_quantize_mat_mul(site: Site) -> Sequence[Value]:
    a, a_scale, a_zero_point = site.add_all(ops.DynamicQuantizeLinear(), [site.required(0)])
    site.inputs = [a, site.input(1), a_scale, site.input(2), a_zero_point, site.input(3), site.input(4)]
    return _mat_mul_integer_to_float(site)


def _dynamic_quantize_lstm(site: Site) -> Sequence[Value]:
    """Runs in float32. Its weights are `(directions, inputs, gates)`, scaled by direction or by gate."""

    def real(index: int) -> Value:
        return site.add(ops.Cast(to=np.dtype(np.float32)), site.required(index))

    by_gate = Value.of([0, 1, -1], np.int64)
    for weights, scales in (1, 8), (2, 10):
        scale, zero_point = (site.add(ops.Reshape(), real(at), by_gate) for at in (scales, scales + 1))
        dequantized = site.add(ops.Mul(), site.add(ops.Sub(), real(weights), zero_point), scale)
        site.inputs[weights] = site.add(ops.Transpose((0, 2, 1)), dequantized)
    del site.inputs[8:]
    return site.emit(ops.LSTM)


CONVERTERS: dict[str, Converter] = {
    "BiasGelu": partial(_gelu, approximate="none"),
    "DequantizeLinear": Site.emit,
    "DynamicQuantizeLSTM": _dynamic_quantize_lstm,
    "DynamicQuantizeMatMul": _dynamic_quantize_mat_mul,
    "FastGelu": partial(_gelu, approximate="tanh"),
    "FusedConv": _fused_conv,
    "FusedGemm": _fused_gemm,
    "FusedMatMul": _fused_mat_mul,
    "Gelu": partial(_gelu, approximate="none"),
    "GridSample": grid_sample,
    "MatMulIntegerToFloat": _mat_mul_integer_to_float,
    "QGemm": _q_gemm,
    "QLinearAdd": partial(_qlinear, op_type=ops.Add, operands=2),
    "QLinearAveragePool": partial(_qlinear, op_type=ops.AveragePool),
    "QLinearConcat": _qlinear_concat,
    "QLinearConv": Site.emit,
    "QLinearGlobalAveragePool": partial(_qlinear, op_type=ops.GlobalAveragePool),
    "QLinearLeakyRelu": partial(_qlinear, op_type=ops.LeakyRelu),
    "QLinearMul": partial(_qlinear, op_type=ops.Mul, operands=2),
    "QLinearSigmoid": partial(_qlinear, op_type=ops.Sigmoid),
    "QLinearSoftmax": _qlinear_softmax,
    "QLinearWhere": _qlinear_where,
    "QuantizeLinear": Site.emit,
    "QuickGelu": _quick_gelu,
    "SkipLayerNormalization": partial(_skip_layer_normalization, simplified=False),
    "SkipSimplifiedLayerNormalization": partial(_skip_layer_normalization, simplified=True),
    "TransposeMatMul": _fused_mat_mul,
    "Trilu": Site.emit,
}
