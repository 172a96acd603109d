"""The tilings that a device can run, and an estimate of which is quickest."""

from __future__ import annotations

import math
from functools import lru_cache

from lanewise_cl._device import Hardware
from lanewise_cl._kernels.gemm.driver import GemmShape, Tile, Tiling
from lanewise_cl._launch import ceil_div

DIRECT = (Tile(4, 4), Tile(1, 4), Tile(4, 8))
TILED = (
    Tile(8, 8, rows=128, cols=64, depth=16),
    Tile(8, 4, rows=128, cols=32, depth=8),
    Tile(8, 4, rows=64, cols=64, depth=16),
    Tile(8, 4, rows=64, cols=32, depth=16, teams=2),
    Tile(4, 4, rows=32, cols=32, depth=16, teams=2),
    Tile(4, 4, rows=16, cols=32, depth=16, teams=4),
    Tile(4, 4, rows=16, cols=16, depth=16, teams=8),
)
"""Few, as each needs programs of its own. On an H200, the best averages within 2.5% of the best of 23."""

_PARTS = (1, 2, 4, 8, 16)
_MIN_PART_DEPTH = 64
_ITEMS_TO_FILL_A_UNIT = 1024

# In seconds, fitted to 126 layers of CNNs and transformers at batches 1, 4 and 32 on an H200.
_MULTIPLY_ADD = 4.5e-12  # On one compute unit, as are the next two.
_FETCH = 6.7e-11
_STORE = 1.1e-10
_STEP_LATENCY = 2.6e-7  # From asking for a step's operands to having them in local memory.
_OWN_MULTIPLY_ADD = 3.2e-10  # For a work-item that has its unit to itself.
_SECOND_LAUNCH = 1e-5
_PARTIAL_SUM = 3.3e-13


def candidates(gemm: GemmShape, hardware: Hardware) -> list[Tiling]:
    fitting = [
        tile
        for tile in TILED
        if tile.local_bytes <= hardware.local_bytes and tile.items * tile.teams <= hardware.max_work_items
    ]
    return [
        Tiling(tile, parts)
        for tile in (*fitting, *DIRECT)
        for parts in _PARTS
        if parts == 1 or _is_worth_splitting(gemm, tile, parts, hardware)
    ]


@lru_cache(maxsize=1024)
def estimated_best(gemm: GemmShape, hardware: Hardware) -> Tiling:
    choices = candidates(gemm, hardware)
    if tiled := [tiling for tiling in choices if tiling.tile.depth]:
        return min(tiled, key=lambda tiling: _estimated_seconds(gemm, tiling, hardware))
    tile = DIRECT[gemm.rows == 1]
    return max(tiling for tiling in choices if tiling.tile == tile)


def _is_worth_splitting(gemm: GemmShape, tile: Tile, parts: int, hardware: Hardware) -> bool:
    """Whether the parts are long enough, and the device had room for more work-items."""
    across, down = ceil_div(gemm.cols, tile.item_cols), ceil_div(gemm.rows, tile.item_rows)
    items = across * down * gemm.batch * tile.teams * parts
    is_long = gemm.depth >= parts * max(_MIN_PART_DEPTH, tile.depth * tile.teams)
    return is_long and items <= hardware.compute_units * _ITEMS_TO_FILL_A_UNIT


def _estimated_seconds(gemm: GemmShape, tiling: Tiling, hardware: Hardware) -> float:
    """A unit is held up by its throughput if it has many groups, and by one group's latency if few."""
    tile, parts = tiling
    groups = ceil_div(gemm.rows, tile.rows) * ceil_div(gemm.cols, tile.cols) * gemm.batch * parts
    steps = ceil_div(gemm.depth, parts * tile.teams * tile.depth)
    outputs = tile.rows * tile.cols
    step = tile.depth * (outputs * _MULTIPLY_ADD + (tile.rows + tile.cols) * _FETCH)
    busy = ceil_div(groups, hardware.compute_units) * tile.teams * (steps * step + outputs * _STORE)
    waiting = steps * (_STEP_LATENCY + tile.depth * tile.item_rows * tile.item_cols * _OWN_MULTIPLY_ADD)
    adding = _SECOND_LAUNCH + parts * gemm.batch * gemm.rows * gemm.cols * _PARTIAL_SUM
    return math.hypot(busy, waiting) + (adding if parts > 1 else 0)
