"""Turns image nodes into stages. A lowering is a function that does so for one operator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lanewise.plugin import KernelTable, Node, Op, Program, Value
from lanewise_neon._device import Device
from lanewise_neon._kernels.vision.stage import ImageStage, Plane, PlaneAccess


class PipelineBuilder:
    """Collects the stages of a program of image nodes at concrete shapes."""

    def __init__(self, program: Program, device: Device) -> None:
        self.program, self.device = program, device
        self.pixels = device.constant("image_pixels")  # The bytes in a vector.
        self.stages: list[ImageStage] = []
        self._planes: dict[Value, Plane] = {}

    def plane(self, value: Value) -> Plane:
        """Where `value` is. Its producer is lowered on this first call, so a reader may absorb it instead."""
        if value not in self._planes:
            if node := self.program.producers.get(value):
                self._planes[value] = LOWERINGS.kernels_for(type(node.op))[0](node, self)
            else:
                self._planes[value] = Plane.like(value)
                self._planes[value].tensor = value
        return self._planes[value]

    def sole_producer(self, value: Value) -> Node[Op] | None:
        """The node that gives `value`, if that has only one reader."""
        is_private = len(self.program.readers[value]) == 1 and value not in self.program.outputs
        return self.program.producers.get(value) if is_private else None

    def add(self, stage: ImageStage) -> Plane:
        self.stages.append(stage)
        return stage.output.plane

    def add_per_element(
        self, name: str, inputs: Sequence[Plane], output: Plane, columns: int, struct: str = "", **fields: Any
    ) -> Plane:
        """Add a stage each of whose `columns` reads only that column of each input."""
        *reads, write = (
            PlaneAccess.along(plane, 1, plane.row_bytes // columns) for plane in (*inputs, output)
        )
        return self.add(ImageStage(name, reads, write, columns, 1, struct, fields))

    def write_outputs(self, tensors: Sequence[Value]) -> None:
        """Lower all that leads to the program's outputs, and write those to `tensors`."""
        pairs = zip(self.program.outputs, tensors, strict=True)
        planes = {tensor: self.plane(value) for value, tensor in pairs if value.type.size_bytes}
        read = {access.plane for stage in self.stages for access in stage.inputs}
        for tensor, plane in planes.items():
            # Stages must not read a result: a halo would meet rows that another thread has yet to write.
            if plane in read or not plane.is_buffer:
                plane = self.add_per_element(
                    "copy", [plane], Plane(plane.height, plane.row_bytes), plane.row_bytes
                )
            plane.tensor = tensor


# Each adds a node's stages to a builder, and returns the plane of its result.
LOWERINGS = KernelTable[Callable[[Node[Op], PipelineBuilder], Plane]]()
lowers = LOWERINGS.implements
