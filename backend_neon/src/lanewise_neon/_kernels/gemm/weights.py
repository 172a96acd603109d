"""Packed weights, and the life of a kernel that has them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Op, Operand, Value, Weights
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.epilogue import Epilogue
from lanewise_neon._link import Address, Linker, NodeKernel, OpT, Step, reserve_scratch, run_now


class Panels:
    """A stack of matrices as a format packs them. `shape` is the rest of the C `panels`."""

    def __init__(self, device: Device, format: str, matrices: int = 1, **shape: int) -> None:
        self.shape = {"format": device.gemm_format(format), **shape}
        self._device, self._matrices = device, matrices
        self.count = matrices * device.size("panel_count", **self.shape)
        self.weight_count = matrices * shape["groups"] * shape["cols"] * shape["taps"] * shape["depth"]

    @property
    def size_bytes(self) -> int:
        return self._matrices * self._device.size("packed_bytes", **self.shape)

    def pack_step(self, linker: Linker, window_size: int = 1, **fields: Any) -> Step:
        """`fields` are the rest of `pack_params`."""
        params = linker.params("pack_params", shape=self.shape, window_size=window_size, **fields)
        return Step("pack", params, self.count, cycles=self.weight_count // 2)


class WeightedKernel(NodeKernel[OpT]):
    """Packs its weights: once if they are constants, and otherwise into scratch on every run."""

    form: str  # Names the packed layout. Saved models store it, so a new layout needs a new name.
    packed_bytes: int
    packed_inputs: Sequence[int] = (1,)  # The weights, and any others that are packed with them.
    other_order: tuple[int, ...] = ()  # An order of the weights' axes that `pack_step` can read as well.

    def __init__(self, node: Node[Op], device: Device, *, takes_addend: bool = True) -> None:
        super().__init__(node, device)
        self.epilogue = Epilogue(node, takes_addend=takes_addend)
        self.sources = [node.inputs[at] for at in self.packed_inputs]
        self.packs_once = all(source.is_constant for source in self.sources)
        self._packed: Operand | None = None

    def pack_step(
        self, linker: Linker, sources: Sequence[Address], packed: Address, in_other_order: bool
    ) -> Step:
        raise NotImplementedError

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        raise NotImplementedError

    def thread_bytes(self) -> int:
        """Each thread's own scratch."""
        return 0

    def shared_bytes(self) -> int:
        """The scratch that comes before the threads' own."""
        return 0 if self.packs_once else self.packed_bytes

    def strided(self) -> list[Value]:
        """The operands whose rows may have gaps between them."""
        return [self.node.inputs[0], self.node.output]

    def configure(self) -> Needs:
        inputs, addend = self.node.inputs, self.epilogue.addend
        read = {0, *self.epilogue.reads, *(() if self.packs_once else self.packed_inputs)}
        return Needs(
            scratch_bytes=reserve_scratch(self.device, self.thread_bytes(), self.shared_bytes()),
            absorbed=[
                at for at, value in enumerate(inputs) if value and value.is_constant and at not in read
            ],
            in_place=[addend] if addend is not None and inputs.count(inputs[addend]) == 1 else [],
            gaps={
                value: [value.rank - 2]
                for value in self.strided()
                if value.rank > 1 and inputs.count(value) < 2
            },
        )

    def prepare(self, weights: Weights) -> None:
        if self.packs_once:
            self._packed = weights.packed(self.sources, f"{self.form}/{self.device.base_isa}", self._pack)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        packed = linker.operand(self._packed or call.scratch)
        compute = self.compute_step(call, linker, packed)._replace(scratch_offset_bytes=self.shared_bytes())
        if self._packed:
            return [compute]
        sources = [linker.operand(call.inputs[at]) for at in self.packed_inputs]
        return [self.pack_step(linker, sources, packed, False), compute]

    def _pack(self, *arrays: Array) -> Array:
        packed = self.device.slabs.take(self.packed_bytes)
        run_now(self.device, lambda linker: self.constants_step(linker, packed, *arrays))
        return packed

    def constants_step(self, linker: Linker, packed: Array, weights: Array, *others: Array) -> Step:
        """The `pack_step` for arrays."""
        reordered = weights.transpose(self.other_order or range(weights.ndim))
        in_other_order = not weights.flags.c_contiguous and reordered.flags.c_contiguous
        arrays = (reordered if in_other_order else weights, *others)
        sources = [linker.array(np.require(array, requirements=("C", "A"))) for array in arrays]
        return self.pack_step(linker, sources, linker.array(packed), in_other_order)
