"""Lowers the warps and `remap`, and the inversion of their run-time matrices."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Node, Op, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of, constant_bytes, outside_mode
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers

_STAGES: dict[type[Op], str] = {
    ops.WarpAffine: "warp_affine",
    ops.WarpPerspective: "warp_perspective",
    ops.InvertAffine: "invert_affine",
    ops.InvertPerspective: "invert_perspective",
    ops.InvertBoxes: "invert_boxes",
}


def _sampler_fields(op: ops.Warp, image: Value) -> dict[str, Any]:
    """Those of the C `warp_params` that say how the image is sampled."""
    return {
        "height": image.sizes[0],
        "width": image.sizes[1],
        "channels": channels_of(image),
        "item_bytes": image.dtype.itemsize,
        "is_nearest": op.interpolation == "nearest",
        "fraction_bits": op.fraction_bits(image.dtype),
        "outside": outside_mode(op),
        "constant": constant_bytes(op.border_value, image.dtype),
    }


def _pixel_cycles(image: Value) -> int:
    return 2 + channels_of(image)


@lowers(ops.WarpAffine, ops.WarpPerspective, whole=lambda node: node.inputs)
def warp(node: Node[ops.WarpAffine | ops.WarpPerspective], builder: PipelineBuilder) -> Plane:
    """Each result of a batch is one row of the plane, as for any tensor, so later stages can follow."""
    op, (image, inverse) = node.op, node.inputs
    is_batch = inverse.rank == 3
    fields = _sampler_fields(op, image) | {"size": op.size, "is_batch": is_batch}
    inputs = PlaneAccess.anywhere(builder.plane(image)), builder.dense(inverse)
    output = PlaneAccess.anywhere(Plane.like(node.output))
    columns = math.prod(op.size) if is_batch else op.size[1]
    return builder.add(
        _STAGES[type(op)], "warp_params", inputs, output, columns, 1, _pixel_cycles(image), **fields
    )


def _has_vectors(node: Node[ops.Remap]) -> bool:
    """Whether the maps may have one axis. They are then one row, but a result with channels is many."""
    return len(node.inputs[1].type.shape or ()) < 2


@lowers(ops.Remap, whole=lambda node: node.inputs[:1], ends_group=_has_vectors)
def remap(node: Node[ops.Remap], builder: PipelineBuilder) -> Plane:
    image, x, y = node.inputs
    inputs = PlaneAccess.anywhere(builder.plane(image)), builder.plane(x), builder.plane(y)
    output = Plane.dense(node.output) if x.rank == 1 else Plane.like(node.output)
    columns, fields = Plane.like(x).row_bytes // x.dtype.itemsize, _sampler_fields(node.op, image)
    return builder.add("remap", "warp_params", inputs, output, columns, 1, _pixel_cycles(image), **fields)


@lowers(
    ops.InvertAffine,
    ops.InvertPerspective,
    ops.InvertBoxes,
    whole=lambda node: node.inputs,
    ends_group=lambda node: True,
)
def invert(node: Node[ops.InverseMatrices], builder: PipelineBuilder) -> Plane:
    op, given = node.op, node.inputs[0]
    fields = {
        "count": math.prod(node.output.sizes[:-2]),
        "is_float64": given.dtype == "float64",
        "size": op.size if is_a(op, ops.AffineInverses) else (0, 0),
    }
    output = PlaneAccess.anywhere(Plane.dense(node.output))
    return builder.add(_STAGES[type(op)], "inverse_params", [builder.dense(given)], output, 1, **fields)
