"""Writes part of a tensor, at a place that arrives as data: how a cache of a fixed size gains a token."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Needs, Node, Op, Operand
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.movement.copy import Move, Walk, keeps_element
from lanewise_neon._kernels.views import input_of, view
from lanewise_neon._link import Linker, OpT, Step
from lanewise_neon._registry import implements


def _refuses(node: Node[Op], device: Device) -> str | None:
    return keeps_element(node, *node.inputs[:2])


class Update(Move[OpT]):
    """Copies the first input, unless the result lies over it, and then writes the second into that."""

    def configure(self) -> Needs:
        x, *others = self.node.inputs
        return Needs() if x in others else Needs(in_place=[0], updates={0: 0})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        update, y = input_of(call, 1), call.outputs[0]
        steps = self.fill(linker, Walk.over(linker, input_of(call, 0)), y)
        if 0 in update.type.sizes:
            return steps
        starts = input_of(call, 2) if self.node.input(2) else None
        common = {
            "starts": linker.operand(starts),
            "has_wide_starts": bool(starts and starts.type.dtype.itemsize == 8),
            "item_bytes": self.item_bytes,
        }
        return [*steps, self.write(linker, update, y, common)]

    def write(self, linker: Linker, update: Operand, y: Operand, common: dict[str, object]) -> Step:
        raise NotImplementedError


@implements(ops.DynamicUpdateSlice, refuses=_refuses)
class UpdateSlice(Update[ops.DynamicUpdateSlice]):
    def write(self, linker: Linker, update: Operand, y: Operand, common: dict[str, object]) -> Step:
        sizes, rooms = update.type.sizes, y.type.sizes
        split = len(sizes) - 1  # A row is all that lies densely in both.
        while split and sizes[split] == rooms[split]:
            split -= 1
        axes = [
            (room - size, stride * self.item_bytes)
            for room, size, stride in zip(rooms, sizes, y.place.strides, strict=True)
        ]
        params = linker.params(
            "update_slice_params",
            update=view(linker, linker.operand(update), sizes[:split], update.place.strides[:split]),
            y=view(linker, linker.operand(y), sizes[:split], y.place.strides[:split]),
            row_bytes=math.prod(sizes[split:]) * self.item_bytes,
            rank=len(axes),
            axes=linker.new("start_axis[]", axes),
            **common,
        )
        return Step("update_slice", params, math.prod(sizes[:split]))


@implements(ops.TensorScatter, refuses=_refuses)
class ScatterSteps(Update[ops.TensorScatter]):
    def write(self, linker: Linker, update: Operand, y: Operand, common: dict[str, object]) -> Step:
        sizes = y.type.sizes
        axis = self.op.axis % len(sizes)
        params = linker.params(
            "scatter_steps_params",
            y=view(linker, linker.operand(y), sizes[:axis], y.place.strides[:axis]),
            update=linker.operand(update),
            wraps=self.op.mode == "circular",
            step_bytes=math.prod(sizes[axis + 1 :]) * self.item_bytes,
            steps=update.type.sizes[axis],
            room=sizes[axis],
            samples=sizes[0],
            sample_rows=math.prod(sizes[1:axis]),
            **common,
        )
        fault = "write index {index} is out of range: to fit the cache, it must be from 0 to {limit}"
        return Step("scatter_steps", params, math.prod(sizes[:axis]), fault=fault)
