"""Reductions, and the base of every kernel that works on each line along an axis."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Call, Needs, Node, Op, Unknown, WindowAxis, anchor_of, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import fuses_clamps, needs_bytes
from lanewise_neon._kernels.conv.pool import BytePool
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._link import Linker, NodeKernel, OpT, Step, aligned, ceil_div
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_REDUCTIONS = {
    ops.ReduceSum: lib.REDUCE_SUM,
    ops.ReduceMean: lib.REDUCE_SUM,
    ops.ReduceProd: lib.REDUCE_PRODUCT,
    ops.ReduceMin: lib.REDUCE_MIN,
    ops.ReduceMax: lib.REDUCE_MAX,
}
# These take neighbouring lines together.
_VECTOR_KERNELS = ("reduce", "softmax", "log_softmax", "running_sum_f32", "arg_extreme_f32")
_MAX_AVERAGED_BYTES = 2**23  # Their sum fits an int32.


def takes(names: str) -> Callable[[Node[Op], Device], str | None]:
    return lambda node, device: needs_type(names, node.inputs[0], node.output)


class AlongLines(NodeKernel[OpT]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self.x = node.inputs[0]
        self.name = f"{node.op.name.lower()}_{self.x.dtype}"

    def step(
        self, kernel: str, call: Call, linker: Linker, sizes: Sequence[int], axis: int, **fields: Any
    ) -> Step:
        """A step along `axis` of `sizes`: from the first input to the output, unless `fields` differ."""
        axis %= len(sizes)
        outer, inner = math.prod(sizes[:axis]), math.prod(sizes[axis + 1 :])
        fields = {"x": linker.operand(call.inputs[0]), "y": linker.operand(call.outputs[0]), **fields}
        params = linker.params(
            "reduce_params",
            length=sizes[axis],
            inner=inner,
            type=ITEM_TYPES[self.x.dtype],
            item_bytes=self.x.dtype.itemsize,
            **fields,
        )
        together = linker.device.constant(f"{kernel}_block_cols") if kernel in _VECTOR_KERNELS else 1
        cycles = math.prod(sizes) // 8 if kernel == "reduce" else 2 * math.prod(sizes)
        return Step(kernel, params, outer * ceil_div(inner, together), cycles)


@implements(ops.ReduceMean, refuses=takes("float32"))
@implements(ops.ReduceSum, ops.ReduceProd, refuses=takes("float32 int32 int64"))
@implements(ops.ReduceMin, ops.ReduceMax, refuses=takes("float32 int32 int64 int8 uint8 bool"))
class Reduce(AlongLines[ops.Reduce]):
    """One pass for each group of neighbouring reduced axes. The passes' results alternate in scratch."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        reduced = self.op.reduced_axes(*node.inputs)
        axes = [(axis in reduced, size) for axis, size in enumerate(self.x.sizes) if size != 1]
        self._sizes, self._axes = [1], []  # With each group merged into one axis; and the reduced ones.
        for is_reduced, group in itertools.groupby(axes, lambda axis: axis[0]):
            if is_reduced:
                self._axes.append(len(self._sizes))
            self._sizes.append(math.prod(size for _, size in group))
        self._axes = self._axes or [0]
        after_first = math.prod(size for at, size in enumerate(self._sizes) if at != self._axes[0])
        self._between_bytes = aligned(after_first * self.x.dtype.itemsize) if len(self._axes) > 1 else 0
        if 0 in self._sizes:  # Each result is that of an empty line.
            self._sizes, self._axes = [math.prod(node.output.sizes), 0], [1]

    def configure(self) -> Needs:
        return Needs(scratch_bytes=2 * self._between_bytes, absorbed=range(1, len(self.node.inputs)))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        kernel = "reduce" if self.x.dtype == "float32" else "reduce_integers"
        reduction, dtype = _REDUCTIONS[type(self.op)], self.x.dtype
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
        identity = {lib.REDUCE_PRODUCT: 1, lib.REDUCE_MIN: high, lib.REDUCE_MAX: low}.get(reduction, 0)
        sizes, source, steps = list(self._sizes), linker.operand(call.inputs[0]), []
        for number, axis in enumerate(self._axes):
            fields = {"x": source, "reduction": reduction, "identity": identity}
            if axis != self._axes[-1]:
                source = fields["y"] = linker.operand(call.scratch, number % 2 * self._between_bytes)
            divisor = sizes[axis] if is_a(self.op, ops.ReduceMean) else 1
            steps.append(self.step(kernel, call, linker, sizes, axis, divisor=divisor, **fields))
            sizes[axis] = 1
        return steps


def _averaged_axes(node: Node[ops.GlobalAveragePool | ops.ReduceMean]) -> tuple[int, ...]:
    op, x = node.op, node.inputs[0]
    return op.reduced_axes(*node.inputs) if isinstance(op, ops.ReduceMean) else op.spatial_axes(x.rank)


def _refuses_mean(node: Node[ops.GlobalAveragePool | ops.ReduceMean], device: Device) -> str | None:
    try:
        axes = _averaged_axes(node)
    except Unknown:
        return "needs constant axes"
    if not axes or axes[-1] - axes[0] >= len(axes) or axes[-1] == node.inputs[0].rank - 1:
        return "averages bytes over neighbouring axes before the last"
    sizes = [node.inputs[0].shape[axis] for axis in axes]
    if math.prod(size for size in sizes if isinstance(size, int)) > _MAX_AVERAGED_BYTES:
        return f"averages at most {_MAX_AVERAGED_BYTES} bytes"
    return needs_bytes(node.inputs[0], node.output)


@implements(ops.GlobalAveragePool, ops.ReduceMean, refuses=_refuses_mean, fuses=fuses_clamps)
def mean_of_bytes(node: Node[Op], device: Device) -> BytePool:
    """An average pool whose one window covers the averaged axes."""
    axes, sizes = _averaged_axes(anchor_of(node)), node.inputs[0].sizes
    taps, channels = math.prod(sizes[axis] for axis in axes), math.prod(sizes[axes[-1] + 1 :])
    return BytePool(node, device, lib.POOL_I8_MEAN, channels, (WindowAxis(), WindowAxis(taps, 1, taps)))
