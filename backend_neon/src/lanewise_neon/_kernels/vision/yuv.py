"""Conversion to YUV: a stage from grey, RGB or RGBA, and a kernel from other YUV."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node, Operand, RectangleAccess
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import input_of
from lanewise_neon._kernels.vision.color import YUV_LAYOUTS
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._registry import implements


def _refuses_encoding(node: Node[ops.ConvertColor], device: object) -> str | None:
    return None if node.op.to_yuv and not node.op.from_yuv else "does not encode YUV"


def _is_420(node: Node[ops.ConvertColor]) -> bool:
    return node.output.rank == 2


@lowers(ops.ConvertColor, refuses=_refuses_encoding, ends_group=_is_420)
def encode_yuv(node: Node[ops.ConvertColor], builder: PipelineBuilder) -> Plane:
    op, (image,), step = node.op, node.inputs, builder.pixels
    (height, width), channels = image.sizes[:2], channels_of(image)
    luma, *chroma = (
        (weights[::-1] if op.source.startswith("bgr") else weights, bias) for *weights, bias in op.encoding
    )
    fields = {
        "channels": channels,
        "height": height,
        "width": width,
        "target": YUV_LAYOUTS[op.target],
        "luma": luma,
        "chroma": chroma[::-1] if op.target in ("nv21", "yv12") else chroma,
    }
    source: Plane | PlaneAccess = builder.plane(image)
    output: Plane | PlaneAccess = Plane.like(node.output)
    if _is_420(node):  # Its rows are pairs of luma rows, and the stage finds their chroma below them all.
        source = PlaneAccess(builder.plane(image), RectangleAccess(0, 0, 2, step * channels, 2, channels))
        pairs = Plane(height // 2, 2 * width, locate=lambda stride_of: (0, 2 * width), allows_gaps=False)
        output = PlaneAccess.anywhere(pairs)
    return builder.add("encode_yuv", "encode_params", [source], output, width, step, step, **fields)


def _refuses_repacking(node: Node[ops.ConvertColor], device: object) -> str | None:
    return None if node.op.to_yuv and node.op.from_yuv else "only repacks YUV"


@implements(ops.ConvertColor, refuses=_refuses_repacking)
class RepackYuv(NodeKernel[ops.ConvertColor]):
    name = "repack_yuv"

    def configure(self) -> Needs:
        is_planar = self.op.is_planar(self.op.source)
        return Needs(gaps={} if is_planar else {value: [0] for value in self.node.inputs})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op = self.op
        height, width = op.frame_size(self.node.inputs)
        assert isinstance(height, int) and isinstance(width, int)

        def components(format: str, planes: list[Operand]) -> list[tuple[Any, ...]]:
            """Each is a C `color_component`."""
            places = op.components(format, height, [plane.place.strides[0] for plane in planes])
            return [(linker.operand(planes[plane], offset), *rest) for plane, offset, *rest in places]

        sources = components(op.source, [input_of(call, index) for index in range(len(call.inputs))])
        steps = []
        for source, target in zip(sources, components(op.target, list(call.outputs)), strict=True):
            *_, y_shift, x_shift = target
            size = (height // 2**y_shift, width // 2**x_shift)
            params = linker.params("repack_params", source=source, target=target, width=size[1])
            steps.append(Step("repack_yuv", params, size[0], cycles=math.prod(size)))
        return steps
