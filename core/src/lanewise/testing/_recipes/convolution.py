"""Convolutions, and the sliding windows that pools share with them."""

import math
from dataclasses import replace
from typing import Any, TypeVar

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import SPATIAL_RANKS, Sketch, assume, recipe
from lanewise.testing._draw import Draw, channels_and_spatial

ConvolutionT = TypeVar("ConvolutionT", bound=ops.Convolution)


def window(draw: Draw, x: Value, channels_last: bool) -> dict[str, Any]:
    """A window's attributes. Half the time it is square and plain, as backends have fast paths for those."""
    count = x.rank - 2
    if draw.flag():
        size, stride = draw.one_of(1, 3, 3, 5), draw.one_of(1, 1, 2)
        kernel, strides, dilations = (size,) * count, (stride,) * count, (1,) * count
        pads = (size // 2,) * 2 * count
    else:
        kernel, strides = draw.several(count, 1, 2, 3, 4), draw.several(count * draw.flag(0.8), 1, 2, 3)
        dilations = draw.several(count * draw.flag(0.8), 1, 1, 2)
        pads = tuple(draw.integer(0, size - 1) for size in kernel * 2)
    common = {"channels_last": channels_last, "kernel_shape": kernel, "strides": strides}
    if 2 not in dilations and draw.flag(0.2):
        return common | {"auto_pad": draw.one_of("SAME_UPPER", "SAME_LOWER", "VALID")}
    return common | {"dilations": dilations, "pads": pads}


def with_weights(draw: Draw, op: type[ConvolutionT], x: Value) -> tuple[ConvolutionT, Value, Value | None]:
    """A convolution that suits `x`, its weights, and perhaps a bias."""
    assume(x.rank > 2)
    channels_last = draw.channels_last()
    (channels, _), sliding = channels_and_spatial(x, channels_last), window(draw, x, channels_last)
    assume(channels)
    group = draw.one_of(1, 1, 1, channels, channels, math.gcd(channels, 2), math.gcd(channels, 12))
    outputs = group * (draw.size() if group == 1 else draw.one_of(1, 1, 2, 3))
    transposed, kernel = issubclass(op, ops.ConvTranspose), sliding["kernel_shape"]
    shape = (channels, outputs // group, *kernel) if transposed else (outputs, channels // group, *kernel)
    weights = draw.weights(x, shape, channels // group * math.prod(kernel), channel_axis=int(transposed))
    return op(group=group, **sliding), weights, draw.bias(x, weights, outputs)


@recipe(ops.Conv, ranks=SPATIAL_RANKS)
def conv(draw: Draw, op: type[ops.Conv], x: Value) -> Sketch:
    convolve, weights, bias = with_weights(draw, op, x)
    return Sketch(convolve, [x, weights, bias])


@recipe(ops.ConvTranspose, ranks=SPATIAL_RANKS)
def conv_transpose(draw: Draw, op: type[ops.ConvTranspose], x: Value) -> Sketch:
    convolve, weights, bias = with_weights(draw, op, x)
    unpadded = replace(convolve, auto_pad="VALID").geometry(x, weights)
    if draw.flag(0.2):
        cropped = tuple(max(size - draw.integer(0, 3), 1) for size in unpadded.output)
        convolve = replace(convolve, pads=(), output_shape=cropped)
    elif convolve.pads and draw.flag(0.4):
        convolve = replace(convolve, output_padding=tuple(draw.integer(0, at - 1) for at in unpadded.strides))
    return Sketch(convolve, [x, weights, bias])
