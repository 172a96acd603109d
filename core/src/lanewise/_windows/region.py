"""Borders, valid regions and the layout of a padded tensor."""

from __future__ import annotations

import math
from typing import NamedTuple

from lanewise._errors import ModelError
from lanewise._ir.size import max_size, min_size


class BorderSize(NamedTuple):
    """Elements on each side of a plane: a stencil's reach, or a tensor's padding."""

    top: int = 0
    right: int = 0
    bottom: int = 0
    left: int = 0

    @classmethod
    def of(cls, vertical: int, horizontal: int | None = None) -> BorderSize:
        """The same on all sides, or on opposite sides."""
        horizontal = vertical if horizontal is None else horizontal
        return cls(vertical, horizontal, vertical, horizontal)

    def union(self, other: BorderSize) -> BorderSize:
        """The larger amount on each side."""
        return BorderSize(*map(max_size, self, other))


NO_BORDER = BorderSize()


class ValidRegion(NamedTuple):
    """The box of a tensor's elements that mean something."""

    anchor: tuple[int, ...]
    shape: tuple[int, ...]

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> ValidRegion:
        """All of a tensor of `shape`."""
        return cls((0,) * len(shape), shape)

    @classmethod
    def between(cls, starts: tuple[int, ...], ends: tuple[int, ...]) -> ValidRegion:
        """The box from `starts` up to `ends`. It is empty where an end comes before its start."""
        return cls(starts, tuple(max_size(0, end - start) for start, end in zip(starts, ends, strict=True)))

    @property
    def ends(self) -> tuple[int, ...]:
        """The first position beyond the box, along each axis."""
        return tuple(start + size for start, size in zip(self.anchor, self.shape, strict=True))

    def intersect(self, other: ValidRegion) -> ValidRegion:
        """The box that lies in both."""
        starts, ends = map(max_size, self.anchor, other.anchor), map(min_size, self.ends, other.ends)
        return self.between(tuple(starts), tuple(ends))


class PaddedLayout(NamedTuple):
    """A tensor of rank 2 or more, with padding around each of its planes."""

    shape: tuple[int, ...]
    item_bytes: int = 1
    padding: BorderSize = NO_BORDER
    resizable: bool = True  # False once it has memory, and always for a caller's buffer.

    def extended(self, padding: BorderSize) -> PaddedLayout:
        """This layout with at least `padding` on each side. It equals `self` if nothing grew."""
        if not self.resizable:
            raise ModelError("a tensor that has memory cannot be given more padding")
        return self._replace(padding=self.padding.union(padding))

    @property
    def padded_shape(self) -> tuple[int, ...]:
        """The shape with the padding included."""
        *planes, height, width = self.shape
        top, right, bottom, left = self.padding
        return (*planes, top + height + bottom, left + width + right)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        sizes = self.padded_shape
        return tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))

    @property
    def first_offset_bytes(self) -> int:
        """Where the first element lies, after the padding above it and to its left."""
        return (self.padding.top * self.padded_shape[-1] + self.padding.left) * self.item_bytes

    @property
    def total_bytes(self) -> int:
        """The size with the padding included."""
        return math.prod(self.padded_shape) * self.item_bytes
