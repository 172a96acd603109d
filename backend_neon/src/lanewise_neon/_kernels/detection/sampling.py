"""GridSample and RoiAlign, which read a channels-first image at coordinates that come from data."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Needs, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._link import Linker, NodeKernel, Step, ceil_div, reserve_scratch
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_float32, needs_type

_MODES = {"nearest": lib.GRID_NEAREST, "linear": lib.GRID_LINEAR, "cubic": lib.GRID_CUBIC}
_PADDINGS = {"zeros": lib.GRID_ZEROS, "border": lib.GRID_BORDER, "reflection": lib.GRID_REFLECTION}
_MAX_AXES = 3
_MAX_SIDE, _MAX_PIXELS = 2**24 - 1, 2**31 - 1  # Indices are worked out in float32, and offsets are int32.


def _refuses_grid(node: Node[Op], device: Device) -> str | None:
    shape = node.inputs[0].type.shape
    if shape is not None and len(shape) - 2 > _MAX_AXES:
        return f"samples along at most {_MAX_AXES} axes"
    return needs_float32(node, device)


@implements(ops.GridSample, refuses=_refuses_grid)
def grid_sample(node: Node[Op], device: Device) -> GridSample | None:
    sides = node.inputs[0].sizes[2:]
    fits = all(side <= _MAX_SIDE for side in sides) and math.prod(sides) <= _MAX_PIXELS
    return GridSample(node, device) if fits else None


class GridSample(NodeKernel[ops.GridSample]):
    name = "grid_sample"

    def configure(self) -> Needs:
        axes, mode = self.node.output.rank - 2, _MODES[self.op.mode]
        thread_bytes = self.device.size("grid_sample_scratch_bytes", axes=axes, mode=mode)
        return Needs(reserve_scratch(self.device, thread_bytes))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        batch, channels, *sides = self.node.inputs[0].sizes
        points = math.prod(self.node.output.sizes[2:])
        params = linker.params(
            "grid_sample_params",
            x=linker.operand(call.inputs[0]),
            grid=linker.operand(call.inputs[1]),
            y=linker.operand(call.outputs[0]),
            channels=channels,
            points=points,
            axes=len(sides),
            sizes=sides[::-1],
            pixels=math.prod(sides),
            mode=_MODES[self.op.mode],
            padding=_PADDINGS[self.op.padding_mode],
            align_corners=self.op.align_corners,
        )
        blocks = ceil_div(points, self.device.constant("grid_sample_block_points"))
        return [Step(self.name, params, batch * blocks, cycles=5 * batch * points * (channels + 1))]


def _refuses_regions(node: Node[Op], device: Device) -> str | None:
    x, rois, batch_indices = node.inputs
    return needs_type("float32", x, rois, node.output) or needs_type("int32 int64", batch_indices)


@implements(ops.RoiAlign, refuses=_refuses_regions)
class RoiAlign(NodeKernel[ops.RoiAlign]):
    name = "roi_align"

    def configure(self) -> Needs:
        across = self.node.inputs[0].sizes[3], self.op.output_width
        thread_bytes = self.device.size("roi_align_scratch_bytes", across=across)
        return Needs(reserve_scratch(self.device, thread_bytes))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, sizes = self.op, self.node.output.sizes
        batch, channels, height, width = self.node.inputs[0].sizes
        params = linker.params(
            "roi_align_params",
            x=linker.operand(call.inputs[0]),
            rois=linker.operand(call.inputs[1]),
            batch_indices=linker.operand(call.inputs[2]),
            y=linker.operand(call.outputs[0]),
            has_wide_indices=self.node.inputs[2].dtype.itemsize == 8,
            takes_max=op.mode == "max",
            is_half_pixel=op.coordinate_transformation_mode == "half_pixel",
            batch=batch,
            channels=channels,
            sampling_ratio=op.sampling_ratio,
            down=(height, op.output_height),
            across=(width, op.output_width),
            spatial_scale=op.spatial_scale,
        )
        blocks = ceil_div(channels, self.device.constant("lanes"))
        too_large = "region {index} has a size that needs more than {limit:,} samples"
        no_image = "batch index {index} is out of range for a batch of {limit}"
        return [
            Step("check_regions", params, sizes[0], fault=too_large),
            Step(self.name, params, sizes[0] * blocks, cycles=4 * math.prod(sizes), fault=no_image),
        ]
