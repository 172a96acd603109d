"""Gathers and scatters, of any type."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node, Operand, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.movement.copy import Move, Walk, keeps_element, moves_input
from lanewise_neon._kernels.views import input_of, merge_axes, view_of_axes
from lanewise_neon._link import Linker, OpT, Step
from lanewise_neon._registry import implements


def _refuses_scatter(node: Node[ops.Scatter], device: Device) -> str | None:
    if node.op.reduction != "none":
        return f"has no kernel for reduction {node.op.reduction!r}"
    return keeps_element(node, node.inputs[0], node.inputs[2])


class Indexed(Move[OpT]):
    def configure(self) -> Needs:
        x, *others = self.node.inputs
        return Needs(in_place=[0] if is_a(self.op, ops.Scatter) and x not in others else [])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y, scatters = input_of(call, 0), call.outputs[0], is_a(self.op, ops.Scatter)
        common = {
            "indices": linker.operand(call.inputs[1]),
            "has_wide_indices": self.node.inputs[1].dtype.itemsize == 8,
            "scatters": scatters,
        }
        if not scatters:
            return [self.move(linker, x, y, common)._replace(cycles=y.type.size_bytes // 8)]
        # With no cost given, one thread does it all, so the last of several updates to an element wins.
        return [*self.fill(linker, Walk.over(linker, x), y), self.move(linker, y, input_of(call, 2), common)]

    def move(self, linker: Linker, data: Operand, listed: Operand, common: dict[str, Any]) -> Step:
        """The step between `data`, which the indices address, and `listed`, which follows their order."""
        raise NotImplementedError


@implements(ops.Gather, ops.GatherND, refuses=moves_input)
@implements(ops.ScatterND, refuses=_refuses_scatter)
class Slices(Indexed[ops.Gather | ops.GatherND | ops.ScatterND]):
    def move(self, linker: Linker, data: Operand, listed: Operand, common: dict[str, Any]) -> Step:
        op, sizes, indices = self.op, data.type.sizes, self.node.inputs[1].sizes
        if is_a(op, ops.Gather):
            first, depth, tuples = op.axis % len(sizes), 1, math.prod(indices)
        else:
            first = op.batch_dims if is_a(op, ops.GatherND) else 0
            depth, tuples = indices[-1], math.prod(indices[first:-1])
        params = linker.params(
            "indexed_slices_params",
            data=linker.operand(data),
            slices=linker.operand(listed),
            per_batch=tuples,
            batch_bytes=math.prod(sizes[first:]) * self.item_bytes,
            shares_indices=is_a(op, ops.Gather),
            depth=depth,
            slice_bytes=math.prod(sizes[first + depth :]) * self.item_bytes,
            sizes=linker.new("size_t[]", sizes[first : first + depth]),
            **common,
        )
        return Step("indexed_slices", params, math.prod(sizes[:first]) * tuples)


@implements(ops.GatherElements, refuses=moves_input)
@implements(ops.ScatterElements, refuses=_refuses_scatter)
class Items(Indexed[ops.GatherElements | ops.ScatterElements]):
    def move(self, linker: Linker, data: Operand, listed: Operand, common: dict[str, Any]) -> Step:
        axis, sizes, strides = self.op.axis, listed.type.sizes, list(data.place.strides)
        axis_stride, strides[axis] = strides[axis], 0
        (cols, col_stride), *outer = merge_axes(sizes, strides)
        params = linker.params(
            "indexed_items_params",
            data=view_of_axes(linker, linker.operand(data), outer, col_stride),
            items=linker.operand(listed),
            item_bytes=self.item_bytes,
            cols=cols,
            axis_size=data.type.sizes[axis],
            axis_stride=axis_stride,
            **common,
        )
        return Step("indexed_items", params, math.prod(size for size, _ in outer))
