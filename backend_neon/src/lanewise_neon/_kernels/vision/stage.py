"""The builder to which lowerings add image stages. A lowering gives one operator's stages.

From the stages' access windows alone, the pipeline gives them borders, strips and threads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import update_wrapper
from typing import Any, TypeAlias, TypeVar

import numpy as np

from lanewise.plugin import (
    KernelTable,
    Node,
    Op,
    Program,
    TracedSize,
    ValidRegion,
    Value,
    Window,
    aligned_empty,
)
from lanewise_neon._device import Device
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.image_stage import ImageStage
from lanewise_neon._kernels.vision.planes import Placed, Plane, PlaneAccess, times
from lanewise_neon._link import aligned, ceil_div, run_now
from lanewise_neon._native import lib


class PipelineBuilder:
    """Collects the stages of a program of image nodes at concrete or traced shapes."""

    def __init__(self, program: Program, device: Device) -> None:
        self.program, self.device = program, device
        self.pixels = device.constant("image_pixels")  # The bytes in a vector.
        self.stages: list[ImageStage] = []
        self._planes: dict[Value, Plane] = {}

    def plane(self, value: Value) -> Plane:
        """Where `value` is. Its producer is lowered on this first call, so a reader may absorb it instead."""
        if value not in self._planes:
            if node := self.program.producers.get(value):
                self._planes.update(zip(node.outputs, self.lower(node), strict=True))
            else:
                self._planes[value] = Plane.like(value)
                self._planes[value].tensor = value
        return self._planes[value]

    def dense(self, value: Value) -> PlaneAccess:
        """All the bytes of an input that the lowering declares `whole`, such as a matrix, without gaps."""
        plane = Plane.dense(value)
        plane.tensor = value
        return PlaneAccess.anywhere(plane)

    def lower(self, node: Node[Op]) -> Sequence[Plane]:
        lowering = LOWERINGS.find(node)
        assert not isinstance(lowering, str), lowering
        planes = lowering(node, self)
        return [planes] if isinstance(planes, Plane) else planes

    def is_used(self, value: Value) -> bool:
        return value in self.program.outputs or bool(self.program.readers.get(value))

    def sole_producer(self, value: Value) -> Node[Op] | None:
        """The node that gives `value`, if that has only one reader."""
        is_private = len(self.program.readers[value]) == 1 and value not in self.program.outputs
        return self.program.producers.get(value) if is_private else None

    def add(
        self,
        name: str,
        struct: str,
        inputs: Sequence[Plane | PlaneAccess],
        output: Plane | PlaneAccess | list[Plane] | list[PlaneAccess],
        columns: int,
        step: int = 1,
        cycles: float = 0.1,
        /,
        **fields: Any,
    ) -> Plane:
        """Add the C `STAGE(name, struct)`, which computes `step` of its `columns` at a time.

        `cycles` is a step's cost. In a plane that comes with no window, a step touches its own columns.
        `output` may be a list of planes of one height. The first is returned.
        """
        outputs: Sequence[Plane | PlaneAccess] = output if isinstance(output, list) else [output]
        result = outputs[0] if isinstance(outputs[0], Plane) else outputs[0].plane

        def access(it: Plane | PlaneAccess) -> PlaneAccess:
            if isinstance(it, PlaneAccess):
                return it
            return (
                PlaneAccess.anywhere(it)
                if it.is_table
                else PlaneAccess.in_step(it, result.height, columns, step)
            )

        window = Window.maximum(ValidRegion.whole((result.height, columns)), (1, step))
        reads, writes = list(map(access, inputs)), list(map(access, outputs))
        total_cycles = times(window.iterations, cycles)
        self.stages.append(ImageStage(name, struct, fields, reads, writes, window, total_cycles))
        return result

    def allow_in_place(self) -> None:
        """Say that the latest stage reads each element before it writes that element's result."""
        self.stages[-1] = self.stages[-1]._replace(in_place=True)

    def add_reduction(
        self,
        name: str,
        struct: str,
        inputs: Sequence[Plane],
        partial_bytes: int,
        columns: int,
        cycles: float,
        /,
        **fields: Any,
    ) -> PlaneAccess:
        """Add the C `REDUCTION(name, struct)`, which gives `partial_bytes` for each band of its inputs' rows.

        `cycles` is the cost of one of a row's `columns`. A later stage combines the partial results, which
        are the rows of what this returns. Bands are fixed, so threads never decide where a sum is split.
        """
        height, band = inputs[0].height, lib.BAND_ROWS
        partials = Plane(ceil_div(height, band), aligned(partial_bytes), is_kept=True)
        reads = [PlaneAccess.anywhere(it, RowMap(partials.height, height, band, 0, band)) for it in inputs]
        self.add(name, struct, reads, PlaneAccess.anywhere(partials), columns, 1, band * cycles, **fields)
        return PlaneAccess.anywhere(partials)

    def add_table(self, name: str, struct: str, size_bytes: int, /, **fields: Any) -> Plane:
        """A table for later stages, which the C `STAGE(name, struct)` fills. Python would pin the sizes.

        With fixed sizes that is done now. In a template, each thread does it once in every run.
        """
        table = self.add(name, struct, [], Plane(1, size_bytes, is_table=True), 1, **fields)
        if not any(
            isinstance(size, TracedSize) for value in self.program.inputs if value for size in value.sizes
        ):
            stage, contents = self.stages.pop(), aligned_empty(size_bytes, np.uint8)
            run_now(self.device, lambda linker: stage.step(linker, {table: Placed(linker.array(contents))}))
            table.contents = contents
        return table

    def write_outputs(self, tensors: Sequence[Value]) -> None:
        """Lower all that leads to the program's outputs, and write those to `tensors`."""
        pairs = zip(self.program.outputs, tensors, strict=True)
        planes = {tensor: self.plane(value) for value, tensor in pairs if value.type.size_bytes}
        read = {access.plane for stage in self.stages for access in stage.inputs}
        siblings = {
            it.plane: [each.plane for each in stage.outputs] for stage in self.stages for it in stage.outputs
        }
        for tensor, plane in planes.items():
            # Stages must not read a result: a halo would meet rows that another thread has yet to write.
            if not plane.is_buffer or read.intersection(siblings[plane]):
                plane = self.add("copy", "", [plane], Plane(plane.height, plane.row_bytes), plane.row_bytes)
            plane.tensor = tensor
        # A stage that writes one plane whole has no buffer, so its unused outputs need a place too.
        for plane, others in siblings.items():
            if plane.is_buffer and not all(each.is_buffer for each in others):
                assert plane not in read
                plane.is_kept = True


AddStages: TypeAlias = Callable[[Node[Any], PipelineBuilder], Plane | Sequence[Plane]]
_AddStagesT = TypeVar("_AddStagesT", bound=AddStages)


class Lowering:
    """Adds a node's stages to a builder, and returns the plane of each of its outputs."""

    def __init__(
        self,
        add_stages: AddStages,
        whole: Callable[[Node[Any]], Sequence[Value]],
        ends_group: Callable[[Node[Any]], bool],
    ) -> None:
        self._add_stages, self.whole, self.ends_group = add_stages, whole, ends_group
        update_wrapper(self, add_stages)  # The table ranks its entries by name.

    def __call__(self, node: Node[Op], builder: PipelineBuilder) -> Plane | Sequence[Plane]:
        return self._add_stages(node, builder)


LOWERINGS = KernelTable[Lowering]()


def lowers(
    *op_types: type[Op],
    refuses: Callable[[Node[Any], object], str | None] | None = None,
    whole: Callable[[Node[Any]], Sequence[Value]] = lambda node: (),
    ends_group: Callable[[Node[Any]], bool] = lambda node: False,
) -> Callable[[_AddStagesT], _AddStagesT]:
    """Enter a lowering, with what decides which nodes may share its strips.

    `whole(node)` gives the inputs that it needs as tensors, because it does not read them row by row.
    `ends_group(node)` holds if no stage can read its results row by row, as with a reduction or a batch.
    """

    def enter(add_stages: _AddStagesT) -> _AddStagesT:
        LOWERINGS.implements(*op_types, refuses=refuses)(Lowering(add_stages, whole, ends_group))
        return add_stages

    return enter
