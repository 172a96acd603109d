"""Lowers the array operators that only move an image's pixels and channels: slices, picks and stacks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.plugin import Node, Op, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.image_shapes import known_channels
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._native import lib

_CHANNEL = 2  # The axis of an image's channels.


class _Source(NamedTuple):
    """The C `pixel_source`."""

    stride: int
    bytes: Sequence[int]


def _bytes_of(channels: Sequence[int], item_bytes: int) -> list[int]:
    return [channel * item_bytes + at for channel in channels for at in range(item_bytes)]


def _rearranged(
    planes: Sequence[Plane], sources: Sequence[_Source], height: int, width: int, builder: PipelineBuilder
) -> Plane:
    """Pixels that take their bytes from the same pixels of `planes`."""
    same_row, pixel_bytes = RowMap(height, height, 1, 0, 1), len(sources[0].bytes)
    inputs = [PlaneAccess.anywhere(plane, None if plane.is_table else same_row) for plane in planes]
    fields = {"y_step": 1, "pixel_bytes": pixel_bytes, "input_count": len(inputs), "sources": sources}
    output = Plane(height, width * pixel_bytes)
    return builder.add("rearrange", "rearrange_params", inputs, output, width, 1, 0.25, **fields)


def repeat_pixels(plane: Plane, pixel_bytes: int, times: int, height: int, builder: PipelineBuilder) -> Plane:
    """Each pixel several times over, in an image of `height` rows. `plane` may be a table."""
    if times == 1:
        return plane
    source = _Source(pixel_bytes, _bytes_of([0] * times, pixel_bytes))
    return _rearranged([plane], [source], height, plane.row_bytes // pixel_bytes, builder)


def _is_taken_apart(image: Value, builder: PipelineBuilder) -> bool:
    """Whether three or more single channels of an image are used."""
    moves = (node for node in builder.program.readers.get(image, ()) if node.op.moves_data)
    singles = [it for node in moves for it in node.outputs if known_channels(it) == 1]
    return min(channels_of(image), len(singles)) >= 3


def _separated(image: Value, builder: PipelineBuilder) -> Sequence[Plane]:
    """Each channel of an image of bytes. All that pick one share a stage."""
    plane, (height, width), channels = builder.plane(image), image.sizes[:2], channels_of(image)
    for stage in builder.stages:
        if stage.name == "separate" and stage.inputs[0].plane is plane:
            return [access.plane for access in stage.outputs]
    outputs = [Plane(height, width) for _ in range(channels)]
    builder.add(
        "separate", "channel_count_params", [plane], outputs, width, builder.pixels, 8, channels=channels
    )
    return outputs


def _picked(image: Value, channels: Sequence[int], builder: PipelineBuilder) -> Plane:
    plane, item_bytes = builder.plane(image), image.dtype.itemsize
    if list(channels) == list(range(channels_of(image))):
        return plane
    if len(channels) == item_bytes == 1 and _is_taken_apart(image, builder):
        return _separated(image, builder)[channels[0]]
    source = _Source(channels_of(image) * item_bytes, _bytes_of(channels, item_bytes))
    return _rearranged([plane], [source], image.sizes[0], image.sizes[1], builder)


def may_be_same_size(a: Value, b: Value) -> bool:
    """Whether two images have the same height and width, as far as those are known."""
    pairs = zip(a.shape[:2], b.shape[:2], strict=True)
    return all(m == n for m, n in pairs if isinstance(m, int) and isinstance(n, int))


def _needs_fixed_move(node: Node[Op], device: object) -> str | None:
    """From an image to images, in a way that constants describe."""
    image, *others = node.inputs
    is_fixed = all(value.is_constant for value in others if value)
    return None if is_fixed and all(map(known_channels, (image, *node.outputs))) else "does not move an image"


def _needs_same_pixels(node: Node[Op], device: object) -> str | None:
    if reason := _needs_fixed_move(node, device):
        return reason
    image = node.inputs[0]
    return None if all(may_be_same_size(image, it) for it in node.outputs) else "changes the image's size"


def _needs_channel_axis(node: Node[ops.Gather | ops.Split], device: object) -> str | None:
    if reason := _needs_same_pixels(node, device):
        return reason
    image = node.inputs[0]
    if image.rank != 3 or node.op.axis % 3 != _CHANNEL:
        return "works along another axis than the channels"
    channels = range(-known_channels(image), known_channels(image))
    is_bad = is_a(node, ops.Gather) and not all(at in channels for at in node.inputs[1].ints())
    return "has an index out of range" if is_bad else None


def _needs_same_channels(node: Node[Op], device: object) -> str | None:
    is_same = known_channels(node.inputs[0]) == known_channels(node.output)
    return _needs_same_pixels(node, device) if is_same else "changes the channels"


@lowers(ops.Squeeze, ops.Unsqueeze, ops.Reshape, ops.Identity, refuses=_needs_same_channels)
def view(node: Node[Op], builder: PipelineBuilder) -> Plane:
    """Adds or drops the axis of a single channel."""
    return builder.plane(node.inputs[0])


@lowers(ops.Gather, refuses=_needs_channel_axis)
def gather(node: Node[ops.Gather], builder: PipelineBuilder) -> Plane:
    image, indices = node.inputs
    return _picked(image, [at % channels_of(image) for at in indices.ints()], builder)


@lowers(ops.Split, refuses=_needs_channel_axis)
def split(node: Node[ops.Split], builder: PipelineBuilder) -> Sequence[Plane]:
    first, planes = 0, []
    for count in map(channels_of, node.outputs):
        planes.append(_picked(node.inputs[0], range(first, first + count), builder))
        first += count
    return planes


def _needs_same_rank(node: Node[Op], device: object) -> str | None:
    return _needs_same_pixels(node, device) or (
        None if node.inputs[0].rank == node.output.rank else "adds axes"
    )


@lowers(ops.Expand, ops.Tile, refuses=_needs_same_rank)
def repeat_channels(node: Node[Op], builder: PipelineBuilder) -> Plane:
    image = node.inputs[0]
    return _picked(image, [at % channels_of(image) for at in range(channels_of(node.output))], builder)


def _needs_stack(node: Node[ops.Concat], device: object) -> str | None:
    if not all(map(known_channels, (*node.inputs, node.output))):
        return "does not join images"
    return None if node.output.rank == 3 and node.op.axis % 3 == _CHANNEL else "does not join channels"


@lowers(ops.Concat, refuses=_needs_stack)
def stack(node: Node[ops.Concat], builder: PipelineBuilder) -> Plane:
    planes, (height, width) = list(map(builder.plane, node.inputs)), node.output.sizes[:2]
    sizes = [channels_of(value) * value.dtype.itemsize for value in node.inputs]
    if sum(sizes) == len(planes) >= 3:
        output, step = Plane.like(node.output), builder.pixels
        return builder.add(
            "interleave", "channel_count_params", planes, output, width, step, 8, channels=len(planes)
        )
    sources = [
        _Source(size, [*[lib.NO_BYTE] * sum(sizes[:at]), *range(size), *[lib.NO_BYTE] * sum(sizes[at + 1 :])])
        for at, size in enumerate(sizes)
    ]
    return _rearranged(planes, sources, height, width, builder)


def _cuts_axis(node: Node[ops.Slice], axis: int) -> bool:
    image, starts, axes = node.inputs[0], node.inputs[1], node.input(3)
    return any(it % image.rank == axis for it in (axes.ints() if axes else range(len(starts.ints()))))


# Strips move down all their planes together, so a slice that cuts or flips rows reads its image whole.
@lowers(
    ops.Slice, refuses=_needs_fixed_move, whole=lambda node: node.inputs[:1] if _cuts_axis(node, 0) else ()
)
def slice_image(node: Node[ops.Slice], builder: PipelineBuilder) -> Plane:
    image, item_bytes = node.inputs[0], node.output.dtype.itemsize
    down, across, *rest = node.op.picks(*node.inputs)
    channels, pixel_bytes = rest[0].as_range() if rest else range(1), channels_of(image) * item_bytes
    if not (_cuts_axis(node, 0) or _cuts_axis(node, 1)):
        return _picked(image, channels, builder)
    # A step past the end of its axis may be any number.
    y_step, x_step = (picked.step if picked.length > 1 else 1 for picked in (down, across))
    source = _Source(x_step * pixel_bytes, _bytes_of(channels, item_bytes))
    fields = {
        "top": down.start,
        "y_step": y_step,
        "left_bytes": across.start * pixel_bytes,
        "pixel_bytes": len(source.bytes),
        "input_count": 1,
        "sources": [source],
    }
    name = "crop" if x_step == 1 and channels == range(channels_of(image)) else "rearrange"
    inputs = [PlaneAccess.anywhere(builder.plane(image), RowMap(down.length, down.length, 1, 0, 1))]
    return builder.add(
        name, "rearrange_params", inputs, Plane.like(node.output), across.length, 1, 0.25, **fields
    )
