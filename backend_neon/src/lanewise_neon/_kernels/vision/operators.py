"""Image operators, alone or as a chain. `lanewise_neon._kernels.vision` turns them into stages."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node, Operand, Program
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import input_of
from lanewise_neon._kernels.vision.pipeline import Pipeline
from lanewise_neon._kernels.vision.pointwise import INTEGER_OPERATORS
from lanewise_neon._kernels.vision.stages import LOWERINGS, Chain
from lanewise_neon._link import Linker, NativeKernel, Step
from lanewise_neon._registry import implements
from lanewise_neon._rewrites.image_chains import ImageChain, is_stage
from lanewise_neon._rewrites.image_tables import Normalize


@implements(
    ImageChain,
    Normalize,
    *(getattr(ops, name) for name in LOWERINGS.keys() - INTEGER_OPERATORS - {"neon.Normalize"}),
    refuses=lambda node, device: None,
)
def create(node: Node[Any], device: Device) -> NativeKernel | None:
    if isinstance(node.op, ImageChain):
        body = node.op.reading(node.inputs)
        if not all(map(is_stage, body.nodes)):  # An operand turned out to be broadcast.
            return None
    elif is_stage(node):
        body = Program(node.inputs, (node,), node.outputs)
    else:
        return EncodeColor(node)
    chain = Chain(body, device)
    chain.deliver(dict(zip(body.outputs, node.outputs, strict=True)))
    return Pipeline(node, chain)


class EncodeColor(NativeKernel):
    """To a YUV format, whose rows are not the image's and so make no strips."""

    name = "encode_color"

    def __init__(self, node: Node[ops.ConvertColor]) -> None:
        self._node = node

    def configure(self) -> Needs:
        node = self._node
        return Needs(gaps={} if node.op.source == "i420" else {value: [0] for value in node.inputs})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op: Any = self._node.op
        height, width = op.frame_size(self._node.inputs)

        def components(format: str, planes: list[Operand]) -> list[dict[str, Any]]:
            places = op.components(format, height, [plane.place.strides[0] for plane in planes])
            names = ("stride", "step", "y_shift", "x_shift")
            return [
                {
                    "start": linker.operand(planes[at.plane], at.offset),
                    **{name: getattr(at, name) for name in names},
                }
                for at in places[:3]
            ]

        sources = components(op.source, [input_of(call, index) for index in range(len(call.inputs))])
        steps = []
        for index, target in enumerate(components(op.target, list(call.outputs))):
            *weights, bias = (1 << 15, 0, 0, 0) if op.from_yuv else op.encoding[index]
            size = (height >> target["y_shift"], width >> target["x_shift"])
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
