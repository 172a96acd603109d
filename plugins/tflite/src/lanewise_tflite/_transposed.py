"""Transposed convolutions. TFLite states the shape of the result, and the padding follows from that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lanewise import UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._layers import AUTO_PAD, CUSTOM_SAME, bias_at, weights_at
from lanewise_tflite._site import NO_ACTIVATION, Converter, Entry, Site


@dataclass(frozen=True)
class _Layer:
    x: Value
    weights: Value  # In ONNX's layout.
    bias: Value | None
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    activation: int

    def add(self, site: Site, cuts: Sequence[tuple[int, int]]) -> Value:
        """`cuts` are taken from both ends of each axis of the full result. A negative one lengthens it."""
        before, after = zip(*cuts, strict=True)
        op = ops.ConvTranspose(
            strides=self.strides,
            dilations=self.dilations,
            pads=(*before, *(max(cut, 0) for cut in after)),
            output_padding=tuple(max(-cut, 0) for cut in after),
            channels_last=True,
        )
        return site.result(op, self.x, self.weights, self.bias, activation=self.activation)


def _layer_2d(site: Site, x: Value, bias_position: int, strides: tuple[int, int], activation: int) -> _Layer:
    weights = site.transpose(weights_at(site, 1, x), (3, 0, 1, 2))
    return _Layer(x, weights, bias_at(site, bias_position, x, weights), strides, (), activation)


def _transpose_conv(site: Site) -> Value:
    options = site.options(_options.TransposeConv)
    layer = _layer_2d(site, site[2], 3, (options.stride_h, options.stride_w), options.activation)
    return _to_stated_shape(site, layer, [site.size(1, axis) for axis in (1, 2)], options.padding)


def _conv_3d_transpose(site: Site) -> Value:
    options = site.options(_options.Conv3D)
    strides = options.stride_d, options.stride_h, options.stride_w
    dilations = options.dilation_d, options.dilation_h, options.dilation_w
    weights = site.transpose(site[1], (4, 3, 0, 1, 2))
    layer = _Layer(site[2], weights, site.optional(3), strides, dilations, options.activation)
    extents = [(site.size(1, axis) - 1) * dilation + 1 for axis, dilation in enumerate(dilations)]
    return _to_stated_shape(site, layer, extents, options.padding)


def _to_stated_shape(site: Site, layer: _Layer, extents: Sequence[int], padding: int) -> Value:
    """Where a size is open, the layer gives all that could be asked for, and a Slice then cuts that."""
    is_same, cuts, slices = AUTO_PAD[padding] != "VALID", [], []
    axes = zip(layer.x.shape[1:-1], site.entries(site[0])[1:-1], extents, layer.strides, strict=True)
    for axis, (size, asked, extent, stride) in enumerate(axes, 1):
        before = _cut_before(site, asked, extent, stride) if is_same else 0
        if isinstance(size, int) and isinstance(asked, int) and isinstance(before, int):
            cuts.append((before, (size - 1) * stride + extent - before - asked))
        else:
            cuts.append((0, min(extent - stride, 0) if is_same else 1 - stride))
            slices.append((before, site.combine(ops.Add(), before, asked), axis))
    y = layer.add(site, cuts)
    if not slices:
        return y
    y = site.add(ops.Slice(), y, *map(site.vector, zip(*slices, strict=True)))
    return site.add(ops.Reshape(), y, site[0])  # This fails if more was asked for than the input can give.


def _cut_before(site: Site, size: Entry, extent: int, stride: int) -> Entry:
    """The padding that a convolution with SAME padding puts before an axis of `size`."""
    past_last_start = site.combine(ops.Mod(), site.combine(ops.Sub(), size, 1), stride)
    total = site.combine(ops.Max(), site.combine(ops.Sub(), extent - 1, past_last_start), 0)
    return site.combine(ops.Div(), total, 2)


def _transpose_conv_with_bias(site: Site) -> Value:
    """MediaPipe's own operator."""
    padding, stride_w, stride_h = site.custom_ints(3)
    strides, cuts = (stride_h, stride_w), []
    for axis, stride in enumerate(strides, 1):
        if padding == CUSTOM_SAME and stride > 1 and not isinstance(site[0].shape[axis], int):
            raise UnsupportedError("the height and the width must be fixed")
        excess = max(site.size(1, axis) - (site.size(0, axis) - 1) % stride - 1, 0)
        cuts.append((excess // 2, excess - excess // 2) if padding == CUSTOM_SAME else (0, 0))
    return _layer_2d(site, site[0], 2, strides, NO_ACTIVATION).add(site, cuts)


CONVERTERS: dict[str, Converter] = {
    "CONV_3D_TRANSPOSE": _conv_3d_transpose,
    "Convolution2DTransposeBias": _transpose_conv_with_bias,
    "TRANSPOSE_CONV": _transpose_conv,
}
