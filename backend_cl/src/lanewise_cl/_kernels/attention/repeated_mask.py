"""Attention whose mask is tiled along the batch, as that of shifted windows is. The copies are never made."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.plugin import Call, Needs, Node
from lanewise_cl._device import Device
from lanewise_cl._kernels.attention.attention import Attention, choose_attention
from lanewise_cl._kernels.attention.meaning import AttentionOp
from lanewise_cl._kernels.base import implements
from lanewise_cl._kernels.group import Group, GroupKernel, inner_nodes
from lanewise_cl._launch import Launch


class WithRepeatedMask(Group, domain="cl", register=False):
    """A Tile of rank 4, and the attention that has its result as a mask."""


@implements(WithRepeatedMask)
def _choose(node: Node[WithRepeatedMask], device: Device) -> RepeatedMask | None:
    tile, attention = inner_nodes(node)
    op, mask = attention.op, tile.inputs[0]
    assert isinstance(op, AttentionOp)
    if mask.sizes[1:] != tile.output.sizes[1:]:
        return None
    kernel = choose_attention(Node(op, attention.reading({tile.output: mask}).inputs, node.outputs), device)
    return None if kernel is None else RepeatedMask(node, kernel)


class RepeatedMask(GroupKernel):
    def __init__(self, node: Node[WithRepeatedMask], attention: Attention) -> None:
        super().__init__(node, attention.device, read=attention.node.present_inputs)
        self._attention, self.name = attention, attention.name

    def configure(self) -> Needs:
        return Needs(absorbed=self.absorbed, gaps=self._attention.configure().gaps)

    def launches(self, call: Call) -> Iterator[Launch]:
        inputs = tuple(map(self.operands(call).get, self._attention.node.inputs))
        return self._attention.launches(call._replace(inputs=inputs))
