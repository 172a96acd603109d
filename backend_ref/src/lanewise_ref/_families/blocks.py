"""Operators that move blocks of pixels between the channels and the spatial axes."""

import numpy as np

from lanewise.plugin import Array, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._axes import channels_first, own_layout, taps
from lanewise_ref._registry import implements, result_sizes, values


@implements(ops.DepthToSpace, ops.SpaceToDepth, widens=False)
def move_blocks(op: ops.BlockMove, x: Array) -> Array:
    size, image = op.blocksize, channels_first(op, x)
    batch, channels, height, width = image.shape
    if is_a(op, ops.DepthToSpace):
        channels //= size * size
        if op.mode == "DCR":
            wide = image.reshape(batch, size, size, channels, height, width).transpose(0, 3, 4, 1, 5, 2)
        else:
            wide = image.reshape(batch, channels, size, size, height, width).transpose(0, 1, 4, 2, 5, 3)
        return own_layout(op, wide.reshape(batch, channels, height * size, width * size))
    height, width = height // size, width // size
    wide = image.reshape(batch, channels, height, size, width, size)
    deep = wide.transpose((0, 3, 5, 1, 2, 4) if op.mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return own_layout(op, deep.reshape(batch, channels * size * size, height, width))


@implements(ops.Col2Im)
def col2im(op: ops.Col2Im, x: Array, image_shape: Array, block_shape: Array) -> Array:
    geometry = op.geometry(*values(x, image_shape, block_shape))
    rank = len(geometry.kernel)
    y = np.zeros(result_sizes(op, x, image_shape, block_shape), x.dtype)
    blocks = np.moveaxis(x.reshape(y.shape[:2] + geometry.kernel + geometry.output), (0, 1), (rank, rank + 1))
    for tap in taps(geometry):
        y[tap.inputs] += blocks[tap.position][tap.outputs]
    return y
