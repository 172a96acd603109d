"""A GEMM that computes its first operand as it loads it, in a prologue."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.plugin import Call, Needs, Node, Op, Weights
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Prologue
from lanewise_cl._kernels.base import KERNELS, common_gaps, implements
from lanewise_cl._kernels.gemm.matmul import GemmKernel
from lanewise_cl._kernels.group import Group, GroupKernel, inner_nodes
from lanewise_cl._kernels.movement.rearranged import Supply
from lanewise_cl._launch import Launch


class Supplied(Group, domain="cl", register=False):
    """The nodes of a `Supply`, and then a product of its result and a constant matrix, fused or not."""


@implements(Supplied)
def _choose(node: Node[Supplied], device: Device) -> SuppliedGemm | None:
    *before, product = inner_nodes(node)
    supply, create = Supply(before), KERNELS.find(product, device)
    if isinstance(create, str) or not (supply.fits_a_kernel() and supply.allows_lanes(4)):
        return None
    gemm = create(product, device)
    return SuppliedGemm(node, supply, gemm) if isinstance(gemm, GemmKernel) else None


class SuppliedGemm(GroupKernel):
    def __init__(self, node: Node[Supplied], supply: Supply, gemm: GemmKernel[Op]) -> None:
        needs, product = gemm.configure(), gemm.whole
        own = [it for at, it in enumerate(product.inputs) if at and it and at not in needs.absorbed]
        self._uses = [*supply.uses, *((value, needs.gaps.get(value, ())) for value in own)]
        super().__init__(node, gemm.device, read={value for value, _ in self._uses})
        self._uses.append((node.output, needs.gaps[product.output]))
        self._supply, self._gemm = supply, gemm
        self.name, self.scratch_bytes = gemm.name, gemm.scratch_bytes

    def configure(self) -> Needs:
        return Needs(scratch_bytes=self.scratch_bytes, absorbed=self.absorbed, gaps=common_gaps(self._uses))

    def prepare(self, weights: Weights) -> None:
        self._gemm.prepare(weights)

    def launches(self, call: Call) -> Iterator[Launch]:
        operands, prologue = self.operands(call), Prologue(self._supply.result.sizes)
        prologue.give(self._supply.compute(prologue, operands))
        inputs = tuple(map(operands.get, self._gemm.whole.inputs))
        return self._gemm.launches_after(prologue, call._replace(inputs=inputs))
