"""Image stages, and the builder to which lowerings add them. A lowering gives one operator's stages.

A stage is a C function of tiles, with access windows that say what it touches in each plane. From those alone
the pipeline gives it borders, strips and threads.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import (
    Array,
    BorderSize,
    DType,
    KernelTable,
    Node,
    Op,
    PaddedLayout,
    Program,
    RectangleAccess,
    StaticAccess,
    ValidRegion,
    Value,
    Window,
)
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._link import NULL, Address, Linker, Step
from lanewise_neon._native import ffi


@dataclass(eq=False)
class Plane:
    """Rows of bytes: a tensor, a part of one, one constant row repeated, or else a buffer between stages."""

    height: int
    row_bytes: int
    tensor: Value | None = None
    locate: Callable[[Callable[[Value], int]], tuple[int, int]] | None = None
    """For a part: its offset and its row stride, given a function for each tensor's row stride. In bytes."""
    allows_gaps: bool = True  # Between the rows of its tensor.
    constant_row: Array | None = None

    @classmethod
    def like(cls, value: Value, dtype: DType | None = None) -> Plane:
        """A buffer with the rows of `value`."""
        height, *row = value.sizes if value.rank > 1 else (1, *value.sizes)
        return cls(height, math.prod(row) * (dtype or value.dtype).itemsize)

    @property
    def is_buffer(self) -> bool:
        return self.tensor is None and self.constant_row is None


class Placed(NamedTuple):
    """Where a plane is, and the padding that stages may use. In bytes."""

    start: Address
    stride: int = 0
    padding: BorderSize = BorderSize()


_NOWHERE = Placed(NULL)


class PlaneAccess(NamedTuple):
    """A stage's access window on a plane, in bytes."""

    plane: Plane
    window: RectangleAccess | StaticAccess
    stencil: Node[ops.Stencil] | None = None  # Says what lies outside the plane.
    rows: tuple[Array, Array] | None = None  # Narrows a static one: each output row's first and last row.

    @classmethod
    def anywhere(
        cls, plane: Plane, rows: tuple[Array, Array] | None = None, row_bytes: int = 0
    ) -> PlaneAccess:
        """For a stage that computes its own addresses. `row_bytes` lets it read past the end of a row."""
        return cls(plane, StaticAccess(range(plane.height), range(row_bytes or plane.row_bytes)), rows=rows)

    def rows_read(self, height: int) -> RowMap:
        source, divisor = int(self.plane.height), max(int(height), 1)
        first, end = (self._rows_read(height) * divisor - np.arange(height)[:, None] * source).T
        return RowMap(height, source, source, int(first.min(initial=0)), int(end.max(initial=0)), divisor)

    def _rows_read(self, height: int) -> Array:
        """The first row and the end of what each of the output's `height` rows reads."""
        window = self.window
        if self.rows is not None:
            return np.stack([self.rows[0], self.rows[1] + 1], 1)
        if isinstance(window, StaticAccess):
            return np.tile((0, self.plane.height), (height, 1))
        tops = (np.arange(height) * window.scale_y).astype(np.int64) + window.y
        return np.add.outer(tops, (0, window.height)).clip(0, self.plane.height)

    def fields(self, placed: Placed, step_columns: int, linker: Linker) -> dict[str, Any]:
        """The C `image_access`."""
        plane, window, node, _ = self
        fields: dict[str, Any] = {"plane": (placed.start, plane.height, plane.row_bytes, placed.stride)}
        if isinstance(window, StaticAccess):
            return fields | {"whole": True}
        fields |= {
            "top": window.y,
            "left_bytes": window.x,
            "height": window.height,
            "width_bytes": window.width,
            "step_bytes": int(step_columns * window.scale_x),
            "y_shift": -int(math.log2(window.scale_y)),
        }
        if node is None or placed is _NOWHERE or not (window.y or window.x):
            return fields
        stencil, dtype = node.op, node.inputs[0].dtype
        pixel_bytes = dtype.itemsize * channels_of(node.inputs[0])

        def beyond(count: int, size: int) -> Array:
            return stencil.repeated(np.concatenate([np.arange(-count, 0), size + np.arange(count)]), size)

        columns = beyond(-window.x // pixel_bytes, plane.row_bytes // pixel_bytes)
        fields["border_rows"] = beyond(-window.y, plane.height).astype(np.uintp)
        fields["border_bytes"] = np.add.outer(columns * pixel_bytes, range(pixel_bytes)).astype(np.uintp)
        fields["fills_padding"] = plane.is_buffer
        if stencil.border == "constant":  # As long as all that the steps of one row touch.
            count = (plane.row_bytes + window.width) // dtype.itemsize
            fields["constant_row"] = np.full(count, stencil.border_value, dtype)
        return _with_pointers(fields, linker)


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
        """With nothing `placed`, it has no interior or borders, and serves only to size scratch."""
        step, interior = self.window.x.step, self.window
        for plane, window, *_ in self.accesses if placed else ():
            layout = PaddedLayout((plane.height, plane.row_bytes), 1, placed[plane].padding, resizable=False)
            interior = window.shrink_window(interior, layout)
        *inputs, output = (
            each.fields(placed.get(each.plane, _NOWHERE), step, linker) for each in self.accesses
        )
        own = linker.params(self.struct, **_with_pointers(self.fields, linker)) if self.struct else ffi.NULL
        fields = {
            "function": ffi.cast("stage_function", linker.device.function(f"image_{self.name}")),
            "params": own,
            "step": step,
            "steps": self.window.x.iterations,
            "input_count": len(inputs),
            "inputs": inputs,
            "output": output,
            "interior_rows": (interior.y.start, interior.y.end),
            "interior_steps": (interior.x.start // step, interior.x.end // step),
            "writable_bytes": self.output.plane.row_bytes
            + placed.get(self.output.plane, _NOWHERE).padding.right,
        }
        scratch_bytes = linker.scratch_bytes(
            f"image_{self.name}", linker.params("image_stage_params", **fields)
        )
        params = linker.params("image_stage_params", scratch_bytes=scratch_bytes, **fields)
        return Step("image_stage", params, self.output.plane.height, self.cycles)


def _with_pointers(fields: Mapping[str, Any], linker: Linker) -> dict[str, Any]:
    def native(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return ffi.cast("void *", linker.pointer("char", np.ascontiguousarray(item)))
        return _with_pointers(item, linker) if isinstance(item, Mapping) else item

    return {name: native(item) for name, item in fields.items()}


def channels_of(image: Value) -> int:
    return image.sizes[2] if image.rank == 3 else 1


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

        `cycles` is a column's cost. In a plane that comes with no window, a step touches its own columns.
        """
        result = output if isinstance(output, Plane) else output.plane

        def own_columns(plane: Plane) -> PlaneAccess:
            scale_y, scale_x = plane.height / result.height, plane.row_bytes / columns
            return PlaneAccess(plane, RectangleAccess(0, 0, 1, int(step * scale_x), scale_y, scale_x))

        *reads, write = (own_columns(it) if isinstance(it, Plane) else it for it in (*inputs, output))
        window = Window.maximum(ValidRegion.whole((result.height, columns)), (1, step))
        total_cycles = int(result.height * columns * cycles)
        self.stages.append(ImageStage(name, struct, fields, reads, write, window, total_cycles))
        return result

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
