"""Rank filters: each result is the least, the greatest or the median of the pixels around it."""

from __future__ import annotations

import numpy as np

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, TRAIT, Array
from .image import IMAGE_TYPES, SizedStencil, Stencil


class RankFilter(Stencil, domain=TRAIT):
    """Sorts the pixels under `footprint`, and takes the one at `rank`. If any is NaN, so is the result."""

    accepts = IMAGE_TYPES

    @property
    def footprint(self) -> Array:
        """The pixels of the `extent` that count, as bools. It is centred, and not flipped."""
        return np.ones(self.extent, bool)

    @property
    def count(self) -> int:
        """The number of pixels in the footprint."""
        return int(self.footprint.sum())

    @property
    def rank(self) -> int:
        """0, `count - 1` or `count // 2`."""
        raise NotImplementedError


class Erode(SizedStencil, RankFilter, domain=LANEWISE):
    """The minimum of the `size` pixels around each."""

    @property
    def rank(self) -> int:
        return 0


class Dilate(SizedStencil, RankFilter, domain=LANEWISE):
    """The maximum of the `size` pixels around each."""

    @property
    def rank(self) -> int:
        return self.count - 1


class Median(SizedStencil, RankFilter, domain=LANEWISE):
    """The median of the `size` pixels around each."""

    @property
    def rank(self) -> int:
        return self.count // 2


class ShapedRank(RankFilter, domain=LANEWISE):
    """The `statistic` of the pixels where `mask` is true. An even count has the upper of its two medians."""

    mask: tuple[tuple[bool, ...], ...]
    statistic: str

    def __post_init__(self) -> None:
        if len(set(map(len, self.mask))) != 1 or not any(map(any, self.mask)):
            raise ModelError("a mask must have rows of one length, and be true somewhere")
        super().__post_init__()
        checks.expect_choice("statistic", self.statistic, ("minimum", "maximum", "median"))

    @property
    def extent(self) -> tuple[int, int]:
        return len(self.mask), len(self.mask[0])

    @property
    def footprint(self) -> Array:
        return np.array(self.mask, bool)

    @property
    def rank(self) -> int:
        return {"minimum": 0, "maximum": self.count - 1, "median": self.count // 2}[self.statistic]
