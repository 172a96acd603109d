"""The base of the backend's own operators that stand for a few nodes, and of their kernels."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from lanewise.plugin import Call, Node, Op, Operand, Subgraph, Value
from lanewise_cl._device import Device
from lanewise_cl._kernels.base import DeviceKernel


class Group(Subgraph, domain="cl", register=False):
    """Its nodes may have shape operands that are not constants, such as the target of a Reshape."""

    def __post_init__(self) -> None:
        operands = {value for node in self.body.nodes for value in node.shape_operands}
        positions = tuple(at for at, value in enumerate(self.body.inputs) if value in operands)
        object.__setattr__(self, "shape_inputs", positions)  # Usually a class attribute.

    def parts(self) -> Sequence[Op]:
        """The last node's parts come first, since the other nodes only supply its operands."""
        *others, last = (node for node in self.body.nodes if not node.is_view)
        return [part for node in (last, *others) for part in node.op.parts()]


def inner_nodes(node: Node[Group]) -> Sequence[Node[Op]]:
    """The nodes of a group, at the shapes of its own inputs."""
    return node.op.inner(node.inputs).nodes


class GroupKernel(DeviceKernel[Group]):
    def __init__(self, node: Node[Group], device: Device, read: Collection[Value]) -> None:
        """`read` are the inputs that need memory."""
        super().__init__(node, device)
        self.absorbed = {at for at, value in enumerate(node.inputs) if value not in read}

    def operands(self, call: Call) -> dict[Value, Operand]:
        pairs = zip(self.node.inputs, call.inputs, strict=True)
        return {value: operand for value, operand in pairs if operand is not None}
