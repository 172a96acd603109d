"""Tells which plain array code works on images. It is apart from `vision`, which most models never import."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Node, Op, Pointwise, Value, is_a
from lanewise.plugin import operators as ops

MAX_CHANNELS = 4
_TYPES = frozenset(map(np.dtype, ("bool", "uint8", "int8", "uint16", "int16", "int32", "float32")))


def has_pixel_type(value: Value) -> bool:
    return value.element in _TYPES


def known_channels(value: Value) -> int:
    """The channels of a value that could be an image, and 0 for any other."""
    shape = value.type.shape
    if shape is None or len(shape) not in (2, 3) or not has_pixel_type(value):
        return 0
    channels = shape[2] if len(shape) == 3 else 1
    return int(channels) if isinstance(channels, int) and channels <= MAX_CHANNELS else 0


def is_pixel_code(node: Node[Op]) -> bool:
    """Whether a node looks like part of an image pipeline and not of a network.

    It does if it resizes an image, works on a uint8 one, or treats the 3 or 4 channels of any differently.
    """
    result, channels = node.output, known_channels(node.output)
    if not channels or result.shape[0] == 1:
        return False
    if not (is_a(node, Pointwise) or node.op.moves_data):
        return is_a(node, ops.Resize)
    if any(it.dtype == np.uint8 and known_channels(it) for it in (*node.present_inputs, result)):
        return not node.is_view
    return channels >= 3 and (is_a(node, ops.Concat, ops.Gather) or broadcasts_pixels(node))


def broadcasts_pixels(node: Node[Op]) -> bool:
    """Whether a pointwise node spreads one channel over several, or one colour over all pixels."""

    def is_spread(value: Value) -> bool:
        shape = value.type.shape or ()
        is_whole = len(shape) == 3 and shape[2] != 1 and shape[1] != 1
        return not is_whole and any(size != 1 for size in shape)

    return (
        is_a(node, Pointwise) and known_channels(node.output) > 1 and any(map(is_spread, node.present_inputs))
    )
