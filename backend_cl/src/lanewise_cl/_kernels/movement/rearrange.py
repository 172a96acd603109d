"""Operators that only move elements: each is some copies between strided views."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import mul

from lanewise.plugin import Call, Needs, Node, Op, Operand, is_a, max_size, min_size
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._expressions import zero_point_of
from lanewise_cl._kernels.base import DeviceKernel, OpT, implements, outer_axes, refuses_channel_scales
from lanewise_cl._kernels.elementwise.elementwise import copy, fill
from lanewise_cl._kernels.movement.rearranged import Supply
from lanewise_cl._launch import Launch, input_of, transposed, view


def _sliced(operand: Operand, picks: Sequence[tuple[int, int, int]]) -> Operand:
    """Along each axis, a pick has a start, a length and a step."""
    starts, lengths, steps = ([pick[at] for pick in picks] for at in range(3))
    strides = operand.place.strides
    return view(operand, lengths, list(map(mul, steps, strides)), first=sum(map(mul, starts, strides)))


def _pieces(whole: Operand, parts: Sequence[Operand], axis: int) -> Iterator[Operand]:
    first, strides = 0, whole.place.strides
    for part in parts:
        yield view(whole, part.type.sizes, strides, first=first)
        first += part.type.sizes[axis] * strides[axis]


def refuses_requantizing(node: Node[Op], device: Device) -> str | None:
    """Stored elements can be copied only between tensors in which they mean the same."""
    x = node.inputs[0]
    data = node.inputs if is_a(node, ops.Concat) else [x]
    if any(value.element != x.element for value in (*data, *node.outputs)):
        return "its inputs and outputs must have one quantisation"
    return refuses_channel_scales(x)


class Copies(DeviceKernel[OpT]):
    name = "copy"


@implements(ops.Expand, ops.Transpose, ops.Slice, ops.Tile, refuses=refuses_requantizing)
class StridedCopy(Copies[Op]):
    def launches(self, call: Call) -> Iterator[Launch]:
        op, x, (y,) = self.node.op, input_of(call), call.outputs
        if is_a(op, ops.Transpose):
            x = transposed(x, op.permutation(len(x.type.sizes)))
        elif is_a(op, ops.Slice):
            x = _sliced(x, op.picks(*self.node.inputs))
        elif is_a(op, ops.Tile):  # A broadcast along a new axis before each of the input's.
            pairs = zip(self.node.inputs[1].ints(), x.type.sizes, strict=True)
            y = view(y, [each for pair in pairs for each in pair])
            x = view(x, [each for size in x.type.sizes for each in (1, size)])
        yield copy(x, y)


@implements(ops.Concat, refuses=refuses_requantizing)
class Concat(Copies[ops.Concat]):
    """Runs only where core could not have the parts written in place."""

    def configure(self) -> Needs:
        return Needs(gaps={self.node.output: outer_axes(self.node.output)})

    def launches(self, call: Call) -> Iterator[Launch]:
        parts, supply = [part for part in call.inputs if part], Supply([self.node])
        if supply.fits_a_kernel():
            yield supply.launch(dict(zip(self.node.inputs, parts, strict=True)), call.outputs[0])
        else:
            yield from map(copy, parts, _pieces(call.outputs[0], parts, self.node.op.axis))


@implements(ops.Split, refuses=refuses_requantizing)
class Split(Copies[ops.Split]):
    def launches(self, call: Call) -> Iterator[Launch]:
        return map(copy, _pieces(input_of(call), call.outputs, self.node.op.axis), call.outputs)


def _refuses_pad(node: Node[ops.Pad], device: Device) -> str | None:
    filler = node.input(2)
    if node.op.mode != "constant":
        return f"mode={node.op.mode!r} is not implemented; it has 'constant'"
    if filler and filler.element != node.output.element:
        return "the padding must have the quantisation of the input"
    return refuses_requantizing(node, device)


@implements(ops.Pad, refuses=_refuses_pad)
class Pad(Copies[ops.Pad]):
    def launches(self, call: Call) -> Iterator[Launch]:
        x, (y,) = input_of(call), call.outputs
        if self.node.input(2):
            yield copy(view(input_of(call, 2), ()), y)
        else:
            yield fill(y, zero_point_of(self.node.output))
        axes = list(zip(x.type.sizes, self.node.op.widths(*self.node.inputs), strict=True))
        kept, placed = [], []
        for size, (before, after) in axes:
            length = max_size(size + min_size(before, 0) + min_size(after, 0), 0)
            kept.append((max_size(-before, 0), length, 1))
            placed.append((max_size(before, 0), length, 1))
        yield copy(_sliced(x, kept), _sliced(y, placed))


@implements(ops.ConstantOfShape)
class ConstantOfShape(DeviceKernel[ops.ConstantOfShape]):
    name = "fill"

    def launches(self, call: Call) -> Iterator[Launch]:
        yield fill(call.outputs[0], self.node.op.value)
