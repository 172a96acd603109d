"""Softmax and the normalisations."""

import math
from typing import Any

import numpy as np

from lanewise.plugin import Spatial, Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import SPATIAL_RANKS, Sketch, assume, recipe
from lanewise.testing._draw import Draw, channels_and_spatial


def _epsilon(draw: Draw) -> float:
    return draw.one_of(1e-3, 0.125)


def _statistics(draw: Draw, x: Value, channels: int) -> list[Value]:
    """A scale, a bias, a mean and a variance."""
    variance = draw.constant(draw.integers((channels,), 5, 30) / 10, x.real_dtype)
    return [*(draw.reals(x, (channels,)) for _ in range(3)), variance]


@recipe(ops.Softmax, ops.LogSoftmax, ops.Hardmax, ops.LpNormalization)
def along_axis(draw: Draw, op: type[ops.AlongAxis], x: Value) -> Sketch:
    if x.dtype.kind == "f" and draw.flag(0.15):  # Ties, zeros, and numbers whose exponentials overflow.
        x = draw.input(draw.among(np.array([-200, 0, 200], x.dtype), x.sizes))
    norm = draw.attributes(p=[1]) if op is ops.LpNormalization else {}
    return Sketch(op(axis=draw.one_of(-1, draw.axis(x.rank)), **norm), [x])


@recipe(ops.LayerNormalization, ops.RMSNormalization)
def trailing_normalization(draw: Draw, op: type[ops.TrailingNormalization], x: Value) -> Sketch:
    axis = draw.one_of(-1, -1, draw.axis(x.rank))
    count = draw.one_of(1, 2, 2) if op is ops.LayerNormalization else 1
    parameters = [draw.reals(x, x.sizes[axis:]) for _ in range(count)]
    return Sketch(op(axis=axis, epsilon=_epsilon(draw)), [x, *parameters], outputs=1)


@recipe(ops.BatchNormalization, ops.InstanceNormalization, ops.GroupNormalization, ranks=(2, *SPATIAL_RANKS))
def by_channel(draw: Draw, op: type[Spatial], x: Value) -> Sketch:
    attributes: dict[str, Any] = {"channels_last": draw.channels_last(), "epsilon": _epsilon(draw)}
    channels, _ = channels_and_spatial(x, attributes["channels_last"])
    if op is ops.GroupNormalization:
        assume(0 not in x.sizes)
        attributes["num_groups"] = math.gcd(channels, draw.one_of(2, 3, 12))
    count = 4 if op is ops.BatchNormalization else 2
    return Sketch(op(**attributes), [x, *_statistics(draw, x, channels)[:count]])


@recipe(ops.TrainingBatchNormalization, ranks=(2, *SPATIAL_RANKS))
def training(draw: Draw, op: type[ops.TrainingBatchNormalization], x: Value) -> Sketch:
    return Sketch(op(_epsilon(draw), draw.one_of(0.9, 0.5)), [x, *_statistics(draw, x, x.sizes[1])])


@recipe(ops.LRN, ranks=(4,))
def local_response(draw: Draw, op: type[ops.LRN], x: Value) -> Sketch:
    terms = draw.attributes(0.7, alpha=(0.1, 0.5), beta=(0.5, 1.0), bias=(0.5, 2.0))
    return Sketch(op(size=draw.one_of(1, 3, 5), channels_last=draw.channels_last(), **terms), [x])


@recipe(ops.ImageScaler, ranks=SPATIAL_RANKS)
def image_scaler(draw: Draw, op: type[ops.ImageScaler], x: Value) -> Sketch:
    channels_last = draw.channels_last()
    bias = draw.several(channels_and_spatial(x, channels_last)[0], -1.5, 0.25, 2.0) if draw.flag(0.8) else ()
    return Sketch(op(scale=draw.one_of(1.0, 0.5, -2.0), bias=bias, channels_last=channels_last), [x])
