"""Image stages, and the builder to which lowerings add them. A lowering gives one operator's stages.

A stage is a C function of tiles, with access windows that say what it touches in each plane. From those alone
the pipeline gives it borders, strips and threads.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import (
    KernelTable,
    Node,
    Op,
    PaddedLayout,
    Program,
    TracedSize,
    ValidRegion,
    Value,
    Window,
    aligned_empty,
)
from lanewise_neon._device import Device
from lanewise_neon._kernels.vision.planes import Placed, Plane, PlaneAccess, times
from lanewise_neon._link import Linker, Step, run_now
from lanewise_neon._native import ffi


class ImageStage(NamedTuple):
    name: str  # As in `STAGE(name, struct)`.
    struct: str
    fields: Mapping[str, Any]  # Arrays among them become pointers.
    inputs: Sequence[PlaneAccess]
    output: PlaneAccess
    window: Window  # The rows and the steps at which it runs.
    cycles: int

    @property
    def accesses(self) -> list[PlaneAccess]:
        return [*self.inputs, self.output]

    def step(self, linker: Linker, placed: Mapping[Plane, Placed]) -> Step:
        """With nothing `placed`, it has no interior, and serves only to size scratch."""
        step, interior = self.window.x.step, self.window
        for plane, window, *_ in (it for it in self.accesses if placed and not it.is_anywhere):
            layout = PaddedLayout((plane.height, plane.row_bytes), 1, placed[plane].padding, resizable=False)
            interior = window.shrink_window(interior, layout)
        *inputs, output = (each.fields(placed.get(each.plane, Placed()), step) for each in self.accesses)
        own = linker.params(self.struct, **_with_pointers(self.fields, linker)) if self.struct else ffi.NULL
        params = linker.params(
            "image_stage_params",
            function=ffi.cast("stage_function", linker.device.function(f"image_{self.name}")),
            params=own,
            scratch_bytes=linker.device.size_function(f"image_{self.name}_scratch_bytes"),
            step=step,
            steps=self.window.x.iterations,
            input_count=len(inputs),
            inputs=inputs,
            output=output,
            interior_rows=(interior.y.start, interior.y.end),
            interior_steps=(interior.x.start // step, interior.x.end // step),
            writable_bytes=self.output.plane.row_bytes
            + placed.get(self.output.plane, Placed()).padding.right,
        )
        return Step("image_stage", params, self.output.plane.height, self.cycles)


def _with_pointers(fields: Mapping[str, Any], linker: Linker) -> dict[str, Any]:
    def native(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return ffi.cast("void *", linker.pointer("char", np.ascontiguousarray(item)))
        return _with_pointers(item, linker) if isinstance(item, Mapping) else item

    return {name: native(item) for name, item in fields.items()}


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
                self._planes[value] = self.lower(node)
            else:
                self._planes[value] = Plane.like(value)
                self._planes[value].tensor = value
        return self._planes[value]

    def lower(self, node: Node[Op]) -> Plane:
        return LOWERINGS.kernels_for(type(node.op))[0](node, self)

    def sole_producer(self, value: Value) -> Node[Op] | None:
        """The node that gives `value`, if that has only one reader."""
        is_private = len(self.program.readers[value]) == 1 and value not in self.program.outputs
        return self.program.producers.get(value) if is_private else None

    def add(
        self,
        name: str,
        struct: str,
        inputs: Sequence[Plane | PlaneAccess],
        output: Plane | PlaneAccess,
        columns: int,
        step: int = 1,
        cycles: float = 0.1,
        /,
        **fields: Any,
    ) -> Plane:
        """Add the C `STAGE(name, struct)`, which computes `step` of its `columns` at a time.

        `cycles` is a step's cost. In a plane that comes with no window, a step touches its own columns.
        """
        result = output if isinstance(output, Plane) else output.plane

        def access(it: Plane | PlaneAccess) -> PlaneAccess:
            if isinstance(it, PlaneAccess):
                return it
            return (
                PlaneAccess.anywhere(it)
                if it.is_table
                else PlaneAccess.in_step(it, result.height, columns, step)
            )

        window = Window.maximum(ValidRegion.whole((result.height, columns)), (1, step))
        reads, total_cycles = list(map(access, inputs)), times(window.iterations, cycles)
        self.stages.append(ImageStage(name, struct, fields, reads, access(output), window, total_cycles))
        return result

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
        for tensor, plane in planes.items():
            # Stages must not read a result: a halo would meet rows that another thread has yet to write.
            if plane in read or not plane.is_buffer:
                plane = self.add("copy", "", [plane], Plane(plane.height, plane.row_bytes), plane.row_bytes)
            plane.tensor = tensor


# Each adds a node's stages to a builder, and returns the plane of its result.
LOWERINGS = KernelTable[Callable[[Node[Op], PipelineBuilder], Plane]]()
lowers = LOWERINGS.implements
