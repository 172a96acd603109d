"""3x3 convolution by Winograd's minimal filtering, and the cost model that decides when."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.plugin import Call, Node, WindowAxis
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.driver import by_panels, by_rows
from lanewise_neon._kernels.gemm.weights import WeightedKernel
from lanewise_neon._kernels.sliding import window_params
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, Step, ceil_div, round_up

# Costs are in vector multiply-adds, as measured on Zen 4.
_TRANSFORM_COST = 4.5  # For each point of a tile and each vector of channels, in or out.
_STREAMED_FLOAT_COST = 0.7  # For each float of weights, which come from memory at about 20 GB/s.
_FEWEST_CHANNELS = 8  # With fewer the products are too short to reach their peak.
_LARGE_FILTER_COUNT = 128 * 128
_SKEW = 16  # As in winograd.c.


def is_winograd_shaped(node: Node[Any]) -> bool:
    """Whether a node is a convolution that might use this algorithm, depending on its image."""
    op, weights = node.op, node.input(1)
    if op.full_name != "Conv" or not (weights and weights.is_constant and weights.element == np.float32):
        return False
    is_plain = weights.sizes[2:] == (3, 3) and {op.group, *op.strides, *op.dilations} == {1}
    return is_plain and min(weights.sizes[:2]) >= _FEWEST_CHANNELS


def best_tile_size(conv: Node[Any], device: Device, down: WindowAxis, across: WindowAxis) -> int:
    """2 or 4 for the side of a tile, or 0 if the direct algorithm is cheaper.

    The weights' own size leaves two of the three in the running, so no shape can add a third packed form.
    """
    if not is_winograd_shaped(conv):
        return 0
    cols, channels = conv.inputs[1].sizes[:2]
    sizes = (2, 4) if cols * channels > _LARGE_FILTER_COUNT else (0, 4)
    return min(sizes, key=lambda size: _cost(conv, device, down, across, size))


def _cost(conv: Node[Any], device: Device, down: WindowAxis, across: WindowAxis, size: int) -> float:
    lanes, (cols, channels) = device.constant("lanes"), conv.inputs[1].sizes[:2]
    tiles = conv.output.sizes[0] * ceil_div(down.output, size or 1) * ceil_div(across.output, size or 1)
    points = (size + 2) ** 2 if size else 9
    products = max(tiles * channels * ceil_div(cols, lanes), channels * cols * _STREAMED_FLOAT_COST)
    transforms = tiles * (ceil_div(channels, lanes) + ceil_div(cols, lanes)) * _TRANSFORM_COST if size else 0
    return float(points * (products + transforms))


class Winograd(WeightedKernel):
    def __init__(
        self, node: Node[Any], device: Device, down: WindowAxis, across: WindowAxis, size: int
    ) -> None:
        super().__init__(node, device)
        self.name = f"conv_winograd_{size}x{size}_f32"
        self.form = f"winograd {size}"
        self._down, self._across, self._size = down, across, size
        self._cols, self._channels = node.inputs[1].sizes[:2]
        lanes, slab, unit = map(device.constant, ("lanes", "winograd_cols", "gemm_mr"))
        points = (size + 2) ** 2
        self.packed_floats = points * self._channels * round_up(self._cols, lanes)

        tiles = max(node.output.sizes[0] * ceil_div(down.output, size) * ceil_div(across.output, size), 1)
        tile_floats = round_up(self._channels, lanes) + min(slab, round_up(self._cols, lanes))
        # Each block streams all the weights, so it has four tiles of rows, however small the cache.
        block = max(device.level2_bytes // 3 // (points * tile_floats * FLOAT_BYTES), 4 * unit)
        if tiles >= 2 * block * device.threads:
            self._tiles = by_rows(tiles, self._cols, unit, block)
        else:
            self._tiles = by_panels(tiles, self._cols, 1, block + unit, slab, device.threads)
        self.thread_floats = round_up(self._channels, lanes) + points * (
            self._tiles.block_rows * tile_floats + 2 * _SKEW
        )

    def pack_step(self, linker: Linker, source: Address, packed: Address, in_other_order: bool) -> Step:
        shape = {"size": self._size, "channels": self._channels, "cols": self._cols}
        params = linker.params("pack_winograd_params", weights=source, packed=packed, **shape)
        slabs = ceil_div(self._cols, self.device.constant("winograd_cols"))
        return Step("pack_winograd", params, slabs, self.packed_floats)

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        params = linker.params(
            "winograd_params",
            window=window_params(call, linker, self._channels, self._down, self._across),
            weights=packed,
            size=self._size,
            tiles=self._tiles,
            after=self.epilogue.params(call, linker),
        )
        cycles = int(_cost(self.anchor, self.device, self._down, self._across, self._size))
        return Step("winograd", params, self._tiles.items, cycles)
