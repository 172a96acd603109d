"""Casts, comparisons, logic, selection and integer arithmetic, each worked in float32 or in int64."""

from __future__ import annotations

from typing import Any

from lanewise.plugin import Call, Needs, Node, Op, Operand, Pointwise, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.formulas import own_function
from lanewise_neon._kernels.views import ITEM_TYPES, BlockGrid, any_gaps, as_matrix, row_view
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._native import ffi, lib
from lanewise_neon._registry import implements, needs_type

_WORKING_TYPES = {"int": lib.IN_INTS, "float": lib.IN_FLOATS, "flag": lib.IN_FLAGS}


def _works_in_floats(node: Node[Op]) -> bool:
    source, target = node.present_inputs[-1].dtype, node.output.dtype
    if not is_a(node, ops.Cast):
        return bool(source.kind == "f")
    if source == "float32" and target == "uint8":
        return True
    return (source.kind == "f" and target.kind in "fb") or (target.kind == "f" and target.itemsize < 8)


def _working_type(node: Node[Op]) -> str:
    """As in the names of the functions of `typed.c`."""
    if is_a(node, ops.And, ops.Or, ops.Xor, ops.Not):
        return "flag"
    return "float" if _works_in_floats(node) else "int"


def _function(node: Node[Op]) -> str | None:
    """The one of `typed.c` that computes `node`. A cast has none."""
    op, prefix = node.op, _working_type(node)
    if is_a(op, ops.Clip) and len(node.present_inputs) < 3:
        op = ops.Max() if node.input(1) else ops.Min() if node.input(2) else ops.Identity()
    name = own_function(prefix, op)
    return name and f"{prefix}_{'fmod' if is_a(op, ops.Mod) and op.fmod else name}"


def _refuses(node: Node[Op], device: Device) -> str | None:
    op, source, target = node.op, node.present_inputs[-1].dtype, node.output.dtype
    for value in (*node.present_inputs, node.output):
        if value.element not in ITEM_TYPES:
            return f"has no kernel for {op.name} of {value.element}"
    if is_a(op, ops.Cast):
        # The others would be rounded twice, or pass through a type that cannot hold them.
        if source == "float64":
            is_exact = target == "float32" or target.kind in "iu"
        else:
            is_exact = source != "float16" or target.kind in "fb"
        return None if is_exact else f"cannot cast {source} to {target}"
    if source == "float64" or not _function(node):
        return f"has no kernel for {op.name} of {source}"
    if is_a(op, ops.Min, ops.Max) and len(node.inputs) != 2:
        return "takes two operands at a time"
    has_floats = "f" in (target.kind, node.inputs[0].dtype.kind)
    if is_a(op, ops.Arithmetic) and (op.overflow != "wrap" or has_floats):
        return "has integer arithmetic that wraps, and no other"
    return None


@implements(Pointwise, refuses=_refuses)
class Typed(NodeKernel[Pointwise]):
    def __init__(self, node: Node[Pointwise], device: Device) -> None:
        super().__init__(node, device)
        self.name = f"{node.op.name.lower()}_{node.present_inputs[-1].dtype}"

    def configure(self) -> Needs:
        present = [at for at, value in enumerate(self.node.inputs) if value]
        return Needs(in_place=present, gaps=any_gaps(*self.node.present_inputs, self.node.output))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        y, inputs, sizes = call.outputs[0], list(filter(None, call.inputs)), self.node.output.sizes
        split, rows, cols = as_matrix(sizes, [y, *inputs])

        def typed(operand: Operand) -> tuple[Any, ...]:
            dtype = operand.type.dtype
            return row_view(linker, operand, sizes, split), ITEM_TYPES[dtype], dtype.itemsize

        function, grid = _function(self.node), BlockGrid.of(rows, cols, lib.TYPED_CHUNK)
        params = linker.params(
            "typed_params",
            inputs=list(map(typed, inputs)),
            input_count=len(inputs),
            y=typed(y),
            grid=grid,
            work=_WORKING_TYPES[_working_type(self.node)],
            function=self.device.function(function) if function else ffi.NULL,
        )
        return [Step("typed", params, grid.blocks, rows * cols // 2)]


@implements(ops.Range, refuses=lambda node, device: needs_type("int32 int64", node.output))
class Range(NodeKernel[ops.Range]):
    name = "range"

    def configure(self) -> Needs:
        return Needs(absorbed=range(3))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        y, (count,) = linker.operand(call.outputs[0]), self.node.output.sizes
        start, _, delta = (value.ints()[0] for value in self.node.inputs)
        is_wide = self.node.output.dtype.itemsize == 8
        params = linker.params("range_params", y=y, is_wide=is_wide, start=start, delta=delta)
        return [Step("range", params, count, count // 2)]
