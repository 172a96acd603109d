"""TFLite's fixed-point layers."""

from collections.abc import Callable

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw

_INT8, _INT16, _INT32 = map(np.dtype, ("int8", "int16", "int32"))
_WIDTHS = (12, 24, 60, 204)  # Three or four gates, and ranks up to 4, divide these.


def _sums(rank: int) -> Callable[[Draw], Value]:
    def draw_sums(draw: Draw) -> Value:
        shape = *draw.several(rank - 1, 1, 2, 5), draw.one_of(*_WIDTHS)
        return draw.input(draw.integers(shape, -30000, 30000).astype(_INT32))

    return draw_sums


def _bias(draw: Draw, size: int) -> Value:
    return draw.constant(draw.integers((size,), -2000, 2000), _INT32)


@recipe(ops.IntegerLSTM, ranks=(3,), first=_sums(3))
def lstm(draw: Draw, op: type[ops.IntegerLSTM], sums: Value) -> Sketch:
    gates, (_, batch, width) = draw.one_of(3, 4), sums.sizes
    assume(width % gates == 0 and width <= max(_WIDTHS))
    units = width // gates
    cell = op(
        input_ratios=draw.several(gates, 0.013, 0.4, 1.7),
        state_ratios=draw.several(gates, 0.013, 0.4, 1.7),
        output_ratio=draw.one_of(1.2e-7, 3e-7),
        **draw.attributes(
            state_zero_point=(-128, 5),
            output_zero_point=(-7, 90),
            cell_fraction_bits=(9, 15),
            cell_clip=[900],
        ),
    )
    r = draw.constant(draw.array((width, units), _INT8))
    states = (draw.tensor((batch, units), dtype) for dtype in (_INT8, _INT16))
    tables = (
        draw.constant(draw.integers((2**16,), low, 2**15 - 1), _INT16) for low in (0, -(2**15), -(2**15))
    )
    return Sketch(cell, [sums, r, _bias(draw, width), *states, *tables])


@recipe(ops.IntegerSVDF, ranks=(2,), first=_sums(2))
def svdf(draw: Draw, op: type[ops.IntegerSVDF], sums: Value) -> Sketch:
    (batch, filters), memory, rank = sums.sizes, draw.one_of(1, 8, 19), draw.one_of(1, 2, 4)
    assume(filters % rank == 0)
    layer = op(
        state_ratio=draw.one_of(0.02, 1.5),
        output_ratio=draw.one_of(1e-7, 3e-4),
        rank=rank,
        **draw.attributes(output_zero_point=(-128, 9)),
    )
    weights = draw.constant(draw.array((filters, memory), _INT16))
    state = draw.tensor((batch, filters * memory), _INT16)
    return Sketch(layer, [sums, weights, state, draw.maybe(_bias(draw, filters // rank), 0.7)])


@recipe(
    ops.IntegerSoftmax,
    ranks=(1, 2, 3),
    first=lambda draw: draw.tensor(draw.shape(draw.integer(1, 3)), _INT16),
)
def softmax(draw: Draw, op: type[ops.IntegerSoftmax], x: Value) -> Sketch:
    curves = np.exp(np.linspace(-10, 0, 513)), 1 / np.linspace(1, 2, 513)
    tables = (draw.constant(curve * (2**15 - 1), _INT16) for curve in curves)
    return Sketch(op(draw.one_of(0.3, 5.7, 900.0)), [x, *tables])
