"""Cuts the result of a GEMM into items of work for threads, and into blocks for the cache."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.plugin import max_size, min_size
from lanewise_neon._link import ceil_div, is_less, round_up

ITEMS_PER_THREAD = 4  # Enough to even out, when the items are large.


class Tiling(NamedTuple):
    """The C `tiling`."""

    rows: int
    cols: int
    item_rows: int
    item_cols: int
    block_items: int = 1

    @property
    def items(self) -> int:
        """For one matrix of the stack."""
        return ceil_div(self.rows, self.item_rows) * ceil_div(self.cols, self.item_cols)

    @property
    def block_rows(self) -> int:
        return min_size(self.rows, self.item_rows * self.block_items)


def either(flag: int, if_set: Tiling, if_clear: Tiling) -> Tiling:
    """Chooses by a flag from `is_less`, so that one template tiles each shape as its own plan would."""
    return Tiling(*(b + flag * (a - b) for a, b in zip(if_set, if_clear, strict=True)))


def by_rows(rows: int, cols: int, unit: int, block_rows: int) -> Tiling:
    """Items of `unit` whole rows."""
    return Tiling(rows, cols, unit, cols, max_size(block_rows // unit, 1))


def by_panels(rows: int, cols: int, unit: int, block_rows: int, panel: int, threads: int) -> Tiling:
    """Items of one panel, and of as many rows as fit a block while every thread still gets several."""
    bands = ceil_div(rows, max_size(block_rows, unit))
    if threads > 1:
        has_few = is_less(bands * ceil_div(cols, panel), ITEMS_PER_THREAD * threads)
        bands += has_few * (round_up(bands, threads) - bands)
    return Tiling(rows, cols, round_up(ceil_div(rows, bands), unit), panel)
