"""What kernels with weights share: packing them."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Operand, Value, Weights, anchor_of
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain
from lanewise_neon._kernels.elementwise.formulas import Term
from lanewise_neon._kernels.gemm.epilogue import Epilogue
from lanewise_neon._link import (
    FLOAT_BYTES,
    Address,
    Linker,
    NativeKernel,
    Step,
    ceil_div,
    round_up,
    run_now,
    scratch_bytes,
)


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
