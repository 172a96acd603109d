"""Lowers resizing and warping."""

from __future__ import annotations

import math

import numpy as np

from lanewise.plugin import Array, Node, Value, aligned_empty, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.vision.color import convert_picked
from lanewise_neon._kernels.vision.pick import bytes_of, pick
from lanewise_neon._kernels.vision.stage import PipelineBuilder, Plane, PlaneAccess, channels_of, lowers
from lanewise_neon._link import round_up
from lanewise_neon._native import lib

_OUTSIDE = {"replicate": lib.OUTSIDE_REPLICATE, "reflect": lib.OUTSIDE_REFLECT}
_SPARSE_SHARE = 0.25  # Picking a pixel's components costs about three times as much as converting it.


@lowers(ops.ResizeImage)
def resize(node: Node[ops.ResizeImage], builder: PipelineBuilder) -> Plane:
    op, image, channels = node.op, node.inputs[0], channels_of(node.output)
    if op.interpolation == "area":
        if any(side not in (new, 2 * new) for side, new in zip(image.sizes, op.size, strict=False)):
            return _area(node, builder)
        op = ops.ResizeImage(op.size)  # At these scales, bilinear interpolation takes the same mean.
    down, across = (op.taps(axis, image.sizes[axis]) for axis in (0, 1))
    if not (down.weight.any() or across.weight.any()):
        return _picked(image, down.first, across.first[:, None], builder)
    rows, pairs = np.union1d(down.first, down.last), np.stack([across.first, across.last], 1)
    row_bytes = op.size[1] * channels
    reach = round_up(row_bytes, builder.pixels)
    source = _picked(image, rows, pairs, builder, may_alias=reach == row_bytes)
    first, last = np.searchsorted(rows, down.first), np.searchsorted(rows, down.last)
    weights = aligned_empty((reach, 2), np.int16)
    weights[row_bytes:] = 0
    left = (1 << op.FRACTION_BITS) - across.weight
    weights[:row_bytes] = np.stack([left, across.weight], 1).repeat(channels, 0)
    fields = {
        "first_rows": first.astype(np.uintp),
        "last_rows": last.astype(np.uintp),
        "row_weights": down.weight.astype(np.int16),
        "column_weights": weights,
    }
    inputs, output = [PlaneAccess.anywhere(source, (first, last), 2 * reach)], Plane.like(node.output)
    return builder.add("blend", "blend_params", inputs, output, row_bytes, builder.pixels, 0.4, **fields)


def _picked(
    image: Value, rows: Array, taps: Array, builder: PipelineBuilder, may_alias: bool = True
) -> Plane:
    """These rows of `image`, with each channel of each result as the bytes of its `taps` side by side."""
    producer = builder.sole_producer(image)
    kept_rows, row_indices = np.unique(rows, return_inverse=True)
    kept_columns, tap_indices = np.unique(taps, return_inverse=True)
    is_sparse = kept_rows.size * kept_columns.size < _SPARSE_SHARE * math.prod(image.sizes[:2])
    if is_sparse and is_a(producer, ops.ConvertColor):
        source = convert_picked(producer, kept_rows, kept_columns, builder)
        rows, taps = row_indices, tap_indices.reshape(taps.shape)
    else:
        source = builder.plane(image)
    return pick(source, rows, bytes_of(taps, channels_of(image)).swapaxes(1, 2).ravel(), builder, may_alias)


def _area(node: Node[ops.ResizeImage], builder: PipelineBuilder) -> Plane:
    op, image, channels = node.op, node.inputs[0], channels_of(node.output)
    sizes = np.array([image.sizes[:2], op.size])
    source, target = (sizes // np.gcd(*sizes)).tolist()
    fields = {"source": source, "target": target, "source_width": image.sizes[1], "channels": channels}
    inputs = [PlaneAccess.anywhere(builder.plane(image), op.taps(0, image.sizes[0])[:2])]
    cycles = channels * (8 + math.prod(source) / math.prod(target))
    return builder.add(
        "area", "area_params", inputs, Plane.like(node.output), op.size[1], 1, cycles, **fields
    )


@lowers(ops.WarpAffine)
def warp_affine(node: Node[ops.WarpAffine], builder: PipelineBuilder) -> Plane:
    op, image, channels = node.op, node.inputs[0], channels_of(node.output)
    step = builder.device.constant("image_warp_step")
    fields = {
        "height": image.sizes[0],
        "width": image.sizes[1],
        "channels": channels,
        "outside": _OUTSIDE.get(op.border, lib.OUTSIDE_CONSTANT),
        "constant": op.border_value,
    }
    inputs = [PlaneAccess.anywhere(builder.plane(value)) for value in node.inputs]
    output = Plane.like(node.output)
    return builder.add("warp", "warp_params", inputs, output, op.size[1], step, 2 + channels, **fields)
