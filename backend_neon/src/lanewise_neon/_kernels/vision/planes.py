"""Planes, which hold what image stages read and write, and the stages' access windows on them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import Array, BorderSize, DType, RectangleAccess, Value
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._link import NULL, Address
from lanewise_neon._native import lib

_OUTSIDE = {"replicate": lib.OUTSIDE_REPLICATE, "reflect": lib.OUTSIDE_REFLECT}
_FINEST_SCALE = 2  # A plane may have half as many rows or bytes as its stage has rows or columns.

Locate = Callable[[Callable[[Value], int]], tuple[int, int]]
"""Gives the offset and the row stride of a part of a tensor, from each tensor's row stride. In bytes."""


class Plane:
    """Rows of bytes: a tensor or a part of one, a table, a kept plane, or else a buffer between stages."""

    def __init__(
        self,
        height: int,
        row_bytes: int,
        tensor: Value | None = None,
        locate: Locate | None = None,
        *,
        allows_gaps: bool = True,
        is_table: bool = False,
        is_kept: bool = False,
    ) -> None:
        self.height, self.row_bytes = height, row_bytes
        self.tensor, self.locate = tensor, locate
        self.allows_gaps = allows_gaps  # Between the rows of its tensor.
        self.is_table = is_table  # It has one row, which its readers get as each of their rows.
        self.is_kept = is_kept  # It lies whole in scratch, and its readers run after the strips.
        self.contents: Array | None = None  # Of a table that is made in advance.

    @classmethod
    def like(cls, value: Value, dtype: DType | None = None) -> Plane:
        """A buffer with the rows of `value`."""
        height, *row = value.sizes if value.rank > 1 else (1, *value.sizes)
        return cls(height, math.prod(row) * (dtype or value.dtype).itemsize)

    @classmethod
    def dense(cls, value: Value, row_axes: int = 0) -> Plane:
        """For a tensor of any shape, without gaps. Its first `row_axes` axes count the rows."""
        row_bytes = math.prod(value.sizes[row_axes:]) * value.dtype.itemsize
        height = math.prod(value.sizes[:row_axes])
        return cls(height, row_bytes, locate=lambda stride_of: (0, row_bytes), allows_gaps=False)

    @property
    def is_buffer(self) -> bool:
        return self.tensor is None and self.contents is None and not self.is_kept


class Border(NamedTuple):
    """What a stage sees outside a plane."""

    outside: int  # The C `outside_mode`.
    pixel_bytes: int
    constant: bytes = b""  # One element, for `OUTSIDE_CONSTANT`. Without it, zeros.

    @classmethod
    def of(cls, op: ops.Bordered, image: Value) -> Border:
        constant = np.array(op.border_value, image.dtype).tobytes()
        return cls(outside_mode(op), image.dtype.itemsize * channels_of(image), constant)


class Placed(NamedTuple):
    """Where a plane is, and the padding that stages may use. In bytes."""

    start: Address = NULL
    stride: int = 0
    padding: BorderSize = BorderSize()


class PlaneAccess(NamedTuple):
    """A stage's access window on a plane, in bytes."""

    plane: Plane
    window: RectangleAccess
    border: Border | None = None  # For a window that reaches outside the plane.
    rows: RowMap | None = None  # Narrows an access that may be anywhere.

    @classmethod
    def anywhere(cls, plane: Plane, rows: RowMap | None = None, row_bytes: int | None = None) -> PlaneAccess:
        """For a stage that computes its own addresses. `row_bytes` lets it read past the end of a row."""
        width = plane.row_bytes if row_bytes is None else row_bytes
        return cls(plane, RectangleAccess(0, 0, plane.height, width, scale_y=0, scale_x=0), rows=rows)

    @classmethod
    def in_step(cls, plane: Plane, height: int, columns: int, step: int) -> PlaneAccess:
        """For a stage of `height` by `columns`, each of whose steps touches its own share of the plane."""
        # Only the quotients are pinned, and those are the same at all sizes.
        scale_y = int(plane.height * _FINEST_SCALE // height) / _FINEST_SCALE
        scale_x = int(plane.row_bytes * _FINEST_SCALE // columns) / _FINEST_SCALE
        return cls(plane, RectangleAccess(0, 0, 1, times(step, scale_x), scale_y, scale_x))

    @classmethod
    def around(
        cls,
        plane: Plane,
        border: Border,
        extent: tuple[int, int],
        step: int,
        column_bytes: int,
        scale: float = 1,
    ) -> PlaneAccess:
        """Each of a step's columns reads the `extent` pixels around `scale` times its own position.

        A column is an element or a pixel, of `column_bytes`. `scale` is whole, or 1/2, 1/4 and so on.
        """
        (height, width), scale_x = extent, column_bytes * scale
        margin = width // 2 * border.pixel_bytes
        window = RectangleAccess(
            -(height // 2), -margin, height, times(step, scale_x) + 2 * margin, scale, scale_x
        )
        return cls(plane, window, border)

    @property
    def is_anywhere(self) -> bool:
        return not self.window.scale_y

    def rows_read(self, height: int) -> RowMap:
        """For an output of `height` rows."""
        if self.rows is not None:
            return self.rows
        window = self.window
        scale, divisor = float(window.scale_y).as_integer_ratio()
        top, bottom = window.y * divisor, (window.y + window.height) * divisor
        return RowMap(height, self.plane.height, scale, top, bottom, divisor)

    def fields(self, placed: Placed, step_columns: int) -> dict[str, Any]:
        """The C `image_access`."""
        plane, window, border, _ = self
        fields: dict[str, Any] = {"plane": (placed.start, plane.height, plane.row_bytes, placed.stride)}
        if self.is_anywhere:
            return fields | {"whole": True}
        y_scale, y_divisor = float(window.scale_y).as_integer_ratio()
        fields |= {
            "top": window.y,
            "left_bytes": window.x,
            "height": window.height,
            "width_bytes": window.width,
            "step_bytes": times(step_columns, window.scale_x),
            "y_scale": y_scale,
            "y_shift": y_divisor.bit_length() - 1,
            "writable_bytes": plane.row_bytes + placed.padding.right,
        }
        if border is None or not (window.y or window.x):
            return fields
        return fields | {
            "outside": border.outside,
            "pixel_bytes": border.pixel_bytes,
            "constant": list(border.constant * lib.CONSTANT_BYTES)[: lib.CONSTANT_BYTES],
            "fills_padding": plane.is_buffer,
        }


def channels_of(image: Value) -> int:
    return int(image.sizes[2]) if image.rank == 3 else 1


def constant_bytes(level: float, dtype: DType) -> list[int]:
    """A C `constant`: one element, repeated."""
    return list(np.full(lib.CONSTANT_BYTES // dtype.itemsize, level, dtype).tobytes())


def outside_mode(op: ops.Bordered) -> int:
    """The C `outside_mode`."""
    return int(_OUTSIDE.get(op.border, lib.OUTSIDE_CONSTANT))


def times(size: int, factor: float) -> int:
    """`size * factor`, with the factor in 256ths. It is done in integers, since a float would pin `size`."""
    return size * factor if isinstance(factor, int) else size * round(factor * 256) // 256
