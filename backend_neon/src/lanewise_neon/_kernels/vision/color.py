"""Colour conversion. To grey, RGB or RGBA it is a stage, of all pixels or of those that a resize reads."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from lanewise.plugin import Call, Needs, Node, Operand, Value
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import input_of
from lanewise_neon._kernels.vision.pick import PixelLayout, Sampling, pick
from lanewise_neon._kernels.vision.planes import Plane, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._native import lib
from lanewise_neon._registry import implements

_PACKED = {1: lib.LAYOUT_GRAY, 3: lib.LAYOUT_RGB, 4: lib.LAYOUT_RGBA}
_YUV = {"nv12": lib.LAYOUT_NV12, "nv21": lib.LAYOUT_NV12, "i420": lib.LAYOUT_I420, "yuyv": lib.LAYOUT_YUYV}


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
    count = {"yuyv": 1, "i420": 3}.get(op.source, 2)
    planes = [_component(node, index)[0] for index in range(count)]
    return _convert(node, planes, width, builder, _YUV[op.source])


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
    allows_gaps = op.source != "i420" or len(node.inputs) > 1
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


@implements(ops.ConvertColor, refuses=lambda node, device: None if node.op.to_yuv else "only encodes YUV")
class EncodeColor(NodeKernel[ops.ConvertColor]):
    """To a YUV format, whose rows are not the image's and so cannot be a stage's."""

    name = "encode_color"

    def configure(self) -> Needs:
        return Needs(gaps={} if self.op.source == "i420" else {value: [0] for value in self.node.inputs})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op = self.op
        height, width = op.frame_size(self.node.inputs)
        assert isinstance(height, int) and isinstance(width, int)

        def components(format: str, planes: list[Operand]) -> list[tuple[Any, ...]]:
            """Each is a C `color_component`."""
            places = op.components(format, height, [plane.place.strides[0] for plane in planes])
            return [(linker.operand(planes[plane], offset), *rest) for plane, offset, *rest in places[:3]]

        sources = components(op.source, [input_of(call, index) for index in range(len(call.inputs))])
        steps = []
        for index, target in enumerate(components(op.target, list(call.outputs))):
            *weights, bias = (1 << 15, 0, 0, 0) if op.from_yuv else op.encoding[index]
            *_, y_shift, x_shift = target
            size = (height // 2**y_shift, width // 2**x_shift)
            params = linker.params(
                "encode_params",
                sources=[sources[index]] * 3 if op.from_yuv else sources,
                target=target,
                weights=weights,
                bias=bias,
                width=size[1],
                averages=index > 0 and op.target == "yuyv" and not op.from_yuv,
            )
            steps.append(Step("encode_color", params, size[0], cycles=4 * math.prod(size)))
        return steps
