"""3x3 convolution by Winograd's minimal filtering, and the cost model that decides when."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Call, Node, Op, WindowAxis, hint, is_a, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.tiling import by_panels, by_rows, either
from lanewise_neon._kernels.gemm.weights import WeightedKernel
from lanewise_neon._kernels.sliding import window_params
from lanewise_neon._link import FLOAT_BYTES, Address, Linker, Step, ceil_div, is_less, round_up

_MULTIPLY_COST = 10  # Costs are in tenths of a vector multiply-add in the float tile.
_MIN_CHANNELS = 8  # With fewer, the GEMMs are too short to reach their peak.
_LARGE_FILTER_COUNT = 128 * 128


class _Costs(NamedTuple):
    transform: Mapping[int, int]  # By size: for each point of a tile and each vector of channels, in or out.
    streamed_float: int  # For each float of weights, which come from memory.


_X86_COSTS = _Costs({2: 45, 4: 45}, 7)  # As measured on Zen 4, whose memory gave about 20 GB/s.
# By the core's schedule. The transforms are from `python -m benchmarks pipelines`, with Neoverse N1 for all
# out-of-order cores. That model has no memory, so a board's is taken to give 2 bytes for each multiply-add.
_ARM_COSTS = {
    "a53": _Costs({2: 40, 4: 101}, 20),
    "a55": _Costs({2: 67, 4: 130}, 20),
    None: _Costs({2: 34, 4: 82}, 20),
}


def is_winograd_shaped(node: Node[Op]) -> bool:
    """Whether a node is a convolution that might use this algorithm, depending on its image."""
    op, weights = node.op, node.input(1)
    if not (is_a(op, ops.Conv) and weights and weights.is_constant and weights.element == np.float32):
        return False
    is_plain = weights.sizes[2:] == (3, 3) and {op.group, *op.strides, *op.dilations} == {1}
    return is_plain and min(weights.sizes[:2]) >= _MIN_CHANNELS


def best_tile_size(conv: Node[ops.Conv], device: Device, down: WindowAxis, across: WindowAxis) -> int:
    """2 or 4 for the side of a tile, or 0 if the direct algorithm is cheaper.

    The size of the weights rules out one of the three, so a model whose input changes size packs them
    in at most two forms.
    """
    if not is_winograd_shaped(conv):
        return 0
    cols, channels = conv.inputs[1].sizes[:2]
    sizes = (2, 4) if cols * channels > _LARGE_FILTER_COUNT else (0, 4)
    result = hint(conv.output.sizes[0]), hint(down.output), hint(across.output)
    return min(sizes, key=lambda size: _cost(conv, device, _tile_count(*result, size or 1), size))


def _tile_count(batch: int, height: int, width: int, size: int) -> int:
    return batch * ceil_div(height, size) * ceil_div(width, size)


def _cost(conv: Node[ops.Conv], device: Device, tiles: int, size: int) -> int:
    lanes, (cols, channels) = device.constant("lanes"), conv.inputs[1].sizes[:2]
    costs = _ARM_COSTS[device.schedule] if device.base_isa == "neon" else _X86_COSTS
    points: int = (size + 2) ** 2 if size else 9
    multiplications: int = channels * max_size(
        tiles * ceil_div(cols, lanes) * _MULTIPLY_COST, cols * costs.streamed_float
    )
    transforms: int = (
        tiles * (ceil_div(channels, lanes) + ceil_div(cols, lanes)) * costs.transform[size] if size else 0
    )
    return points * (multiplications + transforms)


class Winograd(WeightedKernel[ops.Conv]):
    def __init__(
        self, node: Node[Op], device: Device, down: WindowAxis, across: WindowAxis, size: int
    ) -> None:
        super().__init__(node, device)
        self.name = f"conv_winograd_{size}x{size}_f32"
        self.form = f"winograd {size}"
        self._down, self._across, self._size = down, across, size
        self._cols, self._channels = node.inputs[1].sizes[:2]
        lanes, slab = map(device.constant, ("lanes", "winograd_cols"))
        unit = device.microkernel("f32").rows
        points = (size + 2) ** 2
        self._shape = {"size": size, "channels": self._channels, "cols": self._cols}
        self.packed_bytes = device.size("winograd_packed_bytes", **self._shape)

        tiles = max_size(_tile_count(node.output.sizes[0], down.output, across.output, size), 1)
        tile_floats = round_up(self._channels, lanes) + min(slab, round_up(self._cols, lanes))
        # Each block streams all the weights, so it has four tiles of rows, however small the cache.
        block = max(device.level2_bytes // 3 // (points * tile_floats * FLOAT_BYTES), 4 * unit)
        # Threads with bands of their own would each stream them too, so they share slabs if those suffice.
        slabs = ceil_div(self._cols, slab)
        bands = 1 if slabs % device.threads == 0 and slabs >= 2 * device.threads else device.threads
        self._tiles = either(
            is_less(tiles, 2 * block * device.threads),
            by_panels(tiles, self._cols, 1, block + unit, slab, bands),
            by_rows(tiles, self._cols, unit, block),
        )

    def thread_bytes(self) -> int:
        window = {"channels": self._channels}
        return self.device.size("winograd_scratch_bytes", window=window, size=self._size, tiles=self._tiles)

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        params = linker.params("pack_winograd_params", weights=sources[0], packed=packed, **self._shape)
        slabs = ceil_div(self._cols, self.device.constant("winograd_cols"))
        return Step("pack_winograd", params, slabs, self.packed_bytes // FLOAT_BYTES)

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        params = linker.params(
            "winograd_params",
            window=window_params(call, linker, self._channels, self._down, self._across),
            weights=packed,
            size=self._size,
            tiles=self._tiles,
            tile=self.device.microkernel("f32").function,
            after=self.epilogue.params(call, linker),
        )
        cycles = _cost(self.anchor, self.device, self._tiles.rows, self._size) // _MULTIPLY_COST
        return Step("winograd", params, self._tiles.items, cycles)
