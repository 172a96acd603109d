"""The padding that a kernel needs, in closed form. It shares no arithmetic with the access windows."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from lanewise._windows.region import BorderSize


@dataclass(frozen=True)
class PaddingCalculator:
    """A row of `size` elements, of which each step processes `processed`.

    A step touches `accessed` elements (by default `processed`), starting `offset` from its position.
    `border` is the stencil's radius. Under `mode="valid"` the steps skip it; other modes fill it.
    """

    size: int
    processed: int
    _: KW_ONLY
    accessed: int | None = None
    offset: int = 0
    border: int = 0
    mode: str = "valid"

    def required_padding(self, *, include_border: bool | None = None) -> BorderSize:
        """By default the border is included for a tensor that is read before the step's position."""
        skipped = self.border if self.mode == "valid" else 0
        steps = -((2 * skipped - self.size) // self.processed)
        accessed = self.processed if self.accessed is None else self.accessed
        right = (steps - 1) * self.processed + accessed - self.size + skipped + self.offset
        included = self.offset < 0 if include_border is None else include_border
        around = max(0, self.border) if included and self.mode != "valid" else 0
        return BorderSize(around, max(0, right), around, around)
