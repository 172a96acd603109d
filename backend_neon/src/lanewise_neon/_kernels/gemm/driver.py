"""What kernels with float weights share: packing them, and cutting the work into blocks."""

from __future__ import annotations

from typing import NamedTuple

from lanewise_neon._device import Device
from lanewise_neon._link import (
    FLOAT_BYTES,
    ceil_div,
    round_up,
)

_LEVEL1_BLOCK_BYTES = 24 << 10  # Inputs and results of a block that is to stay in a 32 KiB cache.
_ITEMS_PER_THREAD = 4  # Enough to even out, when the items are large.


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
        return min(self.rows, self.item_rows * self.block_items)


def by_rows(rows: int, cols: int, unit: int, block_rows: int) -> Tiling:
    """Items of `unit` whole rows."""
    return Tiling(rows, cols, unit, cols, max(block_rows // unit, 1))


def by_panels(rows: int, cols: int, unit: int, block_rows: int, panel: int, threads: int) -> Tiling:
    """Items of one panel, and of as many rows as fit a block while every thread still gets several."""
    bands = ceil_div(rows, max(block_rows, unit))
    if threads > 1 and bands * ceil_div(cols, panel) < _ITEMS_PER_THREAD * threads:
        bands = round_up(bands, threads)
    return Tiling(rows, cols, round_up(ceil_div(rows, bands), unit), panel)


def tile_product(
    device: Device, rows: int, cols: int, depth: int, *, pixels: int = 1, read: int = 0
) -> Tiling:
    """Blocks for a product each of whose `rows` stands for `pixels` rows of A, which span `read` floats.

    Small weights stay in cache while short blocks of rows stream past them. Large ones stream past as many
    rows as stay in cache.
    """
    tile_rows = device.constant("gemm_mr")
    unit, read = ceil_div(tile_rows, pixels), max(read or depth, 1)
    few_rows = rows < _ITEMS_PER_THREAD * unit * device.threads
    if depth * cols * FLOAT_BYTES <= device.level2_bytes // 2 and not few_rows:
        block_rows = _LEVEL1_BLOCK_BYTES // ((read + pixels * cols) * FLOAT_BYTES)
        return by_rows(
            rows, cols, 1 if pixels > 1 else unit, max(block_rows, ceil_div(8 * tile_rows, pixels))
        )
    block_rows = max(device.level2_bytes * 2 // 5 // (read * FLOAT_BYTES), ceil_div(8 * tile_rows, pixels))
    return by_panels(rows, cols, unit, block_rows, device.constant("gemm_nr"), device.threads)
