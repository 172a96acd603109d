"""Lowers the steps between the levels of a pyramid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanewise.plugin import Node, Op, Value
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.planes import Border, Plane, PlaneAccess, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._native import lib

_UP_STAGES: dict[type[Op], str] = {
    ops.PyramidUp: "pyramid_up",
    ops.PyramidUpTo: "pyramid_up",
    ops.LaplacianLevel: "laplacian_level",
    ops.CollapseLevel: "collapse_level",
}


def _step(builder: PipelineBuilder) -> int:
    return builder.device.constant("image_pyramid_step")


def _neighbours(image: Value, outside: int, side: int, scale: float, builder: PipelineBuilder) -> PlaneAccess:
    pixel_bytes = channels_of(image) * image.dtype.itemsize
    border = Border(outside, pixel_bytes)
    return PlaneAccess.around(builder.plane(image), border, (side, side), _step(builder), pixel_bytes, scale)


def _add_stage(
    name: str,
    inputs: Sequence[Plane | PlaneAccess],
    result: Value,
    vector_cycles: int,
    builder: PipelineBuilder,
) -> Plane:
    channels, output, width = channels_of(result), Plane.like(result), result.sizes[1]
    cycles = vector_cycles * channels * result.dtype.itemsize
    fields = {"type": ITEM_TYPES[result.dtype], "channels": channels}
    return builder.add(name, "pyramid_params", inputs, output, width, _step(builder), cycles, **fields)


@lowers(ops.PyramidDown)
def pyramid_down(node: Node[ops.PyramidDown], builder: PipelineBuilder) -> Plane:
    source = _neighbours(node.inputs[0], lib.OUTSIDE_REFLECT, 5, 2, builder)
    return _add_stage("pyramid_down", [source], node.output, 20, builder)


@lowers(*_UP_STAGES)
def pyramid_up(node: Node[ops.Upsampling], builder: PipelineBuilder) -> Plane:
    *fine, coarse = node.inputs
    source = _neighbours(coarse, lib.OUTSIDE_REFLECT_THEN_REPLICATE, 3, 1 / 2, builder)
    source = source._replace(window=replace(source.window, width=source.window.width + lib.SHUFFLE_BYTES))
    return _add_stage(_UP_STAGES[type(node.op)], [source, *map(builder.plane, fine)], node.output, 6, builder)
