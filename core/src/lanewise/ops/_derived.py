"""The functions that follow from their operators. `function` in `_operators/base.py` says how."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike, DTypeLike

from lanewise import _operators as operators
from lanewise._frontend.apply import T, apply, apply_all
from lanewise._ir.types import Array
from lanewise.ops._arguments import *  # noqa: F403

# Generated from here on by `python -m scripts.generate`. Do not edit.
# fmt: off
# ruff: noqa: F405

def abs(x: T | ArrayLike) -> T:
    """The absolute value."""
    return apply(operators.Abs(), x)

def acos(input: T | ArrayLike) -> T:
    """The inverse cosine."""
    return apply(operators.Acos(), input)

def acosh(input: T | ArrayLike) -> T:
    """The inverse hyperbolic cosine."""
    return apply(operators.Acosh(), input)

def add(a: T | ArrayLike, b: T | ArrayLike, *, overflow: str = "wrap", dtype: DTypeLike | None = None) -> T:
    """`a + b`.

    Both operands are first converted to `dtype`, if it is given; operands of mixed types need it.

    Integers that do not fit, in that conversion or in the result, "wrap" or "saturate".
    """
    op = operators.Add(overflow=overflow, dtype=as_dtype(dtype))
    return apply(op, a, b)

def affine_grid(theta: T | ArrayLike, size: Integers[T], *, align_corners: bool = False) -> T:
    """The grid for GridSample that applies each matrix of `theta` to an image of shape `size`."""
    op = operators.AffineGrid(align_corners=align_corners)
    return apply(op, theta, as_sizes(size))

def and_(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """True where both are."""
    return apply(operators.And(), a, b)

def arg_max(
    data: T | ArrayLike, *, axis: int = 0, keepdims: bool = True, select_last_index: bool = False,
) -> T:
    """The index of the largest element along `axis`.

    Among equals the first wins, or the last with `select_last_index`. NaN beats every number.
    """
    op = operators.ArgMax(axis=axis, keepdims=keepdims, select_last_index=select_last_index)
    return apply(op, data)

def arg_min(
    data: T | ArrayLike, *, axis: int = 0, keepdims: bool = True, select_last_index: bool = False,
) -> T:
    """The index of the smallest element along `axis`.

    Among equals the first wins, or the last with `select_last_index`. NaN beats every number.
    """
    op = operators.ArgMin(axis=axis, keepdims=keepdims, select_last_index=select_last_index)
    return apply(op, data)

def asin(input: T | ArrayLike) -> T:
    """The inverse sine."""
    return apply(operators.Asin(), input)

def asinh(input: T | ArrayLike) -> T:
    """The inverse hyperbolic sine."""
    return apply(operators.Asinh(), input)

def atan(input: T | ArrayLike) -> T:
    """The inverse tangent."""
    return apply(operators.Atan(), input)

def atanh(input: T | ArrayLike) -> T:
    """The inverse hyperbolic tangent."""
    return apply(operators.Atanh(), input)

def attention_with_cache(
    q: T | ArrayLike, k: T | ArrayLike, v: T | ArrayLike, attn_mask: T | ArrayLike | None = None,
    past_key: T | ArrayLike | None = None, past_value: T | ArrayLike | None = None,
    nonpad_kv_seqlen: T | ArrayLike | None = None, *, scale: float | None = None, is_causal: bool = False,
    q_num_heads: int | None = None, kv_num_heads: int | None = None, softcap: float = 0.0,
    left_window_size: int = -1, right_window_size: int = -1,
) -> tuple[T, ...]:
    """`softmax(scale * q @ k.T + mask) @ v` for each head. `scale` defaults to `1 / sqrt(head size)`.

    Operands are `(batch, heads, length, head size)`, or `(batch, length, heads * head size)` with the numbers
    of heads given. Consecutive query heads share a key head if there are fewer of those.

    A bool mask is true where a key is attended. A mask that is too short for the keys hides the rest, and a
    query that attends no key gives zeros. `is_causal` and the window sizes count from a query's position: its
    index plus the length of `past_key`, or plus `nonpad_kv_seqlen` less the number of queries.

    Also gives the keys and the values joined to their past, for the next call.
    """
    op = operators.Attention(
        scale=scale, is_causal=is_causal, q_num_heads=q_num_heads, kv_num_heads=kv_num_heads, softcap=softcap,
        left_window_size=left_window_size, right_window_size=right_window_size,
    )
    return apply_all(op, [q, k, v, attn_mask, past_key, past_value, nonpad_kv_seqlen], count=3)

def attention(
    q: T | ArrayLike, k: T | ArrayLike, v: T | ArrayLike, attn_mask: T | ArrayLike | None = None,
    past_key: T | ArrayLike | None = None, past_value: T | ArrayLike | None = None,
    nonpad_kv_seqlen: T | ArrayLike | None = None, *, scale: float | None = None, is_causal: bool = False,
    q_num_heads: int | None = None, kv_num_heads: int | None = None, softcap: float = 0.0,
    left_window_size: int = -1, right_window_size: int = -1,
) -> T:
    """`softmax(scale * q @ k.T + mask) @ v` for each head. `scale` defaults to `1 / sqrt(head size)`.

    Operands are `(batch, heads, length, head size)`, or `(batch, length, heads * head size)` with the numbers
    of heads given. Consecutive query heads share a key head if there are fewer of those.

    A bool mask is true where a key is attended. A mask that is too short for the keys hides the rest, and a
    query that attends no key gives zeros. `is_causal` and the window sizes count from a query's position: its
    index plus the length of `past_key`, or plus `nonpad_kv_seqlen` less the number of queries.
    """
    op = operators.Attention(
        scale=scale, is_causal=is_causal, q_num_heads=q_num_heads, kv_num_heads=kv_num_heads, softcap=softcap,
        left_window_size=left_window_size, right_window_size=right_window_size,
    )
    return apply(op, q, k, v, attn_mask, past_key, past_value, nonpad_kv_seqlen)

def average_pool(
    x: T | ArrayLike, *, kernel_shape: PerAxis = (), strides: PerAxis = (), dilations: PerAxis = (),
    pads: PerAxis = (), auto_pad: str = "NOTSET", ceil_mode: bool = False, count_include_pad: bool = False,
    channels_last: bool = False,
) -> T:
    """The mean of each window. With `count_include_pad`, the padding counts as zeros.

    `ceil_mode` adds a last window that overhangs the end, if it starts before the padding there.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    `kernel_shape` or `strides` or `dilations` or `pads` may be one number for all spatial axes.
    """
    op = operators.AveragePool(
        kernel_shape=per_axis(kernel_shape, x), strides=per_axis(strides, x),
        dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2), auto_pad=auto_pad,
        ceil_mode=ceil_mode, count_include_pad=count_include_pad, channels_last=channels_last,
    )
    return apply(op, x)

def batch_normalization(
    x: T | ArrayLike, scale: T | ArrayLike, b: T | ArrayLike, input_mean: T | ArrayLike,
    input_var: T | ArrayLike, *, epsilon: float = 1e-05, channels_last: bool = False,
) -> T:
    """`(x - input_mean) / sqrt(input_var + epsilon) * scale + b`, with an entry of each for each channel.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.BatchNormalization(epsilon=epsilon, channels_last=channels_last)
    return apply(op, x, scale, b, input_mean, input_var)

def bernoulli(input: T | ArrayLike, *, dtype: DTypeLike | None = None, seed: float | None = None) -> T:
    """1 with the probability that each element of `input` gives, and otherwise 0.

    The result has the shape of `input`, and its type unless `dtype` is given.
    """
    op = operators.Bernoulli(dtype=as_dtype(dtype), seed=seed)
    return apply(op, input)

def bit_cast(input: T | ArrayLike, *, to: DTypeLike) -> T:
    """The same bits, read as the type `to`, which has the same width."""
    op = operators.BitCast(to=as_dtype(to))
    return apply(op, input)

def bit_shift(x: T | ArrayLike, y: T | ArrayLike, *, direction: str) -> T:
    """Shifts `x` "LEFT" or "RIGHT" by `y` bits. A negative or too long shift moves every bit out."""
    op = operators.BitShift(direction=direction)
    return apply(op, x, y)

def bitwise_and(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a & b`."""
    return apply(operators.BitwiseAnd(), a, b)

def bitwise_not(x: T | ArrayLike) -> T:
    """`~x`."""
    return apply(operators.BitwiseNot(), x)

def bitwise_or(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a | b`."""
    return apply(operators.BitwiseOr(), a, b)

def bitwise_xor(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a ^ b`."""
    return apply(operators.BitwiseXor(), a, b)

def blackman_window(
    size: T | ArrayLike, *, periodic: bool = True, output_datatype: DTypeLike = "float32",
) -> T:
    """`0.42 - 0.5 * cos(t) + 0.08 * cos(2 * t)`, as `t` goes once round the circle.

    A `periodic` window is the symmetric one of `size + 1` samples, without its last.
    """
    op = operators.BlackmanWindow(periodic=periodic, output_datatype=as_dtype(output_datatype))
    return apply(op, size)

def cast(input: T | ArrayLike, *, to: DTypeLike, saturate: bool = True, round_mode: str = "up") -> T:
    """Converts to the type `to`. Floats become integers by rounding towards zero, and integers wrap.

    `saturate` applies to 8-bit floats only, and `round_mode` to float8_e8m0fnu only.
    """
    op = operators.Cast(to=as_dtype(to), saturate=saturate, round_mode=round_mode)
    return apply(op, input)

def ceil(x: T | ArrayLike) -> T:
    """Rounds up."""
    return apply(operators.Ceil(), x)

def celu(x: T | ArrayLike, *, alpha: float = 1.0) -> T:
    """`max(x, 0) + min(alpha * (exp(x / alpha) - 1), 0)`."""
    op = operators.Celu(alpha=alpha)
    return apply(op, x)

def clip(input: T | ArrayLike, min: T | ArrayLike | None = None, max: T | ArrayLike | None = None) -> T:
    """Limits `input` to the range from `min` to `max`, which are single numbers. If they cross, `max` wins.
    """
    return apply(operators.Clip(), input, min, max)

def col2im(
    input: T | ArrayLike, image_shape: Integers[T], block_shape: Integers[T], *, strides: Sequence[int] = (),
    dilations: Sequence[int] = (), pads: Sequence[int] = (),
) -> T:
    """Adds sliding blocks, `(batch, channels * block size, blocks)`, into a channels-first image."""
    op = operators.Col2Im(strides=as_tuple(strides), dilations=as_tuple(dilations), pads=as_tuple(pads))
    return apply(op, input, as_sizes(image_shape), as_sizes(block_shape))

def compress(input: T | ArrayLike, condition: T | ArrayLike, *, axis: int | None = None) -> T:
    """The elements, or slices along `axis`, at which `condition` holds. It may be shorter than they are."""
    op = operators.Compress(axis=axis)
    return apply(op, input, condition)

def concat(*inputs: Operands[T], axis: int) -> T:
    """Joins tensors along `axis`."""
    op = operators.Concat(axis=axis)
    return apply(op, *as_operands(inputs))

def constant_of_shape(input: Integers[T], *, value: float = 0, dtype: DTypeLike = "float32") -> T:
    """A tensor filled with one number."""
    op = operators.ConstantOfShape(value=value, dtype=as_dtype(dtype))
    return apply(op, as_sizes(input))

def conv(
    x: T | ArrayLike, w: T | ArrayLike, b: T | ArrayLike | None = None, *, strides: PerAxis = (),
    dilations: PerAxis = (), pads: PerAxis = (), auto_pad: str = "NOTSET", group: int = 1,
    channels_last: bool = False,
) -> T:
    """Cross-correlation with weights of shape `(output channels, input channels / group, *kernel)`.

    `group` cuts the channels into so many groups, each with weights of its own.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    `strides` or `dilations` or `pads` may be one number for all spatial axes.
    """
    op = operators.Conv(
        strides=per_axis(strides, x), dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2),
        auto_pad=auto_pad, group=group, channels_last=channels_last,
    )
    return apply(op, x, w, b)

def conv_integer(
    x: T | ArrayLike, w: T | ArrayLike, x_zero_point: T | ArrayLike | None = None,
    w_zero_point: T | ArrayLike | None = None, *, strides: PerAxis = (), dilations: PerAxis = (),
    pads: PerAxis = (), auto_pad: str = "NOTSET", group: int = 1, channels_last: bool = False,
) -> T:
    """Conv of `x - x_zero_point` and `w - w_zero_point`, which are 8-bit integers, in int32.

    `w` may have a zero point for each output channel.

    `group` cuts the channels into so many groups, each with weights of its own.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    A Python number as `x_zero_point` takes the type of `x`. A Python number as `w_zero_point` takes the type
    of `w`. `strides` or `dilations` or `pads` may be one number for all spatial axes.
    """
    op = operators.ConvInteger(
        strides=per_axis(strides, x), dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2),
        auto_pad=auto_pad, group=group, channels_last=channels_last,
    )
    return apply(op, x, w, stored_like(x_zero_point, x), stored_like(w_zero_point, w))

def conv_transpose(
    x: T | ArrayLike, w: T | ArrayLike, b: T | ArrayLike | None = None, *, strides: PerAxis = (),
    dilations: PerAxis = (), pads: PerAxis = (), auto_pad: str = "NOTSET", group: int = 1,
    output_padding: PerAxis = (), output_shape: Sequence[int] = (), channels_last: bool = False,
) -> T:
    """The gradient of Conv, with weights of shape `(input channels, output channels / group, *kernel)`.

    Padding is cut from the result, and `output_padding` is added to its end. `output_shape` gives the spatial
    sizes outright, and the padding then follows from them.

    `group` cuts the channels into so many groups, each with weights of its own.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    `strides` or `dilations` or `pads` or `output_padding` may be one number for all spatial axes.
    """
    op = operators.ConvTranspose(
        strides=per_axis(strides, x), dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2),
        auto_pad=auto_pad, group=group, output_padding=per_axis(output_padding, x),
        output_shape=as_tuple(output_shape), channels_last=channels_last,
    )
    return apply(op, x, w, b)

def cos(input: T | ArrayLike) -> T:
    """The cosine."""
    return apply(operators.Cos(), input)

def cosh(input: T | ArrayLike) -> T:
    """The hyperbolic cosine."""
    return apply(operators.Cosh(), input)

def cum_prod(x: T | ArrayLike, axis: T | ArrayLike, *, exclusive: bool = False, reverse: bool = False) -> T:
    """The running product along `axis`.

    `exclusive` leaves each element out of its own total, and `reverse` starts from the end.
    """
    op = operators.CumProd(exclusive=exclusive, reverse=reverse)
    return apply(op, x, axis)

def cum_sum(x: T | ArrayLike, axis: T | ArrayLike, *, exclusive: bool = False, reverse: bool = False) -> T:
    """The running sum along `axis`.

    `exclusive` leaves each element out of its own total, and `reverse` starts from the end.
    """
    op = operators.CumSum(exclusive=exclusive, reverse=reverse)
    return apply(op, x, axis)

def dft(
    input: T | ArrayLike, dft_length: T | ArrayLike | None = None, axis: T | ArrayLike | None = None, *,
    inverse: bool = False, onesided: bool = False,
) -> T:
    """The discrete Fourier transform along `axis`, by default -2, of `input` cut or padded to `dft_length`.

    `onesided` gives half the spectrum of a real signal, or with `inverse` the real signal of such a half.
    """
    op = operators.DFT(inverse=inverse, onesided=onesided)
    return apply(op, input, dft_length, axis)

def deform_conv(
    x: T | ArrayLike, w: T | ArrayLike, offset: T | ArrayLike, b: T | ArrayLike | None = None,
    mask: T | ArrayLike | None = None, *, strides: PerAxis = (), dilations: PerAxis = (), pads: PerAxis = (),
    group: int = 1, offset_group: int = 1,
) -> T:
    """A Conv whose taps are moved by `offset` and weighted by `mask`, anew for each output position.

    The channels of `offset` run over (offset group, tap, spatial axis), and `mask`'s over the first two.

    `strides` or `dilations` or `pads` may be one number for all spatial axes.
    """
    op = operators.DeformConv(
        strides=per_axis(strides, x), dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2),
        group=group, offset_group=offset_group,
    )
    return apply(op, x, w, offset, b, mask)

def depth_to_space(
    input: T | ArrayLike, *, blocksize: int, mode: str = "DCR", channels_last: bool = False,
) -> T:
    """Spreads the channels of each pixel over a square block of pixels.

    A block lies along the channels as (row, column, channel) for "DCR", or else (channel, row, column).

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.DepthToSpace(blocksize=blocksize, mode=mode, channels_last=channels_last)
    return apply(op, input)

def dequantize_linear(
    x: T | ArrayLike, x_scale: T | ArrayLike, x_zero_point: T | ArrayLike | None = None, *, axis: int = 1,
    block_size: int = 0, output_dtype: DTypeLike | None = None,
) -> T:
    """`(x - x_zero_point) * x_scale`, in the scale's type unless `output_dtype` is given.

    There is one scale for the tensor, one for each index along `axis`, or one for each block along it.

    A Python number as `x_zero_point` takes the type of `x`.
    """
    op = operators.DequantizeLinear(axis=axis, block_size=block_size, output_dtype=as_dtype(output_dtype))
    return apply(op, x, x_scale, stored_like(x_zero_point, x))

def det(x: T | ArrayLike) -> T:
    """The determinant of each square matrix."""
    return apply(operators.Det(), x)

def detection_post_process(
    encodings: T | ArrayLike, scores: T | ArrayLike, anchors: T | ArrayLike, *, num_classes: int,
    max_detections: int, nms_score_threshold: float, nms_iou_threshold: float, y_scale: float = 10.0,
    x_scale: float = 10.0, h_scale: float = 5.0, w_scale: float = 5.0, max_classes_per_detection: int = 1,
    detections_per_class: int = 100, use_regular_nms: bool = False,
) -> tuple[T, ...]:
    """The end of an SSD detector, as in TFLite: decodes boxes against their anchors, and keeps the best.

    `encodings` is `(batch, boxes, 4 or more)` and `anchors` is `(boxes, 4)`, both as (y, x, height, width).
    `scores` is `(batch, boxes, classes)`, perhaps after a column for the background. The results are the
    boxes (top, left, bottom, right), their classes and their scores, padded with zeros, and their number.

    With `use_regular_nms`, only boxes of one class suppress each other. Without it all do, by their best
    score, and each survivor is listed once for each of its `max_classes_per_detection` best classes.
    """
    op = operators.DetectionPostProcess(
        num_classes=num_classes, max_detections=max_detections, nms_score_threshold=nms_score_threshold,
        nms_iou_threshold=nms_iou_threshold, y_scale=y_scale, x_scale=x_scale, h_scale=h_scale,
        w_scale=w_scale, max_classes_per_detection=max_classes_per_detection,
        detections_per_class=detections_per_class, use_regular_nms=use_regular_nms,
    )
    return apply_all(op, [encodings, scores, anchors])

def div(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a / b`. An integer quotient is rounded towards zero, and is 0 where `b` is."""
    return apply(operators.Div(), a, b)

def dropout(
    data: T | ArrayLike, ratio: T | ArrayLike | None = None, training_mode: T | ArrayLike | None = None, *,
    seed: float | None = None,
) -> T:
    """In `training_mode`, zeroes a `ratio` of `data` and scales up the rest."""
    op = operators.Dropout(seed=seed)
    return apply(op, data, ratio, training_mode)

def dynamic_quantize_linear(x: T | ArrayLike) -> tuple[T, ...]:
    """`x` as uint8 over its own range, widened to hold zero; then the scale and the zero point."""
    return apply_all(operators.DynamicQuantizeLinear(), [x])

def einsum(*inputs: Operands[T], equation: str) -> T:
    """The sum of products that `equation` spells, as in NumPy."""
    op = operators.Einsum(equation=equation)
    return apply(op, *as_operands(inputs))

def elu(x: T | ArrayLike, *, alpha: float = 1.0) -> T:
    """`alpha * (exp(x) - 1)` where `x` is negative, and `x` elsewhere."""
    op = operators.Elu(alpha=alpha)
    return apply(op, x)

def equal(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a == b`."""
    return apply(operators.Equal(), a, b)

def erf(input: T | ArrayLike) -> T:
    """The error function."""
    return apply(operators.Erf(), input)

def exp(input: T | ArrayLike) -> T:
    """`e ** input`."""
    return apply(operators.Exp(), input)

def expand(input: T | ArrayLike, shape: Integers[T]) -> T:
    """Broadcasts `input` against `shape`.

    An entry of `shape` may also be one of the names in the shape of `input`, or a scalar value.
    """
    return apply(operators.Expand(), input, named_sizes(shape, input))

def expm1(input: T | ArrayLike) -> T:
    """`exp(input) - 1`, accurate near 0."""
    return apply(operators.Expm1(), input)

def eye_like(input: T | ArrayLike, *, dtype: DTypeLike | None = None, k: int = 0) -> T:
    """Ones on the `k`th diagonal and zeros elsewhere, in the shape of `input`, and in its type or `dtype`."""
    op = operators.EyeLike(dtype=as_dtype(dtype), k=k)
    return apply(op, input)

def flatten(input: T | ArrayLike, *, axis: int = 1) -> T:
    """A matrix whose rows run over the axes before `axis`."""
    op = operators.Flatten(axis=axis)
    return apply(op, input)

def floor(x: T | ArrayLike) -> T:
    """Rounds down."""
    return apply(operators.Floor(), x)

def gru(
    x: T | ArrayLike, w: T | ArrayLike, r: T | ArrayLike, b: T | ArrayLike | None = None,
    sequence_lens: T | ArrayLike | None = None, initial_h: T | ArrayLike | None = None, *,
    hidden_size: int | None = None, direction: str = "forward", layout: int = 0,
    activations: Sequence[str] = (), activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (), clip: float | None = None, linear_before_reset: bool = False,
) -> tuple[T, ...]:
    """A gated recurrent unit, with gates in the order update, reset, candidate.

    With `linear_before_reset`, the reset gate applies after the candidate's recurrent product.

    `x` is `(steps, batch, features)`, and each state `(directions, batch, hidden)`.

    The weights `w` are `(directions, gates * hidden, features)`, `r` is `(directions, gates * hidden,
    hidden)`, and `b` joins the biases of both. The outputs are every step's hidden state, `(steps,
    directions, batch, hidden)` and zero past a sequence's length, then the last states. With `layout` 1 the
    batch axis of `x`, the states and the outputs comes first. `clip` bounds the gates' inputs.
    """
    op = operators.GRU(
        hidden_size=hidden_size, direction=direction, layout=layout, activations=tuple(activations),
        activation_alpha=tuple(activation_alpha), activation_beta=tuple(activation_beta), clip=clip,
        linear_before_reset=linear_before_reset,
    )
    return apply_all(op, [x, w, r, b, sequence_lens, initial_h])

def gather(data: T | ArrayLike, indices: T | ArrayLike, *, axis: int = 0) -> T:
    """The slices along `axis` that `indices` name, as `numpy.take` gives them."""
    op = operators.Gather(axis=axis)
    return apply(op, data, indices)

def gather_elements(data: T | ArrayLike, indices: T | ArrayLike, *, axis: int = 0) -> T:
    """For each index, the element at the index's own position, but at that index along `axis`."""
    op = operators.GatherElements(axis=axis)
    return apply(op, data, indices)

def gather_nd(data: T | ArrayLike, indices: T | ArrayLike, *, batch_dims: int = 0) -> T:
    """The slices named by the tuples along the last axis of `indices`, after `batch_dims` shared axes."""
    op = operators.GatherND(batch_dims=batch_dims)
    return apply(op, data, indices)

def gelu(x: T | ArrayLike, *, approximate: str = "none") -> T:
    """`x * (1 + erf(x / sqrt(2))) / 2`, or its approximation by "tanh"."""
    op = operators.Gelu(approximate=approximate)
    return apply(op, x)

def gemm(
    a: T | ArrayLike, b: T | ArrayLike, c: T | ArrayLike | None = None, *, alpha: float = 1.0,
    beta: float = 1.0, trans_a: bool = False, trans_b: bool = False,
) -> T:
    """`alpha * a @ b + beta * c`. `b` is a matrix, `a` has any rank, and `c` broadcasts to the result.

    `trans_a` and `trans_b` first swap the last two axes. With a `beta` of 0, `c` is not read.
    """
    op = operators.Gemm(alpha=alpha, beta=beta, trans_a=trans_a, trans_b=trans_b)
    return apply(op, a, b, c)

def global_average_pool(x: T | ArrayLike, *, channels_last: bool = False) -> T:
    """The mean of each channel.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.GlobalAveragePool(channels_last=channels_last)
    return apply(op, x)

def global_lp_pool(x: T | ArrayLike, *, p: float = 2, channels_last: bool = False) -> T:
    """The `p`-norm of each channel.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.GlobalLpPool(p=p, channels_last=channels_last)
    return apply(op, x)

def global_max_pool(x: T | ArrayLike, *, channels_last: bool = False) -> T:
    """The largest element of each channel.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.GlobalMaxPool(channels_last=channels_last)
    return apply(op, x)

def greater(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a > b`."""
    return apply(operators.Greater(), a, b)

def greater_or_equal(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a >= b`."""
    return apply(operators.GreaterOrEqual(), a, b)

def grid_sample(
    x: T | ArrayLike, grid: T | ArrayLike, *, mode: str = "linear", padding_mode: str = "zeros",
    align_corners: bool = False,
) -> T:
    """Samples `x` at each point of `grid`, which is `(batch, *output sizes, spatial axes)`.

    A point lists its coordinates from the last axis to the first. -1 and 1 are the image's outer edges, or
    with `align_corners` the centres of its first and last pixels.
    """
    op = operators.GridSample(mode=mode, padding_mode=padding_mode, align_corners=align_corners)
    return apply(op, x, grid)

def group_normalization(
    x: T | ArrayLike, scale: T | ArrayLike, bias: T | ArrayLike, *, num_groups: int, epsilon: float = 1e-05,
    channels_last: bool = False,
) -> T:
    """Standardises each group of channels of each sample, then applies each channel's `scale` and `bias`.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.GroupNormalization(num_groups=num_groups, epsilon=epsilon, channels_last=channels_last)
    return apply(op, x, scale, bias)

def hamming_window(
    size: T | ArrayLike, *, periodic: bool = True, output_datatype: DTypeLike = "float32",
    alpha: float = 0.54, beta: float = 0.46,
) -> T:
    """`alpha - beta * cos(t)`, as `t` goes once round the circle.

    A `periodic` window is the symmetric one of `size + 1` samples, without its last.
    """
    op = operators.HammingWindow(
        periodic=periodic, output_datatype=as_dtype(output_datatype), alpha=alpha, beta=beta,
    )
    return apply(op, size)

def hann_window(size: T | ArrayLike, *, periodic: bool = True, output_datatype: DTypeLike = "float32") -> T:
    """`0.5 - 0.5 * cos(t)`, as `t` goes once round the circle.

    A `periodic` window is the symmetric one of `size + 1` samples, without its last.
    """
    op = operators.HannWindow(periodic=periodic, output_datatype=as_dtype(output_datatype))
    return apply(op, size)

def hard_sigmoid(x: T | ArrayLike, *, alpha: float = 0.2, beta: float = 0.5) -> T:
    """`alpha * x + beta`, limited to the range from 0 to 1."""
    op = operators.HardSigmoid(alpha=alpha, beta=beta)
    return apply(op, x)

def hard_swish(x: T | ArrayLike) -> T:
    """`x * clip(x / 6 + 0.5, 0, 1)`."""
    return apply(operators.HardSwish(), x)

def hardmax(input: T | ArrayLike, *, axis: int = -1) -> T:
    """1 at the first largest element along `axis`, and 0 elsewhere.

    Maps each line along `axis` to a line of the same length.
    """
    op = operators.Hardmax(axis=axis)
    return apply(op, input)

def identity(input: T | ArrayLike) -> T:
    """Its input."""
    return apply(operators.Identity(), input)

def image_scaler(
    x: T | ArrayLike, *, scale: float = 1.0, bias: Sequence[float] = (), channels_last: bool = False,
) -> T:
    """`scale * x + bias`, where `bias` is empty or has a number for each channel.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.ImageScaler(scale=scale, bias=tuple(bias), channels_last=channels_last)
    return apply(op, x)

def instance_normalization(
    input: T | ArrayLike, scale: T | ArrayLike, b: T | ArrayLike, *, epsilon: float = 1e-05,
    channels_last: bool = False,
) -> T:
    """Standardises each channel of each sample, then applies that channel's `scale` and `b`.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.InstanceNormalization(epsilon=epsilon, channels_last=channels_last)
    return apply(op, input, scale, b)

def is_inf(x: T | ArrayLike, *, detect_negative: bool = True, detect_positive: bool = True) -> T:
    """True where `x` is an infinity of a sign that is asked for."""
    op = operators.IsInf(detect_negative=detect_negative, detect_positive=detect_positive)
    return apply(op, x)

def is_nan(x: T | ArrayLike) -> T:
    """True where `x` is not a number."""
    return apply(operators.IsNaN(), x)

def lrn(
    x: T | ArrayLike, *, size: int, alpha: float = 0.0001, beta: float = 0.75, bias: float = 1.0,
    channels_last: bool = False,
) -> T:
    """`x / (bias + alpha / size * sum(x * x)) ** beta`, summed over `size` neighbouring channels.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.LRN(size=size, alpha=alpha, beta=beta, bias=bias, channels_last=channels_last)
    return apply(op, x)

def lstm(
    x: T | ArrayLike, w: T | ArrayLike, r: T | ArrayLike, b: T | ArrayLike | None = None,
    sequence_lens: T | ArrayLike | None = None, initial_h: T | ArrayLike | None = None,
    initial_c: T | ArrayLike | None = None, p: T | ArrayLike | None = None, *, hidden_size: int | None = None,
    direction: str = "forward", layout: int = 0, activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (), activation_beta: Sequence[float] = (), clip: float | None = None,
    input_forget: bool = False, cell_clip: float | None = None,
) -> tuple[T, ...]:
    """Long short-term memory, with gates in the order input, output, forget, cell.

    `p` weight the cell state in the first three. With `input_forget`, forget is 1 minus input. `cell_clip`,
    which is TensorFlow's, bounds each new cell state. The last cell state is a third output.

    `x` is `(steps, batch, features)`, and each state `(directions, batch, hidden)`.

    The weights `w` are `(directions, gates * hidden, features)`, `r` is `(directions, gates * hidden,
    hidden)`, and `b` joins the biases of both. The outputs are every step's hidden state, `(steps,
    directions, batch, hidden)` and zero past a sequence's length, then the last states. With `layout` 1 the
    batch axis of `x`, the states and the outputs comes first. `clip` bounds the gates' inputs.
    """
    op = operators.LSTM(
        hidden_size=hidden_size, direction=direction, layout=layout, activations=tuple(activations),
        activation_alpha=tuple(activation_alpha), activation_beta=tuple(activation_beta), clip=clip,
        input_forget=input_forget, cell_clip=cell_clip,
    )
    return apply_all(op, [x, w, r, b, sequence_lens, initial_h, initial_c, p])

def layer_normalization(
    x: T | ArrayLike, scale: T | ArrayLike, b: T | ArrayLike | None = None, *, axis: int = -1,
    epsilon: float = 1e-05,
) -> T:
    """`(x - mean) / sqrt(variance + epsilon) * scale + b`.

    `scale` and `b` broadcast to `x`.

    Normalises over all the axes from `axis` on.
    """
    op = operators.LayerNormalization(axis=axis, epsilon=epsilon)
    return apply(op, x, scale, b)

def leaky_relu(x: T | ArrayLike, *, alpha: float = 0.01) -> T:
    """`alpha * x` where `x` is negative, and `x` elsewhere."""
    op = operators.LeakyRelu(alpha=alpha)
    return apply(op, x)

def less(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a < b`."""
    return apply(operators.Less(), a, b)

def less_or_equal(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a <= b`."""
    return apply(operators.LessOrEqual(), a, b)

def log(input: T | ArrayLike) -> T:
    """The natural logarithm."""
    return apply(operators.Log(), input)

def log1p(input: T | ArrayLike) -> T:
    """`log(1 + input)`, accurate near 0."""
    return apply(operators.Log1p(), input)

def log_softmax(input: T | ArrayLike, *, axis: int = -1) -> T:
    """The logarithm of Softmax.

    Maps each line along `axis` to a line of the same length.
    """
    op = operators.LogSoftmax(axis=axis)
    return apply(op, input)

def lp_normalization(input: T | ArrayLike, *, axis: int = -1, p: int = 2) -> T:
    """Divides each line along `axis` by its L1 or L2 norm. A line of zeros stays so.

    Maps each line along `axis` to a line of the same length.
    """
    op = operators.LpNormalization(axis=axis, p=p)
    return apply(op, input)

def lp_pool(
    x: T | ArrayLike, *, kernel_shape: PerAxis = (), strides: PerAxis = (), dilations: PerAxis = (),
    pads: PerAxis = (), auto_pad: str = "NOTSET", ceil_mode: bool = False, p: float = 2,
    channels_last: bool = False,
) -> T:
    """The `p`-norm of each window.

    `ceil_mode` adds a last window that overhangs the end, if it starts before the padding there.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    `kernel_shape` or `strides` or `dilations` or `pads` may be one number for all spatial axes.
    """
    op = operators.LpPool(
        kernel_shape=per_axis(kernel_shape, x), strides=per_axis(strides, x),
        dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2), auto_pad=auto_pad,
        ceil_mode=ceil_mode, p=p, channels_last=channels_last,
    )
    return apply(op, x)

def mat_mul(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`a @ b`, as in NumPy: leading axes broadcast, and a vector loses its axis."""
    return apply(operators.MatMul(), a, b)

def mat_mul_integer(
    a: T | ArrayLike, b: T | ArrayLike, a_zero_point: T | ArrayLike | None = None,
    b_zero_point: T | ArrayLike | None = None,
) -> T:
    """`(a - a_zero_point) @ (b - b_zero_point)` of 8-bit integers, in int32.

    There may be a zero point for each row of `a`, and for each column of `b`.

    A Python number as `a_zero_point` takes the type of `a`. A Python number as `b_zero_point` takes the type
    of `b`.
    """
    return apply(operators.MatMulInteger(), a, b, stored_like(a_zero_point, a), stored_like(b_zero_point, b))

def max(*inputs: Operands[T]) -> T:
    """The largest of the operands, or NaN if one is."""
    return apply(operators.Max(), *as_operands(inputs))

def max_pool_with_indices(
    x: T | ArrayLike, *, kernel_shape: PerAxis = (), strides: PerAxis = (), dilations: PerAxis = (),
    pads: PerAxis = (), auto_pad: str = "NOTSET", ceil_mode: bool = False, storage_order: bool = False,
    channels_last: bool = False,
) -> tuple[T, ...]:
    """The largest element of each window.

    Also gives its index in the flattened, channels-first `x`. With `storage_order`, that index runs over the
    spatial axes in column-major order.

    `ceil_mode` adds a last window that overhangs the end, if it starts before the padding there.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    `kernel_shape` or `strides` or `dilations` or `pads` may be one number for all spatial axes.
    """
    op = operators.MaxPool(
        kernel_shape=per_axis(kernel_shape, x), strides=per_axis(strides, x),
        dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2), auto_pad=auto_pad,
        ceil_mode=ceil_mode, storage_order=storage_order, channels_last=channels_last,
    )
    return apply_all(op, [x])

def max_pool(
    x: T | ArrayLike, *, kernel_shape: PerAxis = (), strides: PerAxis = (), dilations: PerAxis = (),
    pads: PerAxis = (), auto_pad: str = "NOTSET", ceil_mode: bool = False, channels_last: bool = False,
) -> T:
    """The largest element of each window.

    `ceil_mode` adds a last window that overhangs the end, if it starts before the padding there.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    `kernel_shape` or `strides` or `dilations` or `pads` may be one number for all spatial axes.
    """
    op = operators.MaxPool(
        kernel_shape=per_axis(kernel_shape, x), strides=per_axis(strides, x),
        dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2), auto_pad=auto_pad,
        ceil_mode=ceil_mode, channels_last=channels_last,
    )
    return apply(op, x)

def max_roi_pool(
    x: T | ArrayLike, rois: T | ArrayLike, *, pooled_shape: Sequence[int], spatial_scale: float = 1.0,
) -> T:
    """Cuts each region `(image, x1, y1, x2, y2)` into `pooled_shape` bins, and takes the maximum of each."""
    op = operators.MaxRoiPool(pooled_shape=as_tuple(pooled_shape), spatial_scale=spatial_scale)
    return apply(op, x, rois)

def max_unpool(
    x: T | ArrayLike, i: T | ArrayLike, output_shape: Integers[T] | None = None, *, kernel_shape: PerAxis,
    strides: PerAxis = (), pads: PerAxis = (),
) -> T:
    """Zeros, with each element of a channels-first `x` at the flat index that MaxPool gave for it.

    `kernel_shape` or `strides` or `pads` may be one number for all spatial axes.
    """
    op = operators.MaxUnpool(
        kernel_shape=per_axis(kernel_shape, x), strides=per_axis(strides, x), pads=per_axis(pads, x, times=2),
    )
    return apply(op, x, i, as_sizes(output_shape))

def mean(*inputs: Operands[T]) -> T:
    """The mean of the operands."""
    return apply(operators.Mean(), *as_operands(inputs))

def mel_weight_matrix(
    num_mel_bins: T | ArrayLike, dft_length: T | ArrayLike, sample_rate: T | ArrayLike,
    lower_edge_hertz: T | ArrayLike, upper_edge_hertz: T | ArrayLike, *,
    output_datatype: DTypeLike = "float32",
) -> T:
    """Triangular filters, `(dft_length // 2 + 1, num_mel_bins)`, that are evenly spaced on the mel scale."""
    op = operators.MelWeightMatrix(output_datatype=as_dtype(output_datatype))
    return apply(
        op, num_mel_bins, dft_length, sample_rate, as_floats(lower_edge_hertz), as_floats(upper_edge_hertz),
    )

def min(*inputs: Operands[T]) -> T:
    """The smallest of the operands, or NaN if one is."""
    return apply(operators.Min(), *as_operands(inputs))

def mish(x: T | ArrayLike) -> T:
    """`x * tanh(softplus(x))`."""
    return apply(operators.Mish(), x)

def mod(a: T | ArrayLike, b: T | ArrayLike, *, fmod: bool = False) -> T:
    """The remainder, with the sign of `b`, or of `a` with `fmod`. An integer one is 0 where `b` is."""
    op = operators.Mod(fmod=fmod)
    return apply(op, a, b)

def mul(a: T | ArrayLike, b: T | ArrayLike, *, overflow: str = "wrap", dtype: DTypeLike | None = None) -> T:
    """`a * b`.

    Both operands are first converted to `dtype`, if it is given; operands of mixed types need it.

    Integers that do not fit, in that conversion or in the result, "wrap" or "saturate".
    """
    op = operators.Mul(overflow=overflow, dtype=as_dtype(dtype))
    return apply(op, a, b)

def multinomial(
    input: T | ArrayLike, *, sample_size: int = 1, dtype: DTypeLike = "int32", seed: float | None = None,
) -> T:
    """Draws `sample_size` classes for each row of `input`, which holds unnormalised log-probabilities."""
    op = operators.Multinomial(sample_size=sample_size, dtype=as_dtype(dtype), seed=seed)
    return apply(op, input)

def neg(x: T | ArrayLike) -> T:
    """`-x`."""
    return apply(operators.Neg(), x)

def non_max_suppression(
    boxes: T | ArrayLike, scores: T | ArrayLike, max_output_boxes_per_class: T | ArrayLike | None = None,
    iou_threshold: T | ArrayLike | None = None, score_threshold: T | ArrayLike | None = None, *,
    center_point_box: bool = False,
) -> T:
    """Rows of (batch, class, box): the best boxes of each class, less those that overlap a better one.

    `boxes` is `(batch, boxes, 4)`, each two opposite corners (y, x, y, x), or with `center_point_box` (x, y,
    width, height). `scores` is `(batch, classes, boxes)`. A box needs a score above `score_threshold`, and is
    dropped by an intersection over union above `iou_threshold`.

    A Python number as `iou_threshold` or `score_threshold` takes the type that `scores` is computed in.
    """
    op = operators.NonMaxSuppression(center_point_box=center_point_box)
    return apply(
        op, boxes, scores, max_output_boxes_per_class, typed_like(iou_threshold, scores),
        typed_like(score_threshold, scores),
    )

def non_zero(x: T | ArrayLike) -> T:
    """The indices of the elements that are not zero, with a row for each axis."""
    return apply(operators.NonZero(), x)

def not_(x: T | ArrayLike) -> T:
    """True where `x` is false."""
    return apply(operators.Not(), x)

def one_hot(indices: T | ArrayLike, depth: T | ArrayLike, values: T | ArrayLike, *, axis: int = -1) -> T:
    """Along a new `axis` of size `depth`: `values[1]` at each index, and `values[0]` elsewhere.

    A negative index counts from the end, and one that is out of range marks nothing.
    """
    op = operators.OneHot(axis=axis)
    return apply(op, indices, depth, values)

def or_(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """True where either is."""
    return apply(operators.Or(), a, b)

def p_relu(x: T | ArrayLike, slope: T | ArrayLike) -> T:
    """`slope * x` where `x` is negative, and `x` elsewhere. `slope` broadcasts to the shape of `x`."""
    return apply(operators.PRelu(), x, slope)

def pad(
    data: T | ArrayLike, pads: Integers[T], constant_value: T | ArrayLike | None = None,
    axes: Integers[T] | None = None, *, mode: str = "constant",
) -> T:
    """Adds `pads` elements around `data`: first the amounts before each of `axes`, then those after.

    Negative amounts remove elements, before any are added. Padding `1 2 3` by two in front gives `0 0`
    ("constant", or `constant_value`), `1 1` ("edge"), `3 2` ("reflect"), `2 1` ("symmetric") or `2 3`
    ("wrap").

    `pads` may also be a `(before, after)` pair for each axis. A Python number as `constant_value` takes the
    type that `data` is computed in.
    """
    op = operators.Pad(mode=mode)
    return apply(op, data, as_pads(pads), typed_like(constant_value, data), as_integers(axes))

def pow(x: T | ArrayLike, y: T | ArrayLike) -> T:
    """`x ** y`, in the type of `x`."""
    return apply(operators.Pow(), x, y)

def q_linear_conv(
    x: T | ArrayLike, x_scale: T | ArrayLike, x_zero_point: T | ArrayLike, w: T | ArrayLike,
    w_scale: T | ArrayLike, w_zero_point: T | ArrayLike, y_scale: T | ArrayLike, y_zero_point: T | ArrayLike,
    b: T | ArrayLike | None = None, *, strides: PerAxis = (), dilations: PerAxis = (), pads: PerAxis = (),
    auto_pad: str = "NOTSET", group: int = 1, channels_last: bool = False,
) -> T:
    """ConvInteger plus the int32 `b`, requantised. The scales and the zero points are inputs.

    `group` cuts the channels into so many groups, each with weights of its own.

    A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.

    A Python number as `x_zero_point` or `y_zero_point` takes the type of `x`. A Python number as
    `w_zero_point` takes the type of `w`. `strides` or `dilations` or `pads` may be one number for all spatial
    axes.
    """
    op = operators.QLinearConv(
        strides=per_axis(strides, x), dilations=per_axis(dilations, x), pads=per_axis(pads, x, times=2),
        auto_pad=auto_pad, group=group, channels_last=channels_last,
    )
    return apply(
        op, x, x_scale, stored_like(x_zero_point, x), w, w_scale, stored_like(w_zero_point, w), y_scale,
        stored_like(y_zero_point, x), typed_as(b, "int32"),
    )

def q_linear_mat_mul(
    a: T | ArrayLike, a_scale: T | ArrayLike, a_zero_point: T | ArrayLike, b: T | ArrayLike,
    b_scale: T | ArrayLike, b_zero_point: T | ArrayLike, y_scale: T | ArrayLike, y_zero_point: T | ArrayLike,
) -> T:
    """MatMulInteger, requantised. The scales and the zero points are inputs.

    A Python number as `a_zero_point` or `y_zero_point` takes the type of `a`. A Python number as
    `b_zero_point` takes the type of `b`.
    """
    return apply(
        operators.QLinearMatMul(), a, a_scale, stored_like(a_zero_point, a), b, b_scale,
        stored_like(b_zero_point, b), y_scale, stored_like(y_zero_point, a),
    )

def quantize_linear(
    x: T | ArrayLike, y_scale: T | ArrayLike, y_zero_point: T | ArrayLike | None = None, *, axis: int = 1,
    block_size: int = 0, output_dtype: DTypeLike | None = None, saturate: bool = True,
    precision: DTypeLike | None = None,
) -> T:
    """`saturate(round(x / y_scale) + y_zero_point)`, dividing in `precision`, or else in the scale's type.

    The result is plain numbers of the zero point's type. Without a typed one, it is `output_dtype` or uint8.

    There is one scale for the tensor, one for each index along `axis`, or one for each block along it.
    """
    op = operators.QuantizeLinear(
        axis=axis, block_size=block_size, output_dtype=as_dtype(output_dtype), saturate=saturate,
        precision=as_dtype(precision),
    )
    return apply(op, x, y_scale, typed_as(y_zero_point, output_dtype, "uint8"))

def rms_normalization(x: T | ArrayLike, scale: T | ArrayLike, *, axis: int = -1, epsilon: float = 1e-05) -> T:
    """`x / sqrt(mean(x * x) + epsilon) * scale`, in the type of `scale`.

    Normalises over all the axes from `axis` on.
    """
    op = operators.RMSNormalization(axis=axis, epsilon=epsilon)
    return apply(op, x, scale)

def rnn(
    x: T | ArrayLike, w: T | ArrayLike, r: T | ArrayLike, b: T | ArrayLike | None = None,
    sequence_lens: T | ArrayLike | None = None, initial_h: T | ArrayLike | None = None, *,
    hidden_size: int | None = None, direction: str = "forward", layout: int = 0,
    activations: Sequence[str] = (), activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (), clip: float | None = None,
) -> tuple[T, ...]:
    """`h = tanh(x @ w.T + h @ r.T + b)` at each step.

    `x` is `(steps, batch, features)`, and each state `(directions, batch, hidden)`.

    The weights `w` are `(directions, gates * hidden, features)`, `r` is `(directions, gates * hidden,
    hidden)`, and `b` joins the biases of both. The outputs are every step's hidden state, `(steps,
    directions, batch, hidden)` and zero past a sequence's length, then the last states. With `layout` 1 the
    batch axis of `x`, the states and the outputs comes first. `clip` bounds the gates' inputs.
    """
    op = operators.RNN(
        hidden_size=hidden_size, direction=direction, layout=layout, activations=tuple(activations),
        activation_alpha=tuple(activation_alpha), activation_beta=tuple(activation_beta), clip=clip,
    )
    return apply_all(op, [x, w, r, b, sequence_lens, initial_h])

def random_normal(
    *, shape: Sequence[int], dtype: DTypeLike = "float32", seed: float | None = None, mean: float = 0.0,
    scale: float = 1.0,
) -> Array:
    """Normally distributed numbers with standard deviation `scale`.

    The result has `shape` and `dtype`.
    """
    op = operators.RandomNormal(
        shape=as_tuple(shape), dtype=as_dtype(dtype), seed=seed, mean=mean, scale=scale,
    )
    return apply(op)

def random_normal_like(
    input: T | ArrayLike, *, dtype: DTypeLike | None = None, seed: float | None = None, mean: float = 0.0,
    scale: float = 1.0,
) -> T:
    """Normally distributed numbers with standard deviation `scale`.

    The result has the shape of `input`, and its type unless `dtype` is given.
    """
    op = operators.RandomNormalLike(dtype=as_dtype(dtype), seed=seed, mean=mean, scale=scale)
    return apply(op, input)

def random_uniform(
    *, shape: Sequence[int], dtype: DTypeLike = "float32", seed: float | None = None, low: float = 0.0,
    high: float = 1.0,
) -> Array:
    """Numbers spread evenly from `low` up to `high`.

    The result has `shape` and `dtype`.
    """
    op = operators.RandomUniform(shape=as_tuple(shape), dtype=as_dtype(dtype), seed=seed, low=low, high=high)
    return apply(op)

def random_uniform_like(
    input: T | ArrayLike, *, dtype: DTypeLike | None = None, seed: float | None = None, low: float = 0.0,
    high: float = 1.0,
) -> T:
    """Numbers spread evenly from `low` up to `high`.

    The result has the shape of `input`, and its type unless `dtype` is given.
    """
    op = operators.RandomUniformLike(dtype=as_dtype(dtype), seed=seed, low=low, high=high)
    return apply(op, input)

def range(start: T | ArrayLike, limit: T | ArrayLike, delta: T | ArrayLike) -> T:
    """`start`, `start + delta` and so on, up to but not including `limit`."""
    return apply(
        operators.Range(), typed_alike(start, start, limit, delta), typed_alike(limit, start, limit, delta),
        typed_alike(delta, start, limit, delta),
    )

def reciprocal(x: T | ArrayLike) -> T:
    """`1 / x`."""
    return apply(operators.Reciprocal(), x)

def reduce_l1(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The sum of the absolute values.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceL1(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_l2(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The square root of the sum of the squares.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceL2(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_log_sum(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The logarithm of the sum.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceLogSum(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_log_sum_exp(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """`log(sum(exp(data)))`, without overflow.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceLogSumExp(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_max(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The largest element, or NaN if one is. Of no elements, the type's lowest value.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceMax(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_mean(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The mean. That of integers is rounded towards zero.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceMean(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_min(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The smallest element, or NaN if one is. Of no elements, the type's highest value.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceMin(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_prod(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The product.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceProd(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_sum(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The sum.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceSum(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def reduce_sum_square(
    data: T | ArrayLike, axes: Integers[T] | None = None, *, keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> T:
    """The sum of the squares.

    Reduces `axes`. Without any it reduces all, or none with `noop_with_empty_axes`.
    """
    op = operators.ReduceSumSquare(keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes)
    return apply(op, data, as_integers(axes))

def relu(x: T | ArrayLike) -> T:
    """`max(x, 0)`."""
    return apply(operators.Relu(), x)

def reshape(data: T | ArrayLike, shape: Integers[T], *, allowzero: bool = False) -> T:
    """The same elements in another shape.

    A size of -1 takes what is left, and one of 0 copies the input's, unless `allowzero`.

    An entry of `shape` may also be one of the names in the shape of `data`, or a scalar value.
    """
    op = operators.Reshape(allowzero=allowzero)
    return apply(op, data, named_sizes(shape, data))

def resize(
    x: T | ArrayLike, roi: T | ArrayLike | None = None, scales: T | ArrayLike | None = None,
    sizes: Integers[T] | None = None, *, mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel", nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75, exclude_outside: bool = False, extrapolation_value: float = 0.0,
    antialias: bool = False, axes: Sequence[int] = (), keep_aspect_ratio_policy: str = "stretch",
) -> T:
    """Resamples `axes`, by default all, to `sizes` or by `scales`. An empty input counts as absent.

    `roi` lists the starts and then the ends, as fractions, of the region that "tf_crop_and_resize" reads.

    An entry of `sizes` may also be one of the names in the shape of `x`, or a scalar value.
    """
    op = operators.Resize(
        mode=mode, coordinate_transformation_mode=coordinate_transformation_mode, nearest_mode=nearest_mode,
        cubic_coeff_a=cubic_coeff_a, exclude_outside=exclude_outside, extrapolation_value=extrapolation_value,
        antialias=antialias, axes=as_tuple(axes), keep_aspect_ratio_policy=keep_aspect_ratio_policy,
    )
    return apply(op, x, as_floats(roi), as_floats(scales), named_sizes(sizes, x))

def reverse_sequence(
    input: T | ArrayLike, sequence_lens: T | ArrayLike, *, batch_axis: int = 1, time_axis: int = 0,
) -> T:
    """Reverses the first `sequence_lens` steps of each sequence. The two axes are 0 and 1, either way."""
    op = operators.ReverseSequence(batch_axis=batch_axis, time_axis=time_axis)
    return apply(op, input, sequence_lens)

def roi_align(
    x: T | ArrayLike, rois: T | ArrayLike, batch_indices: T | ArrayLike, *, output_height: int = 1,
    output_width: int = 1, mode: str = "avg", sampling_ratio: int = 0, spatial_scale: float = 1.0,
    coordinate_transformation_mode: str = "half_pixel",
) -> T:
    """Resamples each region `(x1, y1, x2, y2)` of `rois`, in the image that `batch_indices` names.

    Each output pools `sampling_ratio` squared bilinear samples; with 0, about one for each pixel it covers.
    """
    op = operators.RoiAlign(
        output_height=output_height, output_width=output_width, mode=mode, sampling_ratio=sampling_ratio,
        spatial_scale=spatial_scale, coordinate_transformation_mode=coordinate_transformation_mode,
    )
    return apply(op, x, rois, batch_indices)

def rotary_embedding(
    x: T | ArrayLike, cos_cache: T | ArrayLike, sin_cache: T | ArrayLike,
    position_ids: T | ArrayLike | None = None, *, interleaved: bool = False, rotary_embedding_dim: int = 0,
    num_heads: int | None = None,
) -> T:
    """Turns pairs of the first `rotary_embedding_dim` features of each head, by default all, by an angle.

    `x` is laid out as for Attention. The caches hold each angle's cosine and sine: `(batch, length, pairs)`,
    or `(positions, pairs)` with `position_ids`. A pair is two neighbours if `interleaved`, and otherwise has
    a feature from each half.
    """
    op = operators.RotaryEmbedding(
        interleaved=interleaved, rotary_embedding_dim=rotary_embedding_dim, num_heads=num_heads,
    )
    return apply(op, x, cos_cache, sin_cache, position_ids)

def round(x: T | ArrayLike) -> T:
    """Rounds to the nearest whole number, ties to even."""
    return apply(operators.Round(), x)

def stft(
    signal: T | ArrayLike, frame_step: T | ArrayLike, window: T | ArrayLike | None = None,
    frame_length: T | ArrayLike | None = None, *, onesided: bool = True,
) -> T:
    """The Fourier transform of each frame of `(batch, samples, parts)`, as `(batch, frames, bins, 2)`.

    A frame has `frame_length` samples, or as many as `window`, which weights them, or as the signal.
    """
    op = operators.STFT(onesided=onesided)
    return apply(op, signal, frame_step, window, frame_length)

def scatter_elements(
    data: T | ArrayLike, indices: T | ArrayLike, updates: T | ArrayLike, *, reduction: str = "none",
    axis: int = 0,
) -> T:
    """`data`, with `updates` written where GatherElements would read.

    `reduction` combines an element with its updates. With "none", the last update replaces it.
    """
    op = operators.ScatterElements(reduction=reduction, axis=axis)
    return apply(op, data, indices, updates)

def scatter_nd(
    data: T | ArrayLike, indices: T | ArrayLike, updates: T | ArrayLike, *, reduction: str = "none",
) -> T:
    """`data`, with `updates` written where GatherND would read.

    `reduction` combines an element with its updates. With "none", the last update replaces it.
    """
    op = operators.ScatterND(reduction=reduction)
    return apply(op, data, indices, updates)

def selu(x: T | ArrayLike, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> T:
    """`gamma * elu(x, alpha)`."""
    op = operators.Selu(alpha=alpha, gamma=gamma)
    return apply(op, x)

def shape(data: T | ArrayLike, *, start: int = 0, end: int | None = None) -> T:
    """The sizes of axes `start` up to `end`, as int64."""
    op = operators.Shape(start=start, end=end)
    return apply(op, data)

def shrink(input: T | ArrayLike, *, lambd: float = 0.5, bias: float = 0.0) -> T:
    """`input + bias` below `-lambd`, `input - bias` above `lambd`, and 0 between."""
    op = operators.Shrink(lambd=lambd, bias=bias)
    return apply(op, input)

def sigmoid(x: T | ArrayLike) -> T:
    """`1 / (1 + exp(-x))`."""
    return apply(operators.Sigmoid(), x)

def sign(input: T | ArrayLike) -> T:
    """-1, 0 or 1, by the sign of `input`."""
    return apply(operators.Sign(), input)

def sin(input: T | ArrayLike) -> T:
    """The sine."""
    return apply(operators.Sin(), input)

def sinh(input: T | ArrayLike) -> T:
    """The hyperbolic sine."""
    return apply(operators.Sinh(), input)

def size(data: T | ArrayLike) -> T:
    """The number of elements, as an int64 scalar."""
    return apply(operators.Size(), data)

def slice(
    data: T | ArrayLike, starts: Integers[T], ends: Integers[T], axes: Integers[T] | None = None,
    steps: Integers[T] | None = None,
) -> T:
    """`data[start:end:step]` along each of `axes`, by default the first few."""
    return apply(
        operators.Slice(), data, as_integers(starts), as_integers(ends), as_integers(axes),
        as_integers(steps),
    )

def softmax(input: T | ArrayLike, *, axis: int = -1) -> T:
    """`exp(input) / sum(exp(input))` along `axis`.

    Maps each line along `axis` to a line of the same length.
    """
    op = operators.Softmax(axis=axis)
    return apply(op, input)

def softplus(x: T | ArrayLike) -> T:
    """`log(1 + exp(x))`."""
    return apply(operators.Softplus(), x)

def softsign(input: T | ArrayLike) -> T:
    """`input / (1 + abs(input))`."""
    return apply(operators.Softsign(), input)

def space_to_depth(
    input: T | ArrayLike, *, blocksize: int, mode: str = "DCR", channels_last: bool = False,
) -> T:
    """Gathers each square block of pixels into the channels of one.

    A block lies along the channels as (row, column, channel) for "DCR", or else (channel, row, column).

    The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """
    op = operators.SpaceToDepth(blocksize=blocksize, mode=mode, channels_last=channels_last)
    return apply(op, input)

def split(
    input: T | ArrayLike, split: Integers[T] | None = None, *, axis: int = 0, num_outputs: int | None = None,
) -> tuple[T, ...]:
    """Cuts `axis` into the lengths `split`, or into `num_outputs` equal parts; the last may be shorter."""
    op = operators.Split(axis=axis, num_outputs=num_outputs)
    return apply_all(op, [input, as_integers(split)])

def sqrt(x: T | ArrayLike) -> T:
    """The square root."""
    return apply(operators.Sqrt(), x)

def squeeze(data: T | ArrayLike, axes: Integers[T] | None = None) -> T:
    """Removes the given axes of size 1, or all of them."""
    return apply(operators.Squeeze(), data, as_integers(axes))

def sub(a: T | ArrayLike, b: T | ArrayLike, *, overflow: str = "wrap", dtype: DTypeLike | None = None) -> T:
    """`a - b`.

    Both operands are first converted to `dtype`, if it is given; operands of mixed types need it.

    Integers that do not fit, in that conversion or in the result, "wrap" or "saturate".
    """
    op = operators.Sub(overflow=overflow, dtype=as_dtype(dtype))
    return apply(op, a, b)

def sum(*inputs: Operands[T]) -> T:
    """The sum of the operands."""
    return apply(operators.Sum(), *as_operands(inputs))

def swish(x: T | ArrayLike, *, alpha: float = 1.0) -> T:
    """`x * sigmoid(alpha * x)`, also called SiLU."""
    op = operators.Swish(alpha=alpha)
    return apply(op, x)

def tan(input: T | ArrayLike) -> T:
    """The tangent."""
    return apply(operators.Tan(), input)

def tanh(input: T | ArrayLike) -> T:
    """The hyperbolic tangent."""
    return apply(operators.Tanh(), input)

def tensor_scatter(
    past_cache: T | ArrayLike, update: T | ArrayLike, write_indices: T | ArrayLike | None = None, *,
    axis: int = -2, mode: str = "linear",
) -> T:
    """`past_cache`, with `update` written along `axis` from each sample's `write_indices`, by default 0.

    A "circular" write wraps round; a "linear" one must fit.
    """
    op = operators.TensorScatter(axis=axis, mode=mode)
    return apply(op, past_cache, update, write_indices)

def thresholded_relu(x: T | ArrayLike, *, alpha: float = 1.0) -> T:
    """`x` where it is above `alpha`, and 0 elsewhere."""
    op = operators.ThresholdedRelu(alpha=alpha)
    return apply(op, x)

def tile(input: T | ArrayLike, repeats: Integers[T]) -> T:
    """Repeats the whole of `input` along each axis."""
    return apply(operators.Tile(), input, as_sizes(repeats))

def top_k(
    x: T | ArrayLike, k: T | ArrayLike, *, axis: int = -1, largest: bool = True, sorted: bool = True,
) -> tuple[T, ...]:
    """The `k` largest or smallest elements along `axis`, best first, and their indices.

    Among equals the lower index comes first. NaN counts as the largest number.
    """
    op = operators.TopK(axis=axis, largest=largest, sorted=sorted)
    return apply_all(op, [x, k])

def training_batch_normalization(
    x: T | ArrayLike, scale: T | ArrayLike, b: T | ArrayLike, input_mean: T | ArrayLike,
    input_var: T | ArrayLike, *, epsilon: float = 1e-05, momentum: float = 0.9,
) -> tuple[T, ...]:
    """BatchNormalization of a channels-first `x` by its own statistics.

    Also gives `input_mean` and `input_var`, each moved `1 - momentum` of the way towards those of `x`.
    """
    op = operators.TrainingBatchNormalization(epsilon=epsilon, momentum=momentum)
    return apply_all(op, [x, scale, b, input_mean, input_var])

def transpose(data: T | ArrayLike, *, perm: Sequence[int] = ()) -> T:
    """Axis `i` of the result is axis `perm[i]` of the input. An empty `perm` reverses the axes."""
    op = operators.Transpose(perm=as_tuple(perm))
    return apply(op, data)

def trilu(input: T | ArrayLike, k: T | ArrayLike | None = None, *, upper: bool = True) -> T:
    """Zeroes each matrix below its `k`th diagonal, or above it if `upper` is off."""
    op = operators.Trilu(upper=upper)
    return apply(op, input, k)

def unique(x: T | ArrayLike, *, axis: int | None = None, sorted: bool = True) -> tuple[T, ...]:
    """The distinct elements, or slices along `axis`: in rising order if `sorted`, else as they first occur.

    Also gives where each first occurs, which of them each input is, and how often each occurs.
    """
    op = operators.Unique(axis=axis, sorted=sorted)
    return apply_all(op, [x])

def unsqueeze(data: T | ArrayLike, axes: Integers[T]) -> T:
    """Inserts axes of size 1. `axes` are their places in the result."""
    return apply(operators.Unsqueeze(), data, as_integers(axes))

def where(condition: T | ArrayLike, x: T | ArrayLike, y: T | ArrayLike) -> T:
    """`x` where the condition holds, and `y` elsewhere."""
    return apply(operators.Where(), condition, x, y)

def xor(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """True where exactly one is."""
    return apply(operators.Xor(), a, b)
