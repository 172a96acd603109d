"""Gives pointwise stages their operands in the shape of the result, as those stages do not broadcast."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Array, Node, Op, Value
from lanewise_neon._kernels.image_shapes import has_pixel_type, known_channels
from lanewise_neon._kernels.vision.channels import may_be_same_size, repeat_pixels
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder


def needs_images(node: Node[Op], device: object) -> str | None:
    """As far as sizes are known, each input must be an image, a constant row, or one pixel.

    An image has the result's size, and its channels or just one.
    """
    result = node.output
    if not (known_channels(result) and all(map(has_pixel_type, node.present_inputs))):
        return "needs images"

    def fits(value: Value) -> bool:
        if value.type.shape is None:
            return False
        if is_constant_row(value, result) or _is_one_pixel(value, result):
            return True
        return value.rank == result.rank and may_be_same_size(value, result)

    return None if all(map(fits, node.present_inputs)) else "broadcasts an operand"


def single_pixels(node: Node[Op]) -> Sequence[Value]:
    """The inputs that are read whole."""
    return [value for value in node.present_inputs if _is_one_pixel(value, node.output)]


def is_constant_row(value: Value, result: Value) -> bool:
    return value.is_constant and (value.rank < result.rank or value.sizes[0] == 1)


def _is_one_pixel(value: Value, result: Value) -> bool:
    *others, last = value.shape or (1,)
    return last in (1, known_channels(result)) and all(size == 1 for size in others)


def is_whole_image(value: Value, result: Value) -> bool:
    """Whether an operand that `needs_images` accepts has an element for each of the result's."""
    if value.rank != result.rank or is_constant_row(value, result) or _is_one_pixel(value, result):
        return False
    return known_channels(value) == known_channels(result)


def elements(value: Value) -> tuple[Plane, int]:
    """A buffer for `value`, and the elements in each row."""
    plane = Plane.like(value)
    return plane, plane.row_bytes // value.dtype.itemsize


def broadcast(value: Value, result: Value, builder: PipelineBuilder) -> Plane:
    """`value` in the shape of `result`, and in its own type."""
    if is_constant_row(value, result):
        return constant_row(value.array(), result, builder)
    if _is_one_pixel(value, result):
        row_bytes = Plane.like(result, value.dtype).row_bytes
        fields = {"pattern_bytes": value.type.size_bytes, "row_bytes": row_bytes}
        pixel, table = PlaneAccess.anywhere(builder.plane(value)), Plane(1, row_bytes, is_table=True)
        return builder.add("repeat", "repeat_params", [pixel], table, 1, **fields)
    times = channels_of(result) // channels_of(value)
    return repeat_pixels(builder.plane(value), value.dtype.itemsize, times, result.sizes[0], builder)


def constant_row(numbers: Array, result: Value, builder: PipelineBuilder) -> Plane:
    """A table with one row of `numbers`, broadcast to `result`."""
    width, *channels = result.sizes[1:]
    is_same_for_all = numbers.ndim <= len(channels) or numbers.shape[-1 - len(channels)] == 1
    pattern = np.broadcast_to(numbers, (1, 1 if is_same_for_all else int(width), *map(int, channels)))
    row_bytes = width * math.prod(channels) * numbers.itemsize
    fields = {"pattern": pattern, "pattern_bytes": pattern.nbytes, "row_bytes": row_bytes}
    return builder.add_table("repeat", "repeat_params", row_bytes, **fields)
