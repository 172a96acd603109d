"""Chains of pointwise operators, and copies between strided tensors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lanewise.plugin import Call, Needs, Node, Op, Operand, Pointwise, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import WITHOUT_FORMULA
from lanewise_cl._formulas import formula_of
from lanewise_cl._kernels.base import (
    FusingKernel,
    fuses_chain,
    implements,
    outer_axes,
    refuses_channel_scales,
)
from lanewise_cl._launch import Launch, broadcast_strides, merge_axes

VECTOR_BYTES = 16


def _refuses(node: Node[Pointwise], device: Device) -> str | None:
    if is_a(node.op, ops.Max, ops.Min) and len(node.inputs) != 2:
        return "it takes two operands"
    if is_a(node.op, ops.QuantizedLookup) and not node.inputs[1].is_constant:
        return "the table must be a constant"
    if not is_a(node.op, *WITHOUT_FORMULA) and formula_of(node) is None:
        return f"{node.op.name} of {node.inputs[0].real_dtype} is not implemented"
    return refuses_channel_scales(*node.present_inputs, node.output)


@implements(Pointwise, refuses=_refuses, fuses=fuses_chain)
class Elementwise(FusingKernel[Pointwise]):
    name = "elementwise"

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self.absorb_scalars(0)

    def configure(self) -> Needs:
        gaps = {value: outer_axes(value) for value in (*self.whole.present_inputs, self.whole.output)}
        inputs = [at for at, value in enumerate(self.whole.inputs) if value]
        return replace(super().configure(), in_place=inputs, gaps=gaps)

    def launches(self, call: Call) -> Iterable[Launch]:
        tables = {link.inputs[1] for link in (self.node, *self.links) if is_a(link, ops.QuantizedLookup)}
        pairs = zip(self.whole.inputs, call.inputs, strict=True)
        read = [operand for value, operand in pairs if operand and value not in tables]
        values = self.begin(call, _epilogue_over([*call.outputs, *read]))
        values.apply(self.node)
        return [launch_alone(self.finish(call, values))]


def copy(source: Operand, target: Operand) -> Launch:
    """Copy `source`, broadcast if need be. Either may have any strides."""
    epilogue = _epilogue_over([target, source])
    epilogue.store(target, epilogue.load(source))
    return launch_alone(epilogue)


def fill(target: Operand, number: float) -> Launch:
    epilogue = _epilogue_over([target])
    with np.errstate(over="ignore"):
        epilogue.store(target, epilogue.scalar(number, target.type.dtype))
    return launch_alone(epilogue)


def _epilogue_over(operands: Sequence[Operand]) -> Epilogue:
    """An epilogue for the first operand's shape, with rows as long as every operand's strides allow."""
    sizes = operands[0].type.sizes
    all_strides = [broadcast_strides(operand, sizes) for operand in operands]
    row_axes = next(
        axis
        for axis in range(len(sizes) + 1)
        if all(len(merge_axes(sizes[axis:], strides[axis:])) == 1 for strides in all_strides)
    )
    widest = VECTOR_BYTES // max(operand.type.dtype.itemsize for operand in operands)
    cols = math.prod(sizes[row_axes:])
    lanes = next(lanes for lanes in (widest, min(widest, 4), 1) if cols % lanes == 0)
    return Epilogue(sizes, row_axes, lanes, result_type=None)


def launch_alone(epilogue: Epilogue) -> Launch:
    """Run an epilogue that needs no results from a kernel."""
    return epilogue.launch("elementwise/elementwise", [epilogue.count, epilogue.cols], {})
