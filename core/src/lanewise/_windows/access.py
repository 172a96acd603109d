"""What one step of a window touches in a tensor, and what follows from that."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from lanewise._errors import ModelError
from lanewise._ir.record import Record
from lanewise._ir.size import max_size, min_size
from lanewise._windows.region import NO_BORDER, BorderSize, PaddedLayout, ValidRegion
from lanewise._windows.window import Span, Window

_MAX_EXACT_DENOMINATOR = 1 << 10


class AccessWindow(ABC):
    """The elements of one operand that each step of a kernel's `Window` touches."""

    @abstractmethod
    def touched(self, window: Window) -> tuple[range, range]:
        """The rows and the columns that all of `window` touches. They may lie outside the tensor."""

    @abstractmethod
    def shrink_window(self, window: Window, layout: PaddedLayout) -> Window:
        """The steps of `window` that stay within a tensor that cannot grow. The rest need an edge path."""

    @abstractmethod
    def valid_region(
        self, window: Window, source: ValidRegion, border: BorderSize = NO_BORDER
    ) -> ValidRegion:
        """What is valid in the output, given the input's region and the border that is undefined."""

    def grow_padding(self, window: Window, layout: PaddedLayout) -> PaddedLayout:
        """`layout` with room for all that `window` touches, if it is resizable."""
        if not (layout.resizable and window.iterations):
            return layout
        (top, bottom), (left, right) = self._bounds(window)
        height, width = layout.shape[-2:]
        return layout.extended(BorderSize(-top, right - width, bottom - height, -left))

    def _bounds(self, window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
        """The ends of what is `touched`. Unlike a `range`, they can be traced sizes."""
        rows, columns = self.touched(window)
        return (rows.start, rows.stop), (columns.start, columns.stop)


class _Reach(NamedTuple):
    """Along one axis, position `i` touches `size` elements from `i * scale + offset`.

    A scale such as 3 or 1/2 is applied in integers, since a float would pin a traced size.
    """

    offset: int
    size: int
    scale: float

    def first(self, position: int) -> int:
        numerator, denominator = float(self.scale).as_integer_ratio()
        if denominator > _MAX_EXACT_DENOMINATOR:
            return math.floor(position * self.scale) + self.offset
        return position * numerator // denominator + self.offset

    def steps_over(self, elements: int, step: int) -> int:
        """The fewest steps that move on by so many elements."""
        numerator, denominator = float(self.scale).as_integer_ratio()
        if denominator > _MAX_EXACT_DENOMINATOR:
            return max(0, math.ceil(elements / (step * self.scale)))
        return -(-max_size(0, elements) * denominator // (step * numerator))

    def bounds(self, span: Span) -> tuple[int, int]:
        return self.first(span.start), self.first(span.end - span.step) + self.size

    def within(self, span: Span, low: int, high: int) -> Span:
        first, stop = self.bounds(span)
        if not (self.scale and span.step):
            return span if low <= first and stop <= high else Span(span.start, span.start, span.step)
        start = min_size(span.end, span.start + span.step * self.steps_over(low - first, span.step))
        end = max_size(start, span.end - span.step * self.steps_over(stop - high, span.step))
        return Span(start, end, span.step)

    def valid(self, span: Span, low: int, high: int) -> tuple[int, int]:
        first, stop = self.bounds(span)
        return max_size(first, low + self.offset), min_size(high, stop - self.offset)


class RectangleAccess(AccessWindow, Record):
    """Position (j, i) touches `height` by `width` elements from `(j * scale_y + y, i * scale_x + x)`."""

    y: int
    x: int
    height: int
    width: int
    scale_y: float = 1
    scale_x: float = 1

    def __post_init__(self) -> None:
        if any(number < 0 for number in (self.height, self.width, self.scale_y, self.scale_x)):
            raise ModelError(f"{self} has a negative size or scale")

    @classmethod
    def horizontal(cls, x: int, width: int, scale_x: float = 1) -> RectangleAccess:
        """`width` elements of one row."""
        return cls(0, x, 1, width, 1, scale_x)

    @classmethod
    def vertical(cls, y: int, height: int, scale_y: float = 1) -> RectangleAccess:
        """`height` elements of one column."""
        return cls(y, 0, height, 1, scale_y, 1)

    @property
    def _rows(self) -> _Reach:
        return _Reach(self.y, self.height, self.scale_y)

    @property
    def _columns(self) -> _Reach:
        return _Reach(self.x, self.width, self.scale_x)

    def touched(self, window: Window) -> tuple[range, range]:
        """The rows and the columns from the first step's rectangle to the last's."""
        rows, columns = self._bounds(window)
        return range(*rows), range(*columns)

    def _bounds(self, window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
        return self._rows.bounds(window.y), self._columns.bounds(window.x)

    def shrink_window(self, window: Window, layout: PaddedLayout) -> Window:
        """`window` less the steps at its edges whose rectangles reach beyond a fixed layout's padding."""
        if layout.resizable:
            return window
        (height, width), room = layout.shape[-2:], layout.padding
        return window.with_plane(
            self._rows.within(window.y, -room.top, height + room.bottom),
            self._columns.within(window.x, -room.left, width + room.right),
        )

    def valid_region(
        self, window: Window, source: ValidRegion, border: BorderSize = NO_BORDER
    ) -> ValidRegion:
        """What the steps cover of `source`, less its undefined `border`."""
        (top, left), (bottom, right) = source.anchor[-2:], source.ends[-2:]
        planes = zip(window.spans[:-2], source.anchor, source.ends, strict=False)
        starts, ends = zip(
            *((max_size(span.start, start), min_size(span.end, end)) for span, start, end in planes),
            self._rows.valid(window.y, top + border.top, bottom - border.bottom),
            self._columns.valid(window.x, left + border.left, right - border.right),
            strict=True,
        )
        return ValidRegion.between(starts, ends)


class TransposedAccess(AccessWindow, Record):
    """A `rectangle` whose rows follow the window's x, and whose columns follow its y."""

    rectangle: RectangleAccess

    def touched(self, window: Window) -> tuple[range, range]:
        """The rectangle's, with the window's x and y exchanged."""
        return self.rectangle.touched(_transposed(window))

    def _bounds(self, window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
        return self.rectangle._bounds(_transposed(window))

    def shrink_window(self, window: Window, layout: PaddedLayout) -> Window:
        """The rectangle's, with the window's x and y exchanged."""
        return _transposed(self.rectangle.shrink_window(_transposed(window), layout))

    def valid_region(
        self, window: Window, source: ValidRegion, border: BorderSize = NO_BORDER
    ) -> ValidRegion:
        """The rectangle's, with x and y exchanged in the window, the source and the border."""
        source = ValidRegion(*((*axes[:-2], axes[-1], axes[-2]) for axes in source))
        border = BorderSize(border.left, border.bottom, border.right, border.top)
        return self.rectangle.valid_region(_transposed(window), source, border)


def _transposed(window: Window) -> Window:
    return window.with_plane(window.x, window.y)


class StaticAccess(AccessWindow, Record):
    """Every step may touch the same `rows` and `columns`, as a warp does in its source."""

    rows: range
    columns: range

    def touched(self, window: Window) -> tuple[range, range]:
        """`rows` and `columns`, whatever the window."""
        return self.rows, self.columns

    def shrink_window(self, window: Window, layout: PaddedLayout) -> Window:
        """All of `window` if the layout has or can get the room, and otherwise no step at all."""
        if (
            layout.resizable
            or self.grow_padding(window, layout._replace(resizable=True)).padding == layout.padding
        ):
            return window
        return Window((Span(0, 0),) * len(window.spans))

    def valid_region(
        self, window: Window, source: ValidRegion, border: BorderSize = NO_BORDER
    ) -> ValidRegion:
        """The part of `source` that lies within `rows` and `columns`."""
        starts = (*source.anchor[:-2], self.rows.start, self.columns.start)
        return source.intersect(
            ValidRegion.between(starts, (*source.ends[:-2], self.rows.stop, self.columns.stop))
        )


def fit_window(
    window: Window, operands: Sequence[tuple[AccessWindow, PaddedLayout]]
) -> tuple[Window, list[PaddedLayout]]:
    """Shrink `window` for the tensors that cannot grow, and only then pad the others for what is left."""
    for access, layout in operands:
        window = access.shrink_window(window, layout)
    return window, [access.grow_padding(window, layout) for access, layout in operands]
