"""Operators that only rearrange items, of any type. They are made of the steps in `copy.py`."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.movement.copy import Move, Walk, keeps_element, moves_input, remap_step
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
            ranges = self.op.ranges(*self.node.inputs)
            corner = [picked.start for picked in ranges]
            strides = [stride * picked.step for stride, picked in zip(x.place.strides, ranges, strict=True)]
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
        joins = is_a(self.op, ops.Concat)
        return Needs(gaps=any_gaps(*self.node.inputs, self.node.output)) if joins else super().configure()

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


@implements(ops.Pad, refuses=lambda node, device: keeps_element(node, node.inputs[0], node.input(2)))
class Pad(Move[ops.Pad]):
    def __init__(self, node: Node[ops.Pad], device: Device) -> None:
        super().__init__(node, device)
        widths = node.op.widths(*node.inputs)
        self._before = [max(before, 0) for before, _ in widths]
        self._skipped = [max(-before, 0) for before, _ in widths]
        sizes = zip(node.inputs[0].sizes, widths, strict=True)
        self._kept = [max(size + min(before, 0) + min(after, 0), 0) for size, (before, after) in sizes]
        changed = [axis for axis, width in enumerate(widths) if width != (0, 0)]
        self._repeated_axes = changed if node.op.mode != "constant" else []

    def configure(self) -> Needs:
        x, y = self.node.inputs[0], self.node.output
        gaps = range(min(max(self._repeated_axes, default=x.rank) + 1, x.rank - 1))
        return Needs(absorbed=[at for at in (1, 3) if self.node.input(at)], gaps={x: gaps, y: gaps})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = input_of(call, 0), call.outputs[0]
        if self._repeated_axes:
            return [remap_step(linker, x, y, {axis: self._sources(axis) for axis in self._repeated_axes})]
        inside = Walk.over(linker, x, self._skipped), Walk.over(linker, y, self._before)
        return self._borders(call, linker) + self.copy(linker, *inside, self._kept)

    def _sources(self, axis: int) -> Array:
        before, kept = self._before[axis], self._kept[axis]
        after = self.node.output.sizes[axis] - before - kept
        mode: Any = self.op.mode  # NumPy has the same modes, and types them as literals.
        return np.asarray(np.pad(np.arange(kept) + self._skipped[axis], (before, after), mode))

    def _borders(self, call: Call, linker: Linker) -> list[Step]:
        """Fills the slabs before and after the kept part along each axis, no element twice."""
        y, sizes = call.outputs[0], list(self.node.output.sizes)
        if self.node.input(2):
            item = linker.operand(call.inputs[2])
        else:
            zero = y.type.quantization.zero_point if y.type.quantization else 0
            item = linker.array(np.array([zero]).astype(y.type.dtype).view(np.uint8))
        value = Walk(item, [0] * len(sizes))
        if 0 in self._kept:
            return self.fill(linker, value, y)
        steps = []
        for axis, (before, kept) in enumerate(zip(self._before, self._kept, strict=True)):
            for start, end in ((0, before), (before + kept, sizes[axis])):
                if start < end:
                    slab = Walk.over(linker, y, [*self._before[:axis], start])
                    box = [*self._kept[:axis], end - start, *sizes[axis + 1 :]]
                    steps += self.copy(linker, value, slab, box)
        return steps
