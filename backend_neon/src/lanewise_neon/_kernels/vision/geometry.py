"""Lowers resizing and warping."""

from __future__ import annotations

from lanewise.plugin import Node, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.color import convert_picked
from lanewise_neon._kernels.vision.pick import PixelLayout, Sampling, all_zero, pick
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of, outside_mode
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._link import round_up

_MIN_SPARSENESS = 4  # Picking a pixel's components costs about three times as much as converting it.


@lowers(ops.ResizeImage)
def resize(node: Node[ops.ResizeImage], builder: PipelineBuilder) -> Plane:
    image, interpolation = node.inputs[0], node.op.interpolation
    sides = list(zip(image.sizes, node.op.size, strict=False))
    # Where each side is kept or halved, bilinear interpolation takes the same mean.
    if interpolation == "area" and not all_zero(*((old - new) * (old - 2 * new) for old, new in sides)):
        return _area(node, builder)
    # Where each side shrinks by an odd factor, a result lies right on a pixel.
    is_centred = interpolation != "nearest"
    blends = is_centred and not all_zero(*(old % (2 * new) - new for old, new in sides))
    down, across = (Sampling(old, new, 2 if blends else 1, is_centred) for old, new in sides)
    return _bilinear(node, down, across, builder) if blends else _picked(image, down, across, builder)


def _bilinear(
    node: Node[ops.ResizeImage], down: Sampling, across: Sampling, builder: PipelineBuilder
) -> Plane:
    output = Plane.like(node.output)
    read_bytes = 2 * round_up(output.row_bytes, builder.pixels)
    pairs = _picked(node.inputs[0], down, across, builder, read_bytes)
    fields = {
        "down": down,
        "across": across,
        "picked_height": pairs.height,
        "channels": channels_of(node.output),
    }
    table_bytes = builder.device.size("image_blend_table_bytes", **fields)
    table = builder.add_table("blend_table", "blend_params", table_bytes, **fields)
    inputs = PlaneAccess.anywhere(pairs, _rows_blended(output.height, pairs.height), read_bytes), table
    cycles = 0.4 * builder.pixels
    return builder.add(
        "blend", "blend_params", inputs, output, output.row_bytes, builder.pixels, cycles, **fields
    )


def _rows_blended(height: int, source_height: int) -> RowMap:
    """The two rows around each position, as `ResizeImage.taps` rounds it."""
    one = 1 << ops.ResizeImage.FRACTION_BITS
    first, divisor = (source_height - height) * one + height, 2 * height * one
    return RowMap(height, source_height, 2 * source_height * one, first, first + 2 * divisor, divisor)


def _picked(
    image: Value, down: Sampling, across: Sampling, builder: PipelineBuilder, read_bytes: int | None = None
) -> Plane:
    """The rows of `image` that are sampled, with each channel of each result as its taps side by side."""
    producer, layout = builder.sole_producer(image), PixelLayout.packed(channels_of(image))
    if (
        is_a(producer, ops.ConvertColor)
        and _MIN_SPARSENESS * down.rows * across.picks < down.source * across.source
    ):
        source = convert_picked(producer, down, across, builder)
        down, across = Sampling(down.rows, down.rows), across._replace(source=across.picks)
    else:
        source = builder.plane(image)
    return pick(source, layout, down, across, builder, interleaves=across.taps > 1, read_bytes=read_bytes)


def _area(node: Node[ops.ResizeImage], builder: PipelineBuilder) -> Plane:
    image, channels, (height, width) = node.inputs[0], channels_of(node.output), node.op.size
    fields = {"source": image.sizes[:2], "target": (height, width), "channels": channels}
    inputs = [PlaneAccess.anywhere(builder.plane(image), RowMap.covering(height, image.sizes[0]))]
    cycles = 8 * channels + image.type.size_bytes // (height * width)
    return builder.add("area", "area_params", inputs, Plane.like(node.output), width, 1, cycles, **fields)


@lowers(ops.WarpAffine, whole=lambda node: node.inputs)
def warp_affine(node: Node[ops.WarpAffine], builder: PipelineBuilder) -> Plane:
    op, image, channels = node.op, node.inputs[0], channels_of(node.output)
    step = builder.device.constant("image_warp_step")
    fields = {
        "height": image.sizes[0],
        "width": image.sizes[1],
        "channels": channels,
        "outside": outside_mode(op),
        "constant": op.border_value,
    }
    inputs = [PlaneAccess.anywhere(builder.plane(value)) for value in node.inputs]
    output = Plane.like(node.output)
    return builder.add(
        "warp", "warp_params", inputs, output, op.size[1], step, step * (2 + channels), **fields
    )


@lowers(ops.SizedLike)
def sized_like(node: Node[ops.SizedLike], builder: PipelineBuilder) -> Plane:
    *inputs, like = node.inputs
    return builder.lower(Node(node.op.at_size(like), inputs, node.outputs))[0]
