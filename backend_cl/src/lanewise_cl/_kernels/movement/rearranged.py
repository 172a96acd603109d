"""Transposes, slices and joins that are never stored, because their reader finds each element itself."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from lanewise.plugin import Call, Needs, Node, Op, Operand, Pointwise, Value, anchor_of, is_a
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import Expressions, is_scalar
from lanewise_cl._kernels.base import common_gaps, implements, outer_axes, unfused
from lanewise_cl._kernels.elementwise.elementwise import VECTOR_BYTES, launch_alone
from lanewise_cl._kernels.group import Group, GroupKernel, inner_nodes
from lanewise_cl._kernels.movement.index_map import IndexMap
from lanewise_cl._launch import Launch

# A kernel may count on only 1,024 bytes of arguments.
_MAX_NUMBERS = 80
_MAX_TENSORS = 8


class Supply:
    """Computes one tensor from some moves and views, and then perhaps a pointwise node, fused or not."""

    def __init__(self, nodes: Sequence[Node[Op]]) -> None:
        has_links = is_a(anchor_of(nodes[-1]), Pointwise) and not nodes[-1].is_view
        moves = nodes[:-1] if has_links else nodes
        self._links = unfused(nodes[-1]) if has_links else []
        self.result = (self._links or nodes)[-1].output
        wanted = nodes[-1].present_inputs if has_links else [self.result]
        made = {node.output for node in moves}
        self._maps = {value: IndexMap(moves, value) for value in wanted if value in made}
        self.uses: list[tuple[Value, Sequence[int]]] = [
            *((value, outer_axes(value)) for value in wanted if value not in made and not is_scalar(value)),
            *((value, ()) for each in self._maps.values() for value in each.sources),
        ]
        """Each tensor that is read from memory, with the axes on which it may have gaps."""

    def fits_a_kernel(self) -> bool:
        """Open sizes may have turned out to broadcast a moved tensor, which its index map cannot do."""
        is_small = (
            len(self.uses) <= _MAX_TENSORS and sum(it.numbers for it in self._maps.values()) <= _MAX_NUMBERS
        )
        return is_small and all(value.sizes == self.result.sizes for value in self._maps)

    def allows_lanes(self, lanes: int) -> bool:
        cols = self.result.sizes[-1] if self.result.rank else 1
        return cols % lanes == 0 and all(each.keeps_together(lanes) for each in self._maps.values())

    def compute(self, epilogue: Epilogue, operands: Mapping[Value, Operand]) -> str:
        values = Expressions(epilogue, operands, self.result)
        for value, index_map in self._maps.items():
            values.set_stored(value, index_map.load(epilogue, operands))
        for link in self._links:
            values.apply(link)
        return values.stored(self.result)

    def launch(self, operands: Mapping[Value, Operand], target: Operand) -> Launch:
        """Compute the tensor and store it."""
        widest = VECTOR_BYTES // max(it.type.dtype.itemsize for it in (target, *operands.values()))
        lanes = next(filter(self.allows_lanes, (widest, min(widest, 4), 1)))
        epilogue = Epilogue(self.result.sizes, len(outer_axes(self.result)), lanes, result_type=None)
        epilogue.store(target, self.compute(epilogue, operands))
        return launch_alone(epilogue)


class Rearranged(Group, domain="cl", register=False):
    """The nodes of a `Supply`, as one launch."""


@implements(Rearranged, refuses=lambda node, device: None)
def _choose(node: Node[Rearranged], device: Device) -> Rearrangement | None:
    supply = Supply(inner_nodes(node))
    return Rearrangement(node, device, supply) if supply.fits_a_kernel() else None


class Rearrangement(GroupKernel):
    name = "rearrange"

    def __init__(self, node: Node[Rearranged], device: Device, supply: Supply) -> None:
        super().__init__(node, device, read={value for value, _ in supply.uses})
        self._supply = supply

    def configure(self) -> Needs:
        y = self.node.output
        return Needs(absorbed=self.absorbed, gaps=common_gaps([*self._supply.uses, (y, outer_axes(y))]))

    def launches(self, call: Call) -> Iterator[Launch]:
        yield self._supply.launch(self.operands(call), call.outputs[0])
