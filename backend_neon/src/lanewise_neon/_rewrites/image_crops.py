"""Converts a frame's colours for a detector's crops only once there turn out to be some.

A frame is converted for two readers: a resize for the detector, and the crops of what that finds. Alone, the
resize converts only the pixels that it samples. So each reader gets a conversion of its own.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.plugin import Builder, Element, Node, Op, Program, Shape, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.vision.pipeline import ImagePipeline, create_pipeline
from lanewise_neon._kernels.vision.stage import LOWERINGS
from lanewise_neon._registry import implements


class ConvertForCrops(Op, domain="neon", register=False):
    """`convert` of all inputs but the last, which has the crops' matrices. With none, it writes nothing."""

    convert: ops.ConvertColor

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return self.convert.infer_elements(inputs[:-1])

    def infer_shapes(self, *inputs: Value) -> Sequence[Shape | None]:
        return self.convert.infer_shapes(*inputs[:-1])

    def parts(self) -> Sequence[Op]:
        return [self.convert]


@implements(ConvertForCrops, refuses=lambda node, device: None)
def create(node: Node[ConvertForCrops], device: Device) -> ImagePipeline:
    *planes, matrices = node.inputs
    if matrices.sizes[0] == 0:
        return ImagePipeline(node, [], device)
    conversion: Node[Op] = Node(node.op.convert, planes, node.outputs)
    return create_pipeline(node, device, Program(conversion.inputs, (conversion,), node.outputs))


def convert_for_crops(program: Program) -> Program:
    builder = Builder()
    for node in program.nodes:
        if conversion := _conversion_before_crops(node, program):
            inputs = *conversion.inputs, node.inputs[1]
            image = builder.add(ConvertForCrops(conversion.op), *inputs, name=conversion.name)
            node = node.reading({conversion.output: image})
        builder.append(node)
    return builder.program(program.inputs, program.outputs)


def _conversion_before_crops(node: Node[Op], program: Program) -> Node[ops.ConvertColor] | None:
    """If `node` warps an open number of crops out of a converted frame, which at most a resize also reads."""
    if not is_a(node, ops.WarpAffine, ops.WarpPerspective):
        return None
    image, matrices = node.inputs
    shape, producer = matrices.type.shape, program.producers.get(image)
    if shape is None or len(shape) != 3 or isinstance(shape[0], int) or image in program.outputs:
        return None
    others = [reader for reader in program.readers[image] if reader is not node]
    if len(others) > 1 or not all(is_a(reader, ops.ResizeImage, ops.Letterbox) for reader in others):
        return None
    return producer if is_a(producer, ops.ConvertColor) and LOWERINGS.refusal(producer) is None else None
