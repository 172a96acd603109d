"""Sliding windows of one or two dimensions, as C sees them: always two."""

from __future__ import annotations

from typing import Any, NamedTuple

from lanewise.plugin import Call, Geometry, Node
from lanewise_neon.device import Device
from lanewise_neon.kernels.epilogue import row_stride
from lanewise_neon.registry import needs_float32
from lanewise_neon.steps import Linker, NativeKernel


class Axis(NamedTuple):
    """The C `window_axis`. The default is an axis that is not there."""

    input: int = 1
    output: int = 1
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def inputs_for(self, outputs: int) -> int:
        """How many inputs, padding included, so many outputs in a row read."""
        return (outputs - 1) * self.stride + self.extent

    @property
    def is_padded(self) -> bool:
        return self.before != 0 or self.inputs_for(self.output) > self.input


class LineKernel(NativeKernel):
    """A kernel over `(batch, height, width, channels)` that can be a stage of `strips`."""

    def work_by_lines(self) -> Axis | None:
        """Become one step whose item of work is a line of output, and say which lines that reads.

        Called before `configure`. The step may use scratch for each thread, but none that they share.
        """
        raise NotImplementedError


def axes_of(geometry: Geometry, *, upright: bool = True) -> tuple[Axis, Axis]:
    """Down and across. A signal is an image that is one pixel wide if `upright`, and else one line."""
    axes = [axis for axis in map(Axis._make, zip(*geometry, strict=True)) if axis != Axis()] or [Axis()]
    if len(axes) == 2:
        return axes[0], axes[1]
    return (axes[0], Axis()) if upright else (Axis(), axes[0])


def refuses_window(node: Node[Any], device: Device) -> str | None:
    shape = node.output.type.shape
    dimensions = len(shape) - 2 if shape is not None else len(node.op.kernel_shape) or node.inputs[1].rank - 2
    if dimensions > 2:
        return f"slides over one or two axes, not {dimensions}"
    return needs_float32(node, device)


def window_params(call: Call, linker: Linker, channels: int, down: Axis, across: Axis) -> dict[str, Any]:
    """The C `sliding`."""
    return {
        "x": linker.operand(call.inputs[0]),
        "y": linker.operand(call.outputs[0]),
        "x_stride": row_stride(call, 0),
        "y_stride": row_stride(call),
        "channels": channels,
        "down": down,
        "across": across,
    }
