"""Lowers resizing, letterboxes and quarter turns."""

from __future__ import annotations

from lanewise.plugin import Node, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.image_shapes import known_channels
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.color import convert_picked
from lanewise_neon._kernels.vision.pick import PixelLayout, Sampling, all_zero, pick
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of, constant_bytes
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._link import round_up
from lanewise_neon._native import lib

_MIN_SPARSENESS = 4  # Picking a pixel's components costs about three times as much as converting it.
_METHODS = {"nearest": lib.RESIZE_NEAREST, "bilinear": lib.RESIZE_BILINEAR, "area": lib.RESIZE_AREA}


@lowers(ops.ResizeImage)
def resize(node: Node[ops.ResizeImage], builder: PipelineBuilder) -> Plane:
    image, interpolation = node.inputs[0], node.op.interpolation
    if image.dtype != "uint8":
        return _resize_in_floats(node, builder)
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


def _resize_in_floats(node: Node[ops.ResizeImage], builder: PipelineBuilder) -> Plane:
    op, image, channels = node.op, node.inputs[0], channels_of(node.output)
    fields = {
        "source": image.sizes[:2],
        "target": op.size,
        "channels": channels,
        "item_bytes": image.dtype.itemsize,
        "method": _METHODS[op.interpolation],
    }
    table_bytes = builder.device.size("image_resize_floats_table_bytes", **fields)
    table = builder.add_table("resize_floats_table", "resize_floats_params", table_bytes, **fields)
    new, old = op.size[0], image.sizes[0]
    rows = RowMap.covering(new, old)
    if op.interpolation == "bilinear":  # The two rows around each result's centre.
        rows = RowMap(new, old, 2 * old, old - new, old + 3 * new, 2 * new)
    inputs = PlaneAccess.anywhere(builder.plane(image), rows), table
    output = PlaneAccess.anywhere(Plane.like(node.output))
    return builder.add(
        "resize_floats", "resize_floats_params", inputs, output, op.size[1], 1, channels, **fields
    )


def _refuses_plain_resize(node: Node[ops.Resize], device: object) -> str | None:
    op, (image, *others) = node.op, node.inputs
    is_bilinear = (op.mode, op.coordinate_transformation_mode, op.antialias) == (
        "linear",
        "half_pixel",
        False,
    )
    is_image = image.element == "float32" and known_channels(image) == known_channels(node.output) in (
        1,
        3,
        4,
    )
    if not (is_bilinear and is_image and all(value.is_constant for value in others if value)):
        return "is no bilinear resize of an image"
    for axis, scale in op.changed_scales(*node.inputs).items() if image.type.is_concrete else ():
        new, old = (scale or 1.0).as_integer_ratio()
        if scale and image.sizes[axis] * new != node.output.sizes[axis] * old:
            return "has a scale that is not the ratio of its sizes"
    return None


@lowers(ops.Resize, refuses=_refuses_plain_resize)
def plain_resize(node: Node[ops.Resize], builder: PipelineBuilder) -> Plane:
    height, width = node.output.sizes[:2]
    return resize(Node(ops.ResizeImage((height, width)), node.inputs[:1], node.outputs), builder)


@lowers(ops.Letterbox)
def letterbox(node: Node[ops.Letterbox], builder: PipelineBuilder) -> Plane:
    image, output = node.inputs[0], Plane.like(node.output)
    inner, (top, left) = node.op.placement(*image.sizes[:2])
    shrunk = Value(image.type._replace(shape=(*inner.size, *image.sizes[2:])))
    resized = resize(Node(inner, [image], [shrunk]), builder)
    fields = {
        "top": top,
        "left_bytes": left * channels_of(image) * image.dtype.itemsize,
        "row_bytes": resized.row_bytes,
        "constant": constant_bytes(node.op.border_value, image.dtype),
    }
    inputs = [PlaneAccess.anywhere(resized, RowMap(output.height, resized.height, 1, -top, 1 - top))]
    return builder.add(
        "surround", "surround_params", inputs, PlaneAccess.anywhere(output), output.row_bytes, **fields
    )


@lowers(ops.Rotate90, whole=lambda node: node.inputs if node.op.turns else ())
def rotate90(node: Node[ops.Rotate90], builder: PipelineBuilder) -> Plane:
    image, turns = node.inputs[0], node.op.turns
    if not turns:
        return builder.plane(image)
    height, width = image.sizes[:2]
    pixel_bytes = channels_of(image) * image.dtype.itemsize
    source, output = map(PlaneAccess.anywhere, (builder.plane(image), Plane.like(node.output)))
    fields = {"height": height, "width": width, "pixel_bytes": pixel_bytes, "turns": turns}
    return builder.add("rotate", "rotate_params", [source], output, node.output.sizes[1], 1, 0.5, **fields)


@lowers(ops.SizedLike)
def sized_like(node: Node[ops.SizedLike], builder: PipelineBuilder) -> Plane:
    *inputs, like = node.inputs
    return builder.lower(Node(node.op.at_size(like), inputs, node.outputs))[0]
