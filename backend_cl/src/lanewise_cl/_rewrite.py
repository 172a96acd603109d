"""The backend's own rewrites of its part of a graph."""

from __future__ import annotations

from lanewise.plugin import Fused, Node, Program, fuse_epilogues
from lanewise_cl._halves import store_halves
from lanewise_cl._kernels import kernel_class
from lanewise_cl._kernels.base import FusingKernel
from lanewise_cl._kernels.elementwise import Elementwise

_MOST_FUSED_INPUTS = 12  # Each takes several arguments, and a kernel may count on only 1,024 bytes of them.


def optimize(program: Program, *, halves: bool) -> Program:
    fused = fuse_epilogues(program, _can_fuse)
    return store_halves(fused) if halves else fused


def _can_fuse(node: Node[Fused]) -> bool:
    anchor = kernel_class(node.op)
    is_formula = kernel_class(node.op.chain[-1].op) is Elementwise
    return (
        anchor is not None
        and issubclass(anchor, FusingKernel)
        and is_formula
        and len(node.inputs) <= _MOST_FUSED_INPUTS
    )
