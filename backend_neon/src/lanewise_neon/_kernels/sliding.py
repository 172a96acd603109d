"""Sliding windows of one or two dimensions, as C sees them: always two."""

from __future__ import annotations

from typing import Any

from lanewise.plugin import Call, Geometry, Node, WindowAxis
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import row_stride
from lanewise_neon._link import Linker, NativeKernel
from lanewise_neon._registry import needs_float32


class LineKernel(NativeKernel):
    """A kernel over `(batch, height, width, channels)` that can run in strips. A line is a row of pixels."""

    down: WindowAxis

    def work_by_lines(self) -> WindowAxis | None:
        """Become one step whose item of work is a line of output, and say which lines that reads.

        Called before `configure`. The step may use scratch for each thread, but none that they share.
        """
        return self.down


def axes_of(geometry: Geometry, *, upright: bool = True) -> tuple[WindowAxis, WindowAxis]:
    """Down and across. A signal is an image that is one pixel wide if `upright`, and else one line."""
    axes = [axis for axis in geometry.axes if axis != WindowAxis()] or [WindowAxis()]
    if len(axes) == 2:
        return axes[0], axes[1]
    return (axes[0], WindowAxis()) if upright else (WindowAxis(), axes[0])


def refuses_window(node: Node[ops.Sliding], device: Device) -> str | None:
    shape = node.output.type.shape
    dimensions = len(shape) - 2 if shape is not None else len(node.op.kernel_shape) or node.inputs[1].rank - 2
    if dimensions > 2:
        return f"slides over one or two axes, not {dimensions}"
    return needs_float32(node, device)


def window_params(
    call: Call, linker: Linker, channels: int, down: WindowAxis, across: WindowAxis
) -> dict[str, Any]:
    """The C `sliding`."""
    return {
        "x": linker.operand(call.inputs[0]),
        "y": linker.operand(call.outputs[0]),
        "x_stride": row_stride(call.inputs[0]),
        "y_stride": row_stride(call.outputs[0]),
        "channels": channels,
        "down": down,
        "across": across,
    }
