"""Stages that convert to grey, RGB, RGBA or HSV. Some can take just the pixels that a resize reads."""

from __future__ import annotations

import math
from collections.abc import Callable

from lanewise.plugin import Node, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.pick import PixelLayout, Sampling, pick
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._native import lib

_PACKED = {1: lib.LAYOUT_GRAY, 3: lib.LAYOUT_RGB, 4: lib.LAYOUT_RGBA}
YUV_LAYOUTS = {
    "nv12": lib.LAYOUT_NV12,
    "nv21": lib.LAYOUT_NV12,
    "i420": lib.LAYOUT_I420,
    "yv12": lib.LAYOUT_I420,
    "yuyv": lib.LAYOUT_YUYV,
    "uyvy": lib.LAYOUT_UYVY,
}
_PLANE_COUNTS = {lib.LAYOUT_NV12: 2, lib.LAYOUT_I420: 3}


@lowers(
    ops.ConvertColor,
    refuses=lambda node, device: "the target is YUV" if node.op.to_yuv else None,
    whole=lambda node: node.inputs if node.op.from_yuv else (),
)
def convert_color(node: Node[ops.ConvertColor], builder: PipelineBuilder) -> Plane:
    op, (height, width) = node.op, node.output.sizes[:2]
    if not op.from_yuv:
        return _convert(node, [builder.plane(node.inputs[0])], width, builder)
    if op.target == "gray":
        return convert_picked(node, Sampling(height, height), Sampling(width, width), builder)
    layout = YUV_LAYOUTS[op.source]
    planes = [_component(node, index)[0] for index in range(_PLANE_COUNTS.get(layout, 1))]
    return _convert(node, planes, width, builder, layout)


def convert_picked(
    node: Node[ops.ConvertColor], down: Sampling, across: Sampling, builder: PipelineBuilder
) -> Plane:
    """Only the sampled pixels of the result. No other pixel of the source is converted."""
    op, source = node.op, node.inputs[0]
    if not op.from_yuv:
        pixels = pick(builder.plane(source), PixelLayout.packed(channels_of(source)), down, across, builder)
        return _convert(node, [pixels], across.picks, builder)
    planes = [
        pick(
            plane,
            PixelLayout(1, at.step, int(at.offset % at.step), at.y_shift, at.x_shift),
            down,
            across,
            builder,
        )
        for plane, at in (_component(node, index) for index in range(1 if op.target == "gray" else 3))
    ]
    if op.target == "gray":
        return planes[0]
    return _convert(node, planes, across.picks, builder, lib.LAYOUT_YUV444)


def _component(node: Node[ops.ConvertColor], index: int) -> tuple[Plane, ops.Component]:
    """The plane that holds Y, U or V, perhaps between other components, and its place in a dense frame."""
    op, (height, width) = node.op, node.output.sizes[:2]
    dense = op.components(op.source, height, [math.prod(value.sizes[1:]) for value in node.inputs])[index]

    def locate(stride_of: Callable[[Value], int]) -> tuple[int, int]:
        placed = op.components(op.source, height, list(map(stride_of, node.inputs)))[index]
        return placed.offset - dense.offset % dense.step, placed.stride

    row_bytes, tensor = width // 2**dense.x_shift * dense.step, node.inputs[dense.plane]
    allows_gaps = not op.is_planar(op.source) or len(node.inputs) > 1
    return Plane(height // 2**dense.y_shift, row_bytes, tensor, locate, allows_gaps=allows_gaps), dense


def _convert(
    node: Node[ops.ConvertColor],
    planes: list[Plane],
    width: int,
    builder: PipelineBuilder,
    yuv_layout: int = 0,
) -> Plane:
    op, channels = node.op, channels_of(node.output)
    if op.source == op.target:
        return planes[0]
    from_bgr, weights = op.source.startswith("bgr"), op.encoding[0][:3]
    fields = {
        "source": yuv_layout if op.from_yuv else _PACKED[channels_of(node.inputs[0])],
        "target": _PACKED[channels],
        "swaps_chroma": op.source == "nv21",
        "swaps_red_and_blue": from_bgr != op.target.startswith("bgr"),
        "gray_weights": weights[::-1] if from_bgr else weights,
        **op.decoding._asdict(),
    }
    output = Plane(planes[0].height, width * channels)
    return builder.add(
        "convert_color", "color_params", planes, output, width, builder.pixels, builder.pixels // 2, **fields
    )


@lowers(ops.RgbToHsv, ops.HsvToRgb)
def hsv(node: Node[ops.HsvConversion], builder: PipelineBuilder) -> Plane:
    name, step = "rgb_to_hsv" if is_a(node.op, ops.RgbToHsv) else "hsv_to_rgb", builder.pixels
    inputs, output, width = [builder.plane(node.inputs[0])], Plane.like(node.output), node.output.sizes[1]
    return builder.add(name, "hsv_params", inputs, output, width, step, step, is_bgr=node.op.is_bgr)


@lowers(ops.Demosaic)
def demosaic(node: Node[ops.Demosaic], builder: PipelineBuilder) -> Plane:
    (height, width), (row, column) = node.output.sizes[:2], node.op.first_channel_at
    rows = RowMap(height, height, 1, -2, 3)  # An outermost row reads what its inner neighbour does.
    mosaic = PlaneAccess.anywhere(builder.plane(node.inputs[0]), rows)
    output, fields = Plane.like(node.output), {"first_row": row, "first_column": column}
    return builder.add("demosaic", "bayer_params", [mosaic], output, width, 1, 0.5, **fields)
