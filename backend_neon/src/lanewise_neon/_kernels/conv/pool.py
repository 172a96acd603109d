"""Max and average pooling over a sliding window, of floats and of quantised bytes."""

from __future__ import annotations

import math

import numpy as np

from lanewise.plugin import Call, Needs, Node, Op, WindowAxis, anchor_of, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels import byte_formats as formats
from lanewise_neon._kernels.byte_formats import format_of, fuses_clamps, needs_bytes, scale_of
from lanewise_neon._kernels.elementwise.chain import Chain, fuses_chain
from lanewise_neon._kernels.sliding import LineKernel, axes_of, refuses_window, window_params
from lanewise_neon._link import Linker, NodeKernel, Step, reserve_scratch
from lanewise_neon._native import lib
from lanewise_neon._registry import implements

_BYTE_KINDS = {
    ops.MaxPool: lib.POOL_I8_MAX,
    ops.AveragePool: lib.POOL_I8_MEAN,
    ops.IntegerAveragePool: lib.POOL_I8_STORED_MEAN,
}


def _counts_padding(op: Op) -> bool:
    return is_a(op, ops.AveragePool, ops.IntegerAveragePool) and op.count_include_pad


def _refuses_floats(node: Node[ops.Pool], device: Device) -> str | None:
    return refuses_window(Node(node.op, node.inputs, node.outputs[:1]), device)


@implements(ops.MaxPool, ops.AveragePool, refuses=_refuses_floats, fuses=fuses_chain)
class FloatPool(NodeKernel[ops.Pool], LineKernel):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self._kernel = "max_pool" if is_a(self.op, ops.MaxPool) else "average_pool"
        self.name = f"{self._kernel}_f32"
        self.down, self.across = axes_of(self.op.geometry(node.inputs[0]), upright=False)
        self._chain = Chain(node)

    def configure(self) -> Needs:
        x, y = self.node.inputs[0], self.node.outputs[0]
        window = {"channels": x.sizes[-1], "down": self.down, "across": self.across}
        thread_bytes = self.device.size(f"{self._kernel}_scratch_bytes", window=window)
        gaps = {value: [value.rank - 2] for value in (x, y)}
        return Needs(reserve_scratch(self.device, thread_bytes), absorbed=self._chain.absorbed, gaps=gaps)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        sizes = self.node.outputs[0].sizes
        window = window_params(call, linker, sizes[-1], self.down, self.across)
        params = linker.params(
            "pool_params",
            window=window,
            counts_padding=_counts_padding(self.op),
            chain=self._chain.params(call, linker),
        )
        cycles = math.prod(sizes) * (self.down.kernel * self.across.kernel + 4) // 8
        pooling = Step(self._kernel, params, sizes[0] * self.down.output, cycles)
        if not is_a(self.op, ops.MaxPool) or len(call.outputs) == 1:
            return [pooling]
        indices = {"indices": linker.operand(call.outputs[1]), "is_column_major": self.op.storage_order}
        params = linker.params("pool_indices_params", window=window, **indices)
        return [pooling, Step("pool_indices", params, pooling.items, 2 * cycles)]


def _refuses_bytes(node: Node[ops.Pool], device: Device) -> str | None:
    x, y = node.inputs[0], node.output
    if len(node.outputs) > 1:
        return "gives no indices"
    if not is_a(node.op, ops.MaxPool):
        return needs_bytes(x, y) or formats.needs_images(node)
    if x.element in (np.int8, np.uint8) or formats.differ_only_in_sign(x.element, y.element):
        return formats.needs_images(node)
    return f"cannot take the largest of {x.element} as {y.element}"


@implements(*_BYTE_KINDS, refuses=_refuses_bytes, fuses=fuses_clamps)
def pool_bytes(node: Node[Op], device: Device) -> BytePool:
    op: ops.Pool = anchor_of(node).op
    x = node.inputs[0]
    return BytePool(node, device, _BYTE_KINDS[type(op)], x.sizes[-1], axes_of(op.geometry(x)))


class BytePool(NodeKernel[Op]):
    """Sees its input as images of `channels`, with `axes` down and across. `kind` is a C `pool_i8_kind`."""

    def __init__(
        self, node: Node[Op], device: Device, kind: int, channels: int, axes: tuple[WindowAxis, WindowAxis]
    ) -> None:
        super().__init__(node, device)
        self.name = "max_pool_i8" if kind == lib.POOL_I8_MAX else "mean_i8"
        self._kind, self._channels, self._axes = kind, channels, axes

    def configure(self) -> Needs:
        return Needs(absorbed=formats.constant_inputs(self.node))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        source, (down, across) = self.node.inputs[0].element, self._axes
        params = linker.params(
            "pool_i8_params",
            x=(linker.operand(call.inputs[0]), format_of(source, self.device), self._channels, down, across),
            y=linker.operand(call.outputs[0]),
            format=formats.result_format(self.node, self.device),
            kind=self._kind,
            counts_padding=_counts_padding(self.op),
            ratio=scale_of(source) / scale_of(self.anchor.output.element)
            if self._kind == lib.POOL_I8_MEAN
            else 0,
        )
        count = math.prod(self.node.output.sizes)
        cycles = count * (4 + down.kernel * across.kernel) // 16
        return [Step("pool_i8", params, count // (across.output * self._channels), cycles)]
