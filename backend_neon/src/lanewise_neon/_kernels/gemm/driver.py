"""What kernels with float weights share: packing them, and cutting the work into blocks."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Operand, Value, Weights, anchor_of
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain, Term
from lanewise_neon._kernels.gemm.epilogue import Epilogue
from lanewise_neon._link import (
    Address,
    Linker,
    NativeKernel,
    Step,
    ceil_div,
    round_up,
    run_now,
    scratch_bytes,
)

FLOAT_BYTES = 4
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


def vector_cycles(device: Device, operations: int) -> int:
    """A `Step`'s cost, at one vector a cycle."""
    return operations // device.constant("lanes")


class WeightedKernel(NativeKernel):
    """Packs input 1: once if it is a constant, and otherwise into scratch on every run. Input 2 is a bias."""

    form: str  # Names the packed layout.
    packed_floats: int
    thread_floats = 0  # Each thread's scratch.
    other_order: tuple[int, ...] = ()  # An order of the weights' axes that `pack_step` can read as well.

    def __init__(self, node: Node[Any], device: Device, *, takes_addend: bool = True) -> None:
        self.node, self.anchor, self.device = node, anchor_of(node), device
        bias = [Term("add", 2)] if self.anchor.input(2) else []
        self.epilogue = Epilogue(node, Chain(node, before=bias), takes_addend=takes_addend)
        self._weights: Value = node.inputs[1]
        self._packed: Operand | None = None

    def pack_step(self, linker: Linker, source: Address, packed: Address, in_other_order: bool) -> Step:
        raise NotImplementedError

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        raise NotImplementedError

    def strided(self) -> list[Value]:
        """The operands whose rows may have gaps between them."""
        return [self.node.inputs[0], self.node.output]

    def configure(self) -> Needs:
        inputs, addend = self.node.inputs, self.epilogue.addend
        return Needs(
            scratch_bytes=scratch_bytes(self.device, self.thread_floats * FLOAT_BYTES, self._shared_bytes),
            absorbed=[*self.epilogue.chain.absorbed, *([1] if self._weights.is_constant else [])],
            in_place=[addend] if addend is not None and inputs.count(inputs[addend]) == 1 else [],
            gaps={
                value: [value.rank - 2]
                for value in self.strided()
                if value.rank > 1 and inputs.count(value) < 2
            },
        )

    def prepare(self, weights: Weights) -> None:
        if self._weights.is_constant:
            self._packed = weights.packed([self._weights], f"{self.form}/{self.device.base_isa}", self._pack)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        packed = linker.operand(self._packed or call.scratch)
        compute = self.compute_step(call, linker, packed)._replace(
            scratch_bytes=self.thread_floats * FLOAT_BYTES, scratch_offset_bytes=self._shared_bytes
        )
        if self._packed:
            return [compute]
        return [self.pack_step(linker, linker.operand(call.inputs[1]), packed, False), compute]

    @property
    def _shared_bytes(self) -> int:
        return 0 if self._weights.is_constant else round_up(self.packed_floats * FLOAT_BYTES, 64)

    def _pack(self, weights: Array) -> Array:
        reordered = weights.transpose(self.other_order or range(weights.ndim))
        in_other_order = not weights.flags.c_contiguous and reordered.flags.c_contiguous
        source = np.require(reordered if in_other_order else weights, requirements=("C", "A"))
        packed = self.device.slabs.take(self.packed_floats * FLOAT_BYTES).view(np.float32)
        run_now(
            self.device,
            lambda linker: self.pack_step(linker, linker.array(source), linker.array(packed), in_other_order),
        )
        return packed


def pack_panels(linker: Linker, source: Address, packed: Address, matrices: int, **fields: int) -> Step:
    """Packs a stack of matrices for `gemm`; `fields` are the rest of `pack_params`."""
    depth, cols = fields["depth"], fields["cols"]
    params = linker.params("pack_params", b=source, packed=packed, **fields)
    panels = matrices * ceil_div(cols, linker.device.constant("gemm_nr"))
    return Step("pack", params, panels, cycles=matrices * depth * cols // 2)
