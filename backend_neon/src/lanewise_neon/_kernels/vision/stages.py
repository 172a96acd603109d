"""Planes, the stages that read and write them, and the chain that nodes are lowered to."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lanewise.plugin import (
    Array,
    DType,
    Node,
    Program,
    RectangleAccess,
    StaticAccess,
    ValidRegion,
    Value,
    Window,
)
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._native import lib

PIXEL_TYPES: Mapping[Any, int] = {
    np.dtype(name): getattr(lib, f"PIXEL_{name.upper()}")
    for name in ("uint8", "int8", "uint16", "int16", "int32", "float32")
}

Locate: TypeAlias = Callable[[Mapping[Value, int]], tuple[int, int]]
"""From the row stride of each tensor to a plane's offset and its own row stride, all in bytes."""


@dataclass(eq=False)
class Plane:
    """Rows of bytes: a tensor, a part of one, one constant row repeated, or else a strip in scratch."""

    height: int
    row_bytes: int
    tensor: Value | None = None
    part: Locate | None = None
    part_allows_gaps: bool = True  # Between the rows of its tensor.
    constant_row: Array | None = None

    @classmethod
    def like(cls, value: Value, dtype: DType | None = None) -> Plane:
        """A strip with the rows of `value`."""
        height, *row = value.sizes if value.rank > 1 else (1, *value.sizes)
        return cls(height, math.prod(row) * (dtype or value.dtype).itemsize)

    @property
    def is_strip(self) -> bool:
        return self.tensor is None and self.constant_row is None


class Border(NamedTuple):
    stencil: ops.Stencil
    dtype: DType
    channels: int


class Touch(NamedTuple):
    """A stage's access window on a plane, in bytes.

    With a static one, the stage finds its own way. Row y then reads from `rows[0][y]` to `rows[1][y]`.
    """

    plane: Plane
    access: RectangleAccess | StaticAccess
    border: Border | None = None
    rows: tuple[Array, Array] | None = None

    @classmethod
    def along(cls, plane: Plane, step: int, column_bytes: float, scale_y: float = 1) -> Touch:
        """Just the bytes of a step's own columns."""
        return cls(plane, RectangleAccess(0, 0, 1, int(step * column_bytes), scale_y, column_bytes))

    @classmethod
    def anywhere(cls, plane: Plane, rows: tuple[Array, Array] | None = None, reach_bytes: int = 0) -> Touch:
        return cls(plane, StaticAccess(range(plane.height), range(reach_bytes or plane.row_bytes)), rows=rows)

    def rows_for(self, first: Array, end: Array) -> tuple[Array, Array]:
        """The plane's rows that each of some ranges of the window's rows touch. None is empty."""
        access = self.access
        if self.rows is not None:
            return self.rows[0][first], self.rows[1][end - 1] + 1
        if isinstance(access, StaticAccess):
            return np.zeros_like(first), np.full_like(end, self.plane.height)
        top, last = ((row * access.scale_y).astype(np.int64) + access.y for row in (first, end - 1))
        return np.maximum(top, 0), np.minimum(last + access.height, self.plane.height)


@dataclass
class Stage:
    name: str  # As in `STAGE(name, ...)`.
    inputs: Sequence[Touch]
    output: Touch
    columns: int
    step: int = 1
    struct: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)  # Arrays among them become pointers.
    scratch_bytes: int = 0
    cycles_per_column: float = 0.1

    @cached_property
    def window(self) -> Window:
        return Window.maximum(ValidRegion.whole((self.output.plane.height, self.columns)), (1, self.step))

    @property
    def touches(self) -> list[Touch]:
        return [*self.inputs, self.output]


class Chain:
    """The stages of a program of image nodes at concrete shapes."""

    def __init__(self, program: Program, device: Device) -> None:
        self.program, self.device = program, device
        self.pixels = device.constant("image_pixels")  # The bytes in a vector.
        self.stages: list[Stage] = []
        self._planes: dict[Value, Plane] = {}

    def plane(self, value: Value) -> Plane:
        """Where `value` is. Its producer is lowered on this first call, so a reader may absorb it instead."""
        if value not in self._planes:
            node = self.program.producers.get(value)
            self._planes[value] = LOWERINGS[node.op.full_name](node, self) if node else Plane.like(value)
            if node is None:
                self._planes[value].tensor = value
        return self._planes[value]

    def sole_producer(self, value: Value, name: str) -> Node[Any] | None:
        node, program = self.program.producers.get(value), self.program
        is_private = len(program.readers[value]) == 1 and value not in program.outputs
        return node if node and node.op.full_name == name and is_private else None

    def add(self, stage: Stage) -> Plane:
        self.stages.append(stage)
        return stage.output.plane

    def pointwise(
        self, name: str, inputs: Sequence[Plane], output: Plane, columns: int, struct: str = "", **fields: Any
    ) -> Plane:
        *reads, write = (Touch.along(plane, 1, plane.row_bytes // columns) for plane in (*inputs, output))
        return self.add(Stage(name, reads, write, columns, 1, struct, fields))

    def deliver(self, results: Mapping[Value, Value]) -> None:
        """Lower all that leads to the program's outputs, and write each to its tensor in `results`."""
        planes = {tensor: self.plane(value) for value, tensor in results.items() if value.type.size_bytes}
        read = {touch.plane for stage in self.stages for touch in stage.inputs}
        for tensor, plane in planes.items():
            # A halo would read rows of a tensor that another thread has yet to write.
            if plane in read or not plane.is_strip:
                plane = self.pointwise("copy", [plane], Plane(plane.height, plane.row_bytes), plane.row_bytes)
            plane.tensor = tensor


Lowering: TypeAlias = Callable[[Node[Any], Chain], Plane]
LOWERINGS: dict[str, Lowering] = {}


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    """Register a function that adds a node's stages to a chain, and returns the plane of its result."""

    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(names, lowering))
        return lowering

    return register


def channels_of(image: Value) -> int:
    return image.sizes[2] if image.rank == 3 else 1
