"""Operators that move blocks of pixels between the channels and the spatial axes."""

import math

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw, channels_and_spatial


@recipe(ops.DepthToSpace, ops.SpaceToDepth, ranks=(4,))
def move_blocks(draw: Draw, op: type[ops.BlockMove], x: Value) -> Sketch:
    channels_last = draw.channels_last()
    channels, spatial = channels_and_spatial(x, channels_last)
    divided, power = ((channels,), 2) if op is ops.DepthToSpace else (spatial, 1)
    fitting = [size for size in (2, 3, 4) if not any(each % size**power for each in divided)]
    assume(fitting or draw.flag(0.1))
    size, mode = draw.one_of(*fitting or [1]), draw.one_of("DCR", "CRD")
    return Sketch(op(blocksize=size, mode=mode, channels_last=channels_last), [x])


@recipe(ops.Col2Im)
def col2im(draw: Draw, op: type[ops.Col2Im], x: Value) -> Sketch:
    add_blocks = op(draw.several(2, 1, 2, 3), draw.several(2, 1, 2), draw.several(4, 0, 1))
    shapes = draw.ints(draw.several(2, 5, 6, 7)), draw.ints(draw.several(2, 1, 2, 3))
    window = add_blocks.geometry(x, *shapes)
    blocks = draw.tensor((2, draw.size() * math.prod(window.kernel), math.prod(window.output)), x.element)
    return Sketch(add_blocks, [blocks, *shapes])
