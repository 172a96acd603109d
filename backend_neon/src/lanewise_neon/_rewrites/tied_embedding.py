"""An embedding reads the packed panels of an output layer with the same floats, which are then held once."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.plugin import Call, DType, Node, Op, Program, Rewriter, Shape, Value, WindowAxis, rewrite, rule
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.embedding import lookup_step
from lanewise_neon._kernels.gemm.format_f32 import GemmF16
from lanewise_neon._kernels.gemm.layout import Layout
from lanewise_neon._link import Address, Linker, Step
from lanewise_neon._registry import implements


class GatherColumns(ops.Gemm, domain="neon", register=False):
    """The rows of a table that some indices name, which is the table's product with one-hot vectors."""

    def infer_dtypes(self, *dtypes: DType | None, **_: DType | None) -> Sequence[DType]:
        return [it for it in dtypes[1:] if it is not None]

    def infer_shapes(self, a: Value, b: Value, c: Value | None = None) -> Sequence[Shape]:
        return ops.Gather().infer_shapes(b, a)

    def flops(self, node: Node[Op]) -> int:
        return 0

    def parts(self) -> Sequence[Op]:
        return [ops.Gather()]


@implements(GatherColumns, refuses=lambda node, device: None)
class _Lookup(GemmF16):
    """Asks for the same packed form as the output layer's kernel does."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        rows, depth = node.inputs[1].sizes
        super().__init__(node, device, Layout(WindowAxis(), WindowAxis(), depth, rows))

    def store_floats_as(self, float_type: int) -> None:
        super().store_floats_as(float_type)
        self.name = "gather_from_panels"

    def strided(self) -> list[Value]:
        return []

    def thread_bytes(self) -> int:
        return 0

    def compute_step(self, call: Call, linker: Linker, packed: Address) -> Step:
        return lookup_step(call, linker, self.panels, packed)


def share_panels(program: Program, tables: set[Value]) -> Program:
    """`tables` are the weights of Gemm nodes with `trans_b`."""

    @rule(ops.Gather)
    def gather_from_panels(node: Node[ops.Gather], graph: Rewriter) -> Value | None:
        table, indices = node.inputs
        is_tied = table in tables and node.op.axis % 2 == 0
        return graph.add(GatherColumns(trans_b=True), indices, table) if is_tied else None

    return rewrite(program, [gather_from_panels], sweeps=1)
