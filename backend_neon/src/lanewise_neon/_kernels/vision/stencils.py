"""What the lowerings of stencils share, and those of the corner detectors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import Array, Node, Op, RectangleAccess, Value
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.planes import Border, Plane, PlaneAccess, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers

# The C stages that take only `stencil_params`.
_PLAIN_STAGES: dict[type[Op], str] = {
    ops.SuppressNonMaxima: "suppress_non_maxima",
    ops.StrictMaxima: "strict_maxima",
}


def tap_list(footprint: Array, pixel_bytes: int) -> dict[str, object]:
    """The C `tap_list` of the places where a 2-D `footprint` is not 0."""
    taps = np.argwhere(footprint) * (1, pixel_bytes)
    return {"taps": taps.astype(np.uint32), "count": len(taps)}


def stencil_access(op: ops.Stencil, image: Value, builder: PipelineBuilder, step: int) -> PlaneAccess:
    """What `step` consecutive elements of a stencil's result read of `image`."""
    size, reach = image.dtype.itemsize, op.access(step, channels_of(image))
    window = RectangleAccess(reach.y, reach.x * size, reach.height, reach.width * size, 1, size)
    return PlaneAccess(builder.plane(image), window, Border.of(op, image))


def stencil_stage(
    node: Node[ops.Stencil],
    builder: PipelineBuilder,
    name: str,
    struct: str,
    cycles: float,
    step: int = 0,
    /,
    **fields: Any,
) -> list[Plane]:
    """A stage that yields `step` elements of each output at a time, by default `PIXELS`, in `cycles` each."""
    step, columns = step or builder.pixels, math.prod(node.output.sizes[1:])
    inputs = [stencil_access(node.op, image, builder, step) for image in node.inputs]
    outputs = list(map(Plane.like, node.outputs))
    builder.add(name, struct, inputs, outputs, columns, step, step * cycles, **fields)
    return outputs


@lowers(*_PLAIN_STAGES)
def plain_stencil(node: Node[ops.Stencil], builder: PipelineBuilder) -> list[Plane]:
    name, (height, width) = _PLAIN_STAGES[type(node.op)], node.op.extent
    fields = {"height": height, "width": width, "channels": channels_of(node.inputs[0])}
    return stencil_stage(node, builder, name, "stencil_params", height * width / 32, **fields)


@lowers(ops.HarrisResponse)
def harris_response(node: Node[ops.HarrisResponse], builder: PipelineBuilder) -> list[Plane]:
    op, type = node.op, ITEM_TYPES[node.inputs[0].dtype]
    fields = {
        "block_size": op.block_size,
        "sensitivity": op.sensitivity,
        "gain": op.gain,
        "threshold": op.threshold,
    }
    return stencil_stage(
        node, builder, "harris_response", "harris_params", op.block_size / 2, type=type, **fields
    )
