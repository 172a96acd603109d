"""The tilings that a device can run, and an estimate of which is quickest."""

from __future__ import annotations

from lanewise_cl._device import Traits
from lanewise_cl._kernels.product import Product, Tile, Tiling

LAUNCH_SECONDS = 4e-6
DIRECT = (Tile(4, 4), Tile(4, 8), Tile(1, 4))
TILED = (Tile(8, 8, 128, 128, 16), Tile(4, 4, 32, 32, 16, 4))


def candidates(product: Product, traits: Traits) -> list[Tiling]:
    return [Tiling(tile) for tile in DIRECT]


def likeliest(product: Product, traits: Traits) -> Tiling:
    return Tiling(TILED[1] if traits.local_bytes else DIRECT[0])
