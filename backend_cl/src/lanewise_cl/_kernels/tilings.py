"""The tilings that a device can run, and an estimate of which is quickest."""

from __future__ import annotations

import math
from functools import lru_cache

from lanewise_cl._device import Traits
from lanewise_cl._kernels.product import Product, Tile, Tiling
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
"""Every tile costs programs. On an H200, the best of these is within 2.5% of the best of 23, on average."""

_PARTS = (1, 2, 4, 8, 16)
_LEAST_PART_DEPTH = 64
_ITEMS_TO_FILL_A_UNIT = 1024

# In seconds, fitted to 126 layers of CNNs and transformers at batches 1, 4 and 32 on an H200.
_MULTIPLY_ADD = 4.5e-12  # On one compute unit, as are the next two.
_FETCH = 6.7e-11
_STORE = 1.1e-10
_STEP_LATENCY = 2.6e-7  # From asking for a step's operands to having them in local memory.
_OWN_MULTIPLY_ADD = 3.2e-10  # For a work-item that has its unit to itself.
_SECOND_LAUNCH = 1e-5
_PARTIAL_SUM = 3.3e-13


def candidates(product: Product, traits: Traits) -> list[Tiling]:
    fitting = [
        tile
        for tile in TILED
        if tile.local_bytes <= traits.local_bytes and tile.items * tile.teams <= traits.most_work_items
    ]
    return [
        Tiling(tile, parts)
        for tile in (*fitting, *DIRECT)
        for parts in _PARTS
        if parts == 1 or _is_worth_splitting(product, tile, parts, traits)
    ]


@lru_cache(maxsize=1024)
def likeliest(product: Product, traits: Traits) -> Tiling:
    choices = candidates(product, traits)
    if tiled := [tiling for tiling in choices if tiling.tile.depth]:
        return min(tiled, key=lambda tiling: _estimated_seconds(product, tiling, traits))
    tile = DIRECT[product.rows == 1]
    return max(tiling for tiling in choices if tiling.tile == tile)


def _is_worth_splitting(product: Product, tile: Tile, parts: int, traits: Traits) -> bool:
    """Whether the parts are long enough, and the device had room for more work-items."""
    across, down = ceil_div(product.cols, tile.item_cols), ceil_div(product.rows, tile.item_rows)
    items = across * down * product.batch * tile.teams * parts
    is_long = product.depth >= parts * max(_LEAST_PART_DEPTH, tile.depth * tile.teams)
    return is_long and items <= traits.compute_units * _ITEMS_TO_FILL_A_UNIT


def _estimated_seconds(product: Product, tiling: Tiling, traits: Traits) -> float:
    """A unit is held up by its throughput if it has many groups, and by one group's latency if few."""
    tile, parts = tiling
    groups = ceil_div(product.rows, tile.rows) * ceil_div(product.cols, tile.cols) * product.batch * parts
    steps = ceil_div(product.depth, parts * tile.teams * tile.depth)
    outputs = tile.rows * tile.cols
    step = tile.depth * (outputs * _MULTIPLY_ADD + (tile.rows + tile.cols) * _FETCH)
    busy = ceil_div(groups, traits.compute_units) * tile.teams * (steps * step + outputs * _STORE)
    waiting = steps * (_STEP_LATENCY + tile.depth * tile.item_rows * tile.item_cols * _OWN_MULTIPLY_ADD)
    adding = _SECOND_LAUNCH + parts * product.batch * product.rows * product.cols * _PARTIAL_SUM
    return math.hypot(busy, waiting) + (adding if parts > 1 else 0)
