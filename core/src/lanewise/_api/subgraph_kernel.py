"""The base of a kernel that gives its node to a compiler."""

from __future__ import annotations

from lanewise._api.kernel import Kernel, Needs
from lanewise._errors import UnsupportedError
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._operators.composite import Composite


class SubgraphKernel(Kernel):
    """A kernel that compiles its node, constants and all. Override `prepare` and `run`.

    In `run`, the inputs that are not None are those of `program`, in order. A node that is `sized_by_data`
    is refused, unless `compute` is overridden too.

    Args:
        node: What `lanewise_create_kernel` was given: a `Subgraph`, or any other node.
    """

    program: Program
    """The node's inner nodes, or else the node alone, at concrete shapes and with the constants inside."""

    def __init__(self, node: Node[Op]) -> None:
        if node.op.sized_by_data and type(self).compute is Kernel.compute:
            raise UnsupportedError(f"the size of the result of {node.op.name} depends on the data")
        self._constants = [at for at, value in enumerate(node.inputs) if value and value.is_constant]
        arguments = [Value(it.type, it.name) if it and not it.is_constant else it for it in node.inputs]
        builder = Builder(node.name)
        if is_a(node, Composite):
            outputs = node.op.add_inner_nodes(builder, arguments)
        else:
            outputs = builder.append(retype(node, arguments))
        self.program = builder.program((it for it in arguments if it and not it.is_constant), outputs)

    def configure(self) -> Needs:
        """Absorbs the constants, so that core does not also copy them to the device."""
        return Needs(absorbed=self._constants)
