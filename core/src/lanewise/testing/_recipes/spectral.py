"""Fourier transforms, and the windows and filters that go with them."""

import numpy as np

from lanewise.plugin import DType, Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe, varied
from lanewise.testing._draw import FLOAT32, Draw


@recipe(ops.DFT, ranks=(2, 3))
def dft(draw: Draw, op: type[ops.DFT], x: Value) -> Sketch:
    transform = op(draw.flag(), draw.flag())
    parts = 1 + transform.inverse if transform.onesided else draw.integer(1, 2)  # Real or complex.
    length, axis = (draw.maybe(draw.ints(at)) for at in (draw.integer(2, 8), draw.one_of(1, -2)))
    return Sketch(transform, [draw.tensor((*x.sizes, parts), x.element), length, axis])


@recipe(ops.STFT)
def stft(draw: Draw, op: type[ops.STFT], x: Value) -> Sketch:
    signal, length = draw.tensor((2, 8 + draw.size(), 1), x.element), draw.integer(2, 8)
    step, weights = draw.ints(draw.integer(1, 5)), draw.maybe(draw.reals(x, (length,)))
    return Sketch(op(draw.flag()), [signal, step, weights, draw.ints(length)])


def _count(draw: Draw) -> Value:
    return draw.input(draw.integers((), 2, 12).astype(draw.one_of("int32", "int64")))


def _output_type(draw: Draw, count: Value) -> DType:
    assume(2 <= draw.arrays[count] <= 12)
    return np.dtype(draw.one_of("float32", "float64"))


@recipe(ops.HannWindow, ops.HammingWindow, ops.BlackmanWindow, ranks=(0,), first=_count)
def cosine_window(draw: Draw, op: type[ops.CosineWindow], x: Value) -> Sketch:
    return Sketch(varied(draw, op(output_datatype=_output_type(draw, x))), [x])


@recipe(ops.MelWeightMatrix, ranks=(0,), first=_count)
def mel_weight_matrix(draw: Draw, op: type[ops.MelWeightMatrix], x: Value) -> Sketch:
    length, rate = (draw.number(at, x.dtype, constant_chance=1) for at in (draw.one_of(16, 64, 101), 8000))
    edges = (draw.constant(hertz, FLOAT32) for hertz in (draw.one_of(0, 80), 3700))
    return Sketch(op(_output_type(draw, x)), [x, length, rate, *edges])
