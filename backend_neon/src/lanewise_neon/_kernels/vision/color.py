"""Lowers colour conversion to grey, RGB or RGBA, of all pixels or of those that a resize reads."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Array, Node, Value
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.vision.pick import bytes_of, pick
from lanewise_neon._kernels.vision.stages import Chain, Plane, Stage, Touch, channels_of, lowers
from lanewise_neon._native import lib

_PACKED = {1: lib.LAYOUT_GRAY, 3: lib.LAYOUT_RGB, 4: lib.LAYOUT_RGBA}
_YUV = {"nv12": lib.LAYOUT_NV12, "nv21": lib.LAYOUT_NV12, "i420": lib.LAYOUT_I420, "yuyv": lib.LAYOUT_YUYV}


@lowers("ConvertColor")
def convert_color(node: Node[ops.ConvertColor], chain: Chain) -> Plane:
    op, (height, width) = node.op, node.output.sizes[:2]
    if not op.from_yuv:
        return _convert(
            node, _PACKED[channels_of(node.inputs[0])], [chain.plane(node.inputs[0])], height, width, chain
        )
    if op.target == "gray":
        return convert_picked(node, np.arange(height), np.arange(width), chain)
    count = {"yuyv": 1, "i420": 3}.get(op.source, 2)
    planes = [_component(node, index)[0] for index in range(count)]
    return _convert(node, _YUV[op.source], planes, height, width, chain)


def convert_picked(node: Node[ops.ConvertColor], rows: Array, columns: Array, chain: Chain) -> Plane:
    """Only these rows and columns of the result. No other pixel of the source is converted."""
    op, source = node.op, node.inputs[0]
    if not op.from_yuv:
        pixels = pick(chain.plane(source), rows, bytes_of(columns, channels_of(source)).ravel(), chain)
        return _convert(node, _PACKED[channels_of(source)], [pixels], len(rows), len(columns), chain)
    planes = [
        pick(plane, rows >> at.y_shift, (columns >> at.x_shift) * at.step + at.offset % at.step, chain)
        for plane, at in (_component(node, index) for index in range(1 if op.target == "gray" else 3))
    ]
    return (
        planes[0]
        if op.target == "gray"
        else _convert(node, lib.LAYOUT_YUV444, planes, len(rows), len(columns), chain)
    )


def _component(node: Node[ops.ConvertColor], index: int) -> tuple[Plane, ops.Component]:
    """The plane that holds Y, U or V, perhaps between other components, and its place in a dense frame."""
    op, (height, width) = node.op, node.output.sizes[:2]
    dense = op.components(op.source, height, [math.prod(value.sizes[1:]) for value in node.inputs])[index]

    def locate(strides: Mapping[Value, int]) -> tuple[int, int]:
        placed = op.components(op.source, height, [strides[value] for value in node.inputs])[index]
        return placed.offset - dense.offset % dense.step, placed.stride

    row_bytes, tensor = (width >> dense.x_shift) * dense.step, node.inputs[dense.plane]
    allows_gaps = op.source != "i420" or len(node.inputs) > 1
    return Plane(height >> dense.y_shift, row_bytes, tensor, locate, allows_gaps), dense


def _convert(
    node: Node[ops.ConvertColor], layout: int, planes: Sequence[Plane], height: int, width: int, chain: Chain
) -> Plane:
    op, channels, step = node.op, channels_of(node.output), chain.pixels
    if op.source == op.target:
        return planes[0]
    from_bgr, weights = op.source.startswith("bgr"), op.encoding[0][:3]
    fields: dict[str, Any] = {
        "source": layout,
        "target": _PACKED[channels],
        "swaps_chroma": op.source == "nv21",
        "swaps_red_and_blue": from_bgr != op.target.startswith("bgr"),
        "gray_weights": weights[::-1] if from_bgr else weights,
        **op.decoding._asdict(),
    }
    inputs = [Touch.along(plane, step, plane.row_bytes / width, plane.height / height) for plane in planes]
    output = Touch.along(Plane(height, width * channels), step, channels)
    return chain.add(
        Stage("convert_color", inputs, output, width, step, "color_params", fields, cycles_per_column=0.5)
    )
