"""Convolutions, GEMMs, pools and resizing. Activations stay channels-last; weights take ONNX's layout."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Quantized, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _blockwise, _options, _tensors
from lanewise_tflite._site import Converter, Site

AUTO_PAD = {0: "SAME_UPPER", 1: "VALID"}
CUSTOM_SAME = 1  # Custom options are a C struct, whose enum counts differently.


def _conv_2d(site: Site) -> Value:
    weights = site.transpose(weights_at(site, 1), (0, 3, 1, 2))
    group = max(site.size(0, 3) // site.size(1, 3), 1)
    has_one_scale = weights.quantization is not None and weights.quantization.axis is None
    return _convolve(site, site.options(_options.Conv2D), weights, group, symmetric=has_one_scale)


def _depthwise_conv_2d(site: Site) -> Value:
    weights = site.transpose(weights_at(site, 1), (3, 0, 1, 2))
    return _convolve(site, site.options(_options.DepthwiseConv2D), weights, site.size(0, 3), symmetric=False)


def _convolve(
    site: Site,
    options: _options.Conv2D | _options.DepthwiseConv2D,
    weights: Value,
    group: int,
    symmetric: bool,
) -> Value:
    fields: dict[str, Any] = {
        "strides": (options.stride_h, options.stride_w),
        "dilations": (options.dilation_h, options.dilation_w),
        "auto_pad": AUTO_PAD[options.padding],
        "group": group,
        "channels_last": True,
    }
    x, op = site[0], ops.Conv(**fields)
    if _is_hybrid(x, weights):
        op = ops.DynamicConv(**fields, per_row=True, symmetric=symmetric)
    return site.result(op, x, weights, bias_at(site, 2, x, weights), activation=options.activation)


def _conv_3d(site: Site) -> Value:
    options = site.options(_options.Conv3D)
    op = ops.Conv(
        strides=(options.stride_d, options.stride_h, options.stride_w),
        dilations=(options.dilation_d, options.dilation_h, options.dilation_w),
        auto_pad=AUTO_PAD[options.padding],
        channels_last=True,
    )
    weights = site.transpose(site[1], (4, 3, 0, 1, 2))
    return site.result(op, site[0], weights, site.optional(2), activation=options.activation)


def _fully_connected(site: Site) -> Value:
    options, x = site.options(_options.FullyConnected), site[0]
    if options.weights_format:
        raise UnsupportedError("shuffled weights are not supported")
    is_blockwise = _blockwise.is_blockwise(site, 1)
    units, depth = site.declared(1).sizes if is_blockwise else (site.size(1, 0), site.size(1, 1))
    is_matrix = x.type.shape is not None and x.shape[1:] == (depth,)
    rows = x if is_matrix else site.reshape(x, [-1, depth])
    y = site.activate((_blockwise_product if is_blockwise else _product)(site, rows), options.activation)
    return site.reshape(y, [*site.shape(x)[:-1], units]) if options.keep_num_dims and not is_matrix else y


def _product(site: Site, x: Value) -> Value:
    weights = weights_at(site, 1)
    bias = bias_at(site, 2, x, weights)
    if not _is_hybrid(x, weights):
        return site.result(ops.Gemm(trans_b=True), x, weights, bias)
    symmetric = not site.options(_options.FullyConnected).asymmetric_quantize_inputs
    op = ops.DynamicMatMul(per_row=True, symmetric=symmetric)
    return site.result(op, x, site.transpose(weights, (1, 0)), bias)


def _blockwise_product(site: Site, x: Value) -> Value:
    fields, codes, scales = _blockwise.matrix_at(site, 1)
    y = site.add(ops.MatMulNBits(**fields, input_ranges="rows"), x, codes, scales)
    bias = bias_at(site, 2, x, codes)
    return site.add(ops.Add(), y, bias) if bias else y


def _batch_matmul(site: Site) -> Value:
    options = site.options(_options.BatchMatMul)
    a, b = (
        site.transpose(x, (*range(x.rank - 2), x.rank - 1, x.rank - 2)) if is_adjoint else x
        for x, is_adjoint in ((site[0], options.adj_x), (weights_at(site, 1), options.adj_y))
    )
    if a.dtype == b.dtype == np.int8 and site.element == np.int32:
        # LiteRT gives the sums of the stored integers, whatever scales and zero points the file states.
        return site.add(ops.MatMulInteger(), *(site.stored(x) for x in (a, b)))
    if _is_hybrid(a, b) and b.rank == 2 and b.quantization and b.quantization.axis != 0:
        op = ops.DynamicMatMul(per_row=True, symmetric=not options.asymmetric_quantize_inputs)
        return site.result(op, a, b)
    return site.result(ops.MatMul(), a, b)


def weights_at(site: Site, position: int, x: Value | None = None) -> Value:
    """The weights at `position`, in a type that can multiply `x`, by default the first input."""
    weights, x = site[position], x or site[0]
    if x.element == np.float32 and weights.element == np.float16:
        return site.add(ops.Cast(x.dtype), weights)
    old = weights.quantization
    if old and _is_hybrid(x, weights) and weights.dtype == np.uint8 and old.zero_point == 0:
        # The first hybrid models kept signed weights in tensors that they called unsigned.
        return _tensors.relabelled(weights, Quantized.of(np.int8, old.scale))
    return weights


def _is_hybrid(x: Value, weights: Value) -> bool:
    """TFLite's word for 8-bit weights with float inputs, which are quantised as the model runs."""
    is_packable = weights.is_constant and weights.quantization is not None and weights.dtype.itemsize == 1
    return is_packable and x.element == np.float32


def bias_at(site: Site, position: int, x: Value, weights: Value) -> Value | None:
    """TFLite adds an integer bias to the sums as it is, whatever scale the file states for it."""
    bias = site.optional(position)
    if bias is None or bias.type.shape == (0,):
        return None
    if bias.rank != 1:
        bias = site.reshape(bias, [-1])
    if bias.dtype.kind != "i" or x.quantization is None or weights.quantization is None:
        return site.add(ops.Cast(x.dtype), bias) if bias.element == np.float16 != x.element else bias
    with np.errstate(over="ignore", under="ignore"):
        scales = np.multiply(x.quantization.scale, weights.quantization.scale, dtype=np.float32)
    if scales.ndim and bias.shape != scales.shape:
        raise ModelError(f"{site} has the bias {bias.type} for {scales.size} channels")
    element = Quantized.of(bias.dtype, np.maximum(scales, _tensors.MIN_SCALE), axis=0)
    return _tensors.relabelled(bias, element) if bias.is_constant else site.as_element(bias, element)


def _pool(site: Site, op_type: type[ops.Pool], *, of_squares: bool = False) -> Value:
    """With `of_squares`, the result is the root of the pooled squares."""
    options, x = site.options(_options.Pool2D), site[0]
    op = op_type(
        kernel_shape=(options.filter_h, options.filter_w),
        strides=(options.stride_h, options.stride_w),
        auto_pad=AUTO_PAD[options.padding],
        channels_last=True,
    )
    if of_squares:
        y = site.add(ops.Sqrt(), site.add(op, site.add(ops.Mul(), x, x)))
    else:
        y = site.add(op, x, element=x.quantization)
    return site.activate(site.as_element(y, site.element), options.activation)


def _average_pool(site: Site) -> Value:
    return _pool(site, ops.IntegerAveragePool if site[0].quantization else ops.AveragePool)


def _resize_bilinear(site: Site) -> Value:
    return _resize(site, site.options(_options.ResizeBilinear), mode="linear")


def _resize_nearest(site: Site) -> Value:
    options, x = site.options(_options.ResizeNearest), site[0]
    pairs = list(zip(x.shape[1:3], site[1].dims(), strict=True))
    known = [(size, asked) for size, asked in pairs if isinstance(size, int) and isinstance(asked, int)]
    if len(known) < 2 or not (options.align_corners or any(asked % size for size, asked in known)):
        is_rounded = options.align_corners or options.half_pixel_centers
        rounding = "round_prefer_ceil" if is_rounded else "floor"
        return _resize(site, options, mode="nearest", nearest_mode=rounding)
    # Where a position falls on the border of two pixels, TFLite's float32 rounding decides.
    for axis, (size, asked) in enumerate(known, 1):
        site.scope.importing.limits.check("folding_bytes", 8 * asked, str(site))
        ends = int(options.align_corners and asked > 1)
        positions = np.arange(asked, dtype=np.float32) + np.float32(options.half_pixel_centers / 2)
        positions *= np.float32(size - ends) / np.float32(max(asked - ends, 1))
        nearest = np.floor(positions.astype(np.float64) + options.align_corners / 2)
        x = site.add(ops.Gather(axis=axis), x, Value.of(np.minimum(nearest, size - 1), np.int64))
    return x


def _resize(site: Site, options: _options.ResizeBilinear | _options.ResizeNearest, **fields: Any) -> Value:
    if options.align_corners and options.half_pixel_centers:
        raise UnsupportedError("align_corners and half_pixel_centers cannot both be set")
    unaligned = "half_pixel" if options.half_pixel_centers else "asymmetric"
    origin = "align_corners" if options.align_corners else unaligned
    op = ops.Resize(axes=(1, 2), coordinate_transformation_mode=origin, **fields)
    return site.add(op, site[0], None, None, site[1], element=site[0].quantization)


CONVERTERS: dict[str, Converter] = {
    "AVERAGE_POOL_2D": _average_pool,
    "BATCH_MATMUL": _batch_matmul,
    "CONV_2D": _conv_2d,
    "CONV_3D": _conv_3d,
    "DEPTHWISE_CONV_2D": _depthwise_conv_2d,
    "FULLY_CONNECTED": _fully_connected,
    "L2_POOL_2D": partial(_pool, op_type=ops.AveragePool, of_squares=True),
    "MAX_POOL_2D": partial(_pool, op_type=ops.MaxPool),
    "RESIZE_BILINEAR": _resize_bilinear,
    "RESIZE_NEAREST_NEIGHBOR": _resize_nearest,
}
