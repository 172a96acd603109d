"""Operators that only rearrange items, of any type. They are made of the steps in `copy.py`."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Call, Needs, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.movement.copy import Move, Walk, keeps_element, moves_input
from lanewise_neon._kernels.views import any_gaps, broadcast_strides, input_of
from lanewise_neon._link import Linker, Step
from lanewise_neon._registry import implements


@implements(ops.Transpose, ops.Slice, ops.Expand, refuses=moves_input)
class StridedCopy(Move[ops.Transpose | ops.Slice | ops.Expand]):
    """Reads its input with other strides, and for a slice from another corner."""

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, corner = input_of(call, 0), []
        if is_a(self.op, ops.Transpose):
            strides = [x.place.strides[axis] for axis in self.op.permutation(self.node.output.rank)]
        elif is_a(self.op, ops.Slice):
            picks = self.op.picks(*self.node.inputs)
            corner = [picked.start for picked in picks]
            strides = [stride * picked.step for stride, picked in zip(x.place.strides, picks, strict=True)]
        else:
            strides = broadcast_strides(x, self.node.output.rank)
        return self.fill(linker, Walk(Walk.over(linker, x, corner).start, strides), call.outputs[0])


def _refuses_fill(node: Node[Op], device: Device) -> str | None:
    return "cannot fill a quantised tensor" if node.output.quantization else keeps_element(node)


@implements(ops.ConstantOfShape, refuses=_refuses_fill)
class Fill(Move[ops.ConstantOfShape]):
    def configure(self) -> Needs:
        return Needs(absorbed=[0], gaps=any_gaps(self.node.output))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        y = self.node.output
        item = linker.array(np.array([self.op.value]).astype(y.dtype).view(np.uint8))
        return self.fill(linker, Walk(item, [0] * y.rank), call.outputs[0])


@implements(ops.Tile, refuses=moves_input)
class Tile(Move[ops.Tile]):
    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = Walk.over(linker, input_of(call, 0)), Walk.over(linker, call.outputs[0])
        sizes, x_strides, y_strides = [], [], []
        for axis, repeats in enumerate(self.node.inputs[1].ints()):
            size = self.node.inputs[0].sizes[axis]
            sizes += [repeats, size]
            x_strides += [0, x.strides[axis]]
            y_strides += [size * y.strides[axis], y.strides[axis]]
        return self.copy(linker, Walk(x.start, x_strides), Walk(y.start, y_strides), sizes)


@implements(ops.Concat, refuses=lambda node, device: keeps_element(node, *node.inputs))
@implements(ops.Split, refuses=moves_input)
class Partition(Move[ops.Concat | ops.Split]):
    """Copies between the whole and those of its parts that the planner has not already put inside it."""

    def configure(self) -> Needs:
        if not is_a(self.op, ops.Concat):
            return super().configure()
        return Needs(gaps=any_gaps(*self.node.inputs, self.node.output), updates={0: 0})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        joins, inputs = is_a(self.op, ops.Concat), [operand for operand in call.inputs if operand]
        whole, parts = (call.outputs[0], inputs) if joins else (inputs[0], call.outputs)
        corner, steps = [0] * len(whole.type.sizes), []
        for part in parts:
            inside, alone = Walk.over(linker, whole, corner), Walk.over(linker, part)
            x, y = (alone, inside) if joins else (inside, alone)
            steps += self.copy(linker, x, y, part.type.sizes)
            corner[self.op.axis] += part.type.sizes[self.op.axis]
        return steps
