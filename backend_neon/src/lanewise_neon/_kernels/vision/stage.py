"""An image stage: a C function of tiles, and the access windows that say what it touches in each plane.

From those alone the pipeline gives it borders, strips and threads.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import Array, DType, RectangleAccess, StaticAccess, ValidRegion, Value, Window
from lanewise.plugin import operators as ops
from lanewise_neon._link import Linker, Step
from lanewise_neon._native import ffi, lib

PIXEL_TYPES: Mapping[Any, int] = {
    np.dtype(name): getattr(lib, f"PIXEL_{name.upper()}")
    for name in ("uint8", "int8", "uint16", "int16", "int32", "float32")
}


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


class Border(NamedTuple):
    """What a stencil finds outside a plane of pixels of this type and number of channels."""

    stencil: ops.Stencil
    dtype: DType
    channels: int


class PlaneAccess(NamedTuple):
    """A stage's access window on a plane, in bytes."""

    plane: Plane
    window: RectangleAccess | StaticAccess
    border: Border | None = None
    rows: tuple[Array, Array] | None = None  # Narrows a static one: each output row's first and last row.

    @classmethod
    def along(cls, plane: Plane, step: int, column_bytes: float, scale_y: float = 1) -> PlaneAccess:
        """Just the bytes of a step's own columns."""
        return cls(plane, RectangleAccess(0, 0, 1, int(step * column_bytes), scale_y, column_bytes))

    @classmethod
    def anywhere(
        cls, plane: Plane, rows: tuple[Array, Array] | None = None, row_bytes: int = 0
    ) -> PlaneAccess:
        """For a stage that computes its own addresses. `row_bytes` lets it read past the end of a row."""
        return cls(plane, StaticAccess(range(plane.height), range(row_bytes or plane.row_bytes)), rows=rows)

    def rows_read(self, height: int) -> Array:
        """The first row and the end of what each of the `height` rows of the stage's output reads."""
        window = self.window
        if self.rows is not None:
            return np.stack([self.rows[0], self.rows[1] + 1], 1)
        if isinstance(window, StaticAccess):
            return np.tile((0, self.plane.height), (height, 1))
        tops = (np.arange(height) * window.scale_y).astype(np.int64) + window.y
        return np.add.outer(tops, (0, window.height)).clip(0, self.plane.height)

    def window_fields(self, step_columns: int) -> dict[str, Any]:
        """The fields of a C `image_access` that give the window."""
        window = self.window
        if isinstance(window, StaticAccess):
            return {"whole": True}
        return {
            "top": window.y,
            "left_bytes": window.x,
            "height": window.height,
            "width_bytes": window.width,
            "step_bytes": int(step_columns * window.scale_x),
            "y_shift": -int(math.log2(window.scale_y)),
        }

    def border_fields(self, linker: Linker) -> dict[str, Any]:
        """The fields of a C `image_access` that give the border."""
        plane, window, border, _ = self
        if border is None or isinstance(window, StaticAccess) or not (window.y or window.x):
            return {}
        stencil, dtype, channels = border
        pixel_bytes = dtype.itemsize * channels

        def beyond(count: int, size: int) -> Array:
            return stencil.repeated(np.concatenate([np.arange(-count, 0), size + np.arange(count)]), size)

        columns = beyond(-window.x // pixel_bytes, plane.row_bytes // pixel_bytes)
        fields = {
            "border_rows": beyond(-window.y, plane.height).astype(np.uintp),
            "border_bytes": np.add.outer(columns * pixel_bytes, np.arange(pixel_bytes)).astype(np.uintp),
            "fills_padding": plane.is_buffer,
        }
        if stencil.border == "constant":  # As long as all that the steps of one row touch.
            count = (plane.row_bytes + window.width) // dtype.itemsize
            fields["constant_row"] = np.full(count, stencil.border_value, dtype)
        return _with_pointers(fields, linker)


@dataclass
class ImageStage:
    name: str  # As in `STAGE(name, struct)`.
    inputs: Sequence[PlaneAccess]
    output: PlaneAccess
    columns: int
    step_columns: int = 1  # How many the C function computes at a time.
    struct: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)  # Arrays among them become pointers.
    cycles_per_column: float = 0.1

    @cached_property
    def window(self) -> Window:
        """The execution window: the rows and the steps at which the stage runs."""
        whole = ValidRegion.whole((self.output.plane.height, self.columns))
        return Window.maximum(whole, (1, self.step_columns))

    @property
    def accesses(self) -> list[PlaneAccess]:
        return [*self.inputs, self.output]

    def step(self, linker: Linker, placed: Sequence[Mapping[str, Any]] = (), **fields: Any) -> Step:
        """`placed` has the rest of each `image_access`. Without it, the step only serves to size scratch."""
        accesses = [each.window_fields(self.step_columns) for each in self.accesses]
        for access, rest in zip(accesses, placed, strict=False):
            access.update(rest)
        params = linker.params(
            "image_stage_params",
            function=ffi.cast("stage_function", linker.device.function(f"image_{self.name}")),
            params=linker.params(self.struct, **_with_pointers(self.fields, linker))
            if self.struct
            else ffi.NULL,
            step=self.step_columns,
            steps=self.window.x.iterations,
            input_count=len(self.inputs),
            inputs=accesses[:-1],
            output=accesses[-1],
            **fields,
        )
        params.scratch_bytes = linker.device.scratch_bytes(f"image_{self.name}", params)
        height = self.output.plane.height
        return Step("image_stage", params, height, int(height * self.columns * self.cycles_per_column))


def _with_pointers(fields: Mapping[str, Any], linker: Linker) -> dict[str, Any]:
    def native(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return ffi.cast("void *", linker.pointer("char", np.ascontiguousarray(item)))
        return _with_pointers(item, linker) if isinstance(item, Mapping) else item

    return {name: native(item) for name, item in fields.items()}


def channels_of(image: Value) -> int:
    return image.sizes[2] if image.rank == 3 else 1
