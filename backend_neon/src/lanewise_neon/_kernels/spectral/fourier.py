"""DFT and STFT, which are one transform over lines that lie differently."""

from __future__ import annotations

import math
from typing import NamedTuple

from lanewise.plugin import Call, Needs, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._link import NULL, Address, Linker, NodeKernel, OpT, Step, reserve_scratch
from lanewise_neon._registry import implements, needs_type

_CYCLES_PER_NUMBER = 20


class Lines(NamedTuple):
    """The C `signal_lines`, after its operand."""

    parts: int
    length: int
    step: int
    line_stride: int
    batch_stride: int


def _refuses(node: Node[Op], device: Device) -> str | None:
    return needs_type("float32", node.inputs[0], node.output)


def _refuses_frames(node: Node[Op], device: Device) -> str | None:
    return _refuses(node, device) or needs_type("float32", node.input(2))


class Fourier(NodeKernel[OpT]):
    name = "fourier"
    length: int  # Of the transform.

    def configure(self) -> Needs:
        self._tables_bytes = self.device.size("fourier_tables_bytes", length=self.length)
        thread_bytes = self.device.size("fourier_scratch_bytes", length=self.length)
        absorbed = [at for at in self.node.op.shape_inputs if self.node.input(at)]
        return Needs(reserve_scratch(self.device, thread_bytes, self._tables_bytes), absorbed=absorbed)

    def transform(
        self,
        call: Call,
        linker: Linker,
        x: Lines,
        y: Lines,
        batch: int,
        lines_per_batch: int,
        *,
        window: Address = NULL,
        is_inverse: bool = False,
    ) -> list[Step]:
        params = linker.params(
            "fourier_params",
            x=(linker.operand(call.inputs[0]), *x),
            y=(linker.operand(call.outputs[0]), *y),
            window=window,
            tables=linker.operand(call.scratch),
            length=self.length,
            lines_per_batch=lines_per_batch,
            is_inverse=is_inverse,
        )
        lines = batch * lines_per_batch
        cycles = lines * self.length * _CYCLES_PER_NUMBER
        return [
            Step("fourier_tables", params, 1),
            Step("fourier", params, lines, cycles, scratch_offset_bytes=self._tables_bytes),
        ]


@implements(ops.DFT, refuses=_refuses)
class DFT(Fourier[ops.DFT]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        x, length, axis = node.inputs[0], node.input(1), node.input(2)
        self._axis = (axis.ints()[0] if axis else -2) % x.rank
        whole = node.output if self.op.inverse else x  # The other may be half a spectrum.
        self.length = length.ints()[0] if length else whole.sizes[self._axis]

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        axis, sizes = self._axis, self.node.output.sizes
        outer, inner = math.prod(sizes[:axis]), math.prod(sizes[axis + 1 : -1])
        x, y = (
            Lines(it[-1], it[axis], step=inner, line_stride=1, batch_stride=it[axis] * inner)
            for it in (self.node.inputs[0].sizes, sizes)
        )
        return self.transform(call, linker, x, y, outer, inner, is_inverse=self.op.inverse)


@implements(ops.STFT, refuses=_refuses_frames)
class STFT(Fourier[ops.STFT]):
    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        signal, window, length = node.inputs[0], node.input(2), node.input(3)
        self.length = length.ints()[0] if length else window.sizes[0] if window else signal.sizes[1]

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        batch, samples, parts = self.node.inputs[0].sizes
        frames, bins = self.node.output.sizes[1:3]
        x = Lines(parts, self.length, step=1, line_stride=self.node.inputs[1].ints()[0], batch_stride=samples)
        y = Lines(2, bins, step=1, line_stride=bins, batch_stride=frames * bins)
        window = linker.operand(call.inputs[2]) if self.node.input(2) else NULL
        return self.transform(call, linker, x, y, batch, frames, window=window)
