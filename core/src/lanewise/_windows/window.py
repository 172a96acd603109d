"""The positions at which a kernel's body runs."""

from __future__ import annotations

import math

from lanewise._errors import ModelError
from lanewise._ir.record import Record
from lanewise._ir.size import max_size, min_size
from lanewise._windows.region import NO_BORDER, BorderSize, ValidRegion


class Span(Record):
    """One axis of a window: whole steps from `start` up to `end`. A step of 0 stays put, to broadcast."""

    start: int = 0
    end: int = 1
    step: int = 1

    def __post_init__(self) -> None:
        length = self.end - self.start
        if length < 0 or self.step < 0 or (length % self.step if self.step else length):
            raise ModelError(f"{self} does not go forward in whole steps")

    @classmethod
    def covering(cls, start: int, length: int, step: int) -> Span:
        """The fewest steps that cover `length` elements. The last may overshoot."""
        return cls(start, start + -(-max_size(0, length) // step) * step, step)

    @property
    def iterations(self) -> int:
        """The number of steps."""
        return (self.end - self.start) // self.step if self.step else 0

    def split(self, part: int, parts: int) -> Span:
        """One of `parts` runs of steps. The first ones take what does not divide evenly."""
        each, extra = divmod(self.iterations, parts)
        first, last = (index * each + min_size(index, extra) for index in (part, part + 1))
        return Span(self.start + first * self.step, self.start + last * self.step, self.step)


class Window(Record):
    """A span for each axis. The last, x, is the innermost loop."""

    spans: tuple[Span, ...]

    @classmethod
    def maximum(
        cls, region: ValidRegion, steps: tuple[int, int] = (1, 1), skip: BorderSize = NO_BORDER
    ) -> Window:
        """The window over `region` less the border to `skip`, in `steps` along y and x.

        A negative side takes in that much of the border, as the first pass of a separable filter must.
        """
        *first_planes, top, left = region.anchor
        *planes, height, width = region.shape
        outer = (
            Span(first, first + max_size(1, size)) for first, size in zip(first_planes, planes, strict=True)
        )
        y = Span.covering(top + skip.top, height - skip.top - skip.bottom, steps[0])
        x = Span.covering(left + skip.left, width - skip.left - skip.right, steps[1])
        return cls((*outer, y, x))

    @property
    def y(self) -> Span:
        """The span of the rows."""
        return self.spans[-2]

    @property
    def x(self) -> Span:
        """The span of the columns."""
        return self.spans[-1]

    @property
    def iterations(self) -> int:
        """The number of positions."""
        return math.prod(span.iterations for span in self.spans)

    def with_plane(self, y: Span, x: Span) -> Window:
        """This window with other spans for its rows and columns."""
        return Window((*self.spans[:-2], y, x))

    def split(self, axis: int, part: int, parts: int) -> Window:
        """The share of one of `parts` threads or strips."""
        spans = list(self.spans)
        spans[axis] = spans[axis].split(part, parts)
        return Window(tuple(spans))

    def collapse(self, full: Window, first: int, last: int) -> Window:
        """Merge the axes from `first` to `last` into `last`, or return `self` unless they cover `full`'s."""
        merged = self.spans[first : last + 1]
        if merged != full.spans[first : last + 1] or any(span.start or span.step > 1 for span in merged):
            return self
        product = Span(0, math.prod(span.end for span in merged))
        return Window((*self.spans[:first], *[Span()] * (last - first), product, *self.spans[last + 1 :]))

    def broadcast(self, shape: tuple[int, ...]) -> Window:
        """The window of an operand of `shape`, which stays put along its axes of size 1."""
        pairs = zip(self.spans, shape, strict=True)
        return Window(tuple(Span(0, 0, 0) if size == 1 else span for span, size in pairs))
